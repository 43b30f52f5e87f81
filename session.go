package tutti

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/tutti/tutti/internal/answer"
	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/engine"
	"github.com/tutti/tutti/internal/host"
	"github.com/tutti/tutti/internal/picture"
	"github.com/tutti/tutti/internal/store"
	"github.com/tutti/tutti/internal/turn"
)

// MaxInputBytes bounds the text of one Input. No context window holds as much.
const MaxInputBytes = 16 << 20

// Session is a tree of agents with one log. It is safe for concurrent use.
// A method that changes it returns once the change is stored.
type Session struct {
	runtime  *Runtime
	learner  *learner
	warnings *warnings
	host     *host.Host
	log      *store.Log
	engine   *engine.Engine
	timeout  time.Duration

	// steering is held for what changes both the log and something outside it,
	// the mode or the files, and read-held for what must not come in between.
	steering sync.RWMutex
	closing  sync.Once
	closeErr error
}

// Input is what a person says.
type Input struct {
	Text   string
	Images []Image
	// Schema is a JSON Schema that the turn's answer must fit.
	Schema []byte
	// Agent is whom it is for; the default is the lead.
	Agent string
	// Flow, a name or a file, is run instead of a turn of the lead's model, with
	// Text as its input task. The turn's Result is the flow's.
	Flow   string
	Inputs map[string]string
	// FlowSource, if set, is the text of the file that Flow names, which is then not read.
	FlowSource string
	// Key makes sending safe to repeat: a session takes each key once.
	Key string
	// Source names what sent it if no person did, as in "the schedule nightly".
	// The model is told so.
	Source string
}

// Image is a JPEG, PNG, GIF or WebP file. Name is for errors only.
type Image struct {
	Name string
	Data []byte
}

// Result is how the lead's turn ended.
type Result struct {
	Status Status `json:"status"`
	// Cause is set whenever Status is not Done, and Failure if a request failed.
	Cause   string   `json:"cause,omitempty"`
	Failure *Failure `json:"failure,omitempty"`
	// Text is the answer, or what there was of one. Under a schema it is the
	// same JSON as Value.
	Text    string          `json:"text"`
	Value   json.RawMessage `json:"value,omitempty"`
	Session string          `json:"session"`
	// Usage and CostUSD cover the whole session, every agent included.
	Usage   Usage   `json:"usage"`
	CostUSD float64 `json:"cost_usd"`
	// Refused lists the turn's calls that were not allowed.
	Refused []string `json:"refused,omitempty"`
	// When a limit stops the turn, these list the tree's jobs and the lead's todos.
	WorkDone    []string `json:"done,omitempty"`
	WorkNotDone []string `json:"not_done,omitempty"`
}

// ID returns the id under which the session is stored.
func (s *Session) ID() string { return s.log.ID() }

// Seq returns the number of the last stored event.
func (s *Session) Seq() int64 { return s.engine.Standing().Seq }

// Usage returns what the session has used so far. After Close that includes
// the requests which were cut short.
func (s *Session) Usage() Usage { return s.engine.Standing().Usage }

// Posted returns the number of the event that took the Input with this key, or 0.
func (s *Session) Posted(key string) (seq int64) {
	s.engine.Inspect(func(state *turn.State) { seq = state.Posted[key] })
	return seq
}

// Dir returns the session's working directory.
func (s *Session) Dir() string { return s.host.Places.Dir }

// Send opens a turn, or joins the open one at its next boundary.
func (s *Session) Send(in Input) error { return s.send(context.Background(), in) }

func (s *Session) send(ctx context.Context, in Input) error {
	if err := s.runtime.seat.admit(); err != nil && s.Posted(in.Key) == 0 {
		return err
	}
	in, err := s.withPrompt(ctx, in)
	if err != nil {
		return UsageError{err}
	}
	post, err := in.post()
	if err == nil && s.Posted(in.Key) == 0 {
		post.Letter.Text, post.Notice, err = s.host.Prompt(ctx, in.Text)
		in.Text = post.Letter.Text
	}
	switch {
	case err != nil:
		return UsageError{err}
	case in.empty():
		return UsageError{errors.New("a hook left the prompt empty")}
	case in.Flow != "":
		return s.startFlow(in, post.Notice)
	}
	for _, image := range in.Images {
		if file, err := s.host.SaveImage(image.Data); err == nil { // or else the model still sees it
			post.Letter.Files = append(post.Letter.Files, file)
		}
	}
	s.steering.RLock()
	defer s.steering.RUnlock()
	if post.Agent == Lead && s.Seq() > 0 {
		post.Notice = strings.TrimSpace(post.Notice + "\n" + s.host.Undone())
	}
	return s.engine.Do(post)
}

func (in Input) post() (post turn.Post, err error) {
	switch {
	case in.empty():
		return post, errors.New("the prompt is empty; say what to do")
	case len(in.Text) > MaxInputBytes:
		return post, fmt.Errorf("the prompt is over %d MiB; save it as a file and name that instead", MaxInputBytes>>20)
	}
	post = turn.Post{Agent: Lead, Letter: chat.Letter{From: chat.FromPerson, Text: in.Text, Key: in.Key}}
	if in.Source != "" {
		post.Letter.From, post.Letter.Topic = chat.FromOutside, in.Source
	}
	if in.Agent != "" {
		post.Agent = in.Agent
	}
	for _, file := range in.Images {
		image, err := picture.Load(file.Data)
		if err != nil {
			return post, fmt.Errorf("image %s: %w", file.Name, err)
		}
		post.Letter.Images = append(post.Letter.Images, image)
	}
	post.Letter.Schema, err = in.schema()
	return post, err
}

func (in Input) empty() bool {
	return strings.TrimSpace(in.Text) == "" && len(in.Images) == 0 && in.Flow == ""
}

func (in Input) schema() (json.RawMessage, error) {
	if in.Schema == nil {
		return nil, nil
	}
	schema, err := answer.Schema(in.Schema)
	if err != nil {
		return nil, fmt.Errorf("schema: %w", err)
	}
	return schema, nil
}

// Resume goes on with whatever was cut off, interrupted or stopped by a
// failure or a limit. With nothing left to do, it does nothing.
func (s *Session) Resume() error { return s.steer(turn.Resume{}) }

// Recover goes on with what was cut off when the session last closed. Unlike
// Resume, it leaves a lead that was interrupted or stopped as it is.
func (s *Session) Recover() error { return s.steer(turn.Recover{}) }

// Interrupt ends the lead's turn. Its jobs carry on, and their results wait
// for the next Send or Resume.
func (s *Session) Interrupt() error {
	return s.steer(turn.Interrupt{Status: Interrupted, Cause: "interrupted"})
}

// Cancel ends a job, or an agent's turn and all its jobs. Their results stay readable.
func (s *Session) Cancel(id string) error { return s.steer(turn.Cancel{Agent: id}) }

// Wait returns once the lead has no open turn, with how its latest ended.
func (s *Session) Wait(ctx context.Context) (Result, error) {
	standing, err := s.engine.Wait(ctx)
	result := Result{Status: Failed, Session: s.ID(), Usage: standing.Usage, CostUSD: standing.Usage.CostUSD, Refused: standing.Refused}
	if err != nil {
		return result, err
	}
	return result.ended(standing.Last, func() (done, notDone []string) {
		s.engine.Inspect(func(state *turn.State) { done, notDone = state.Ledger() })
		return done, notDone
	})
}

// Run sends in, or resumes if it is empty, and waits for the lead's turn to
// end. The end of ctx, or the configured timeout, interrupts the turn: that is
// a Result, not an error.
func (s *Session) Run(ctx context.Context, in Input) (Result, error) {
	if in.empty() && s.Seq() > 0 {
		return s.runResumed(ctx, in)
	}
	if err := s.send(ctx, in); err != nil {
		return Result{Status: Failed, Session: s.ID()}, err
	}
	return s.Await(ctx)
}

// runResumed checks the answer itself: the turn was given another schema, or none.
func (s *Session) runResumed(ctx context.Context, in Input) (Result, error) {
	fit, err := Fitting(in.Schema)
	if err == nil {
		err = s.Resume()
	}
	if err != nil {
		return Result{Status: Failed, Session: s.ID()}, err
	}
	result, err := s.Await(ctx)
	return fit(ctx, result), err
}

// Fitting returns what fails a Result whose answer does not fit a JSON Schema. It
// is for an answer that no model was told the schema for, such as a flow's.
func Fitting(schema []byte) (func(context.Context, Result) Result, error) {
	schema, err := Input{Schema: schema}.schema()
	return func(ctx context.Context, result Result) Result {
		if result.Status != Done || schema == nil {
			return result
		}
		if value, problem := answer.Extract(ctx, schema, result.Text); problem != nil {
			result.Status, result.Value, result.Cause = Failed, nil, "the answer does not fit the schema: "+problem.Error()
		} else {
			result.Value, result.Text = value, string(value)
		}
		return result
	}, usage(err)
}

// Await is the second half of Run: Wait, but the end of ctx or the configured
// timeout interrupts the turn.
func (s *Session) Await(ctx context.Context) (Result, error) {
	limited := ctx
	if s.timeout > 0 {
		var cancel context.CancelFunc
		limited, cancel = context.WithTimeout(ctx, s.timeout)
		defer cancel()
	}
	result, err := s.Wait(limited)
	switch {
	case err == nil || limited.Err() == nil:
		return result, err
	case ctx.Err() != nil:
		err = s.Interrupt()
	default:
		err = s.engine.Do(turn.Interrupt{Status: Limited, Cause: fmt.Sprintf("the run reached its time limit of %v (timeout)", s.timeout)})
	}
	if err != nil && !errors.Is(err, ErrClosed) { // it closes itself if the turn has just ended
		return result, err
	}
	return s.Wait(context.WithoutCancel(ctx))
}

// Close stops every request and command and waits for them. Sub-agents that
// were awaited go on when the session is next started.
func (s *Session) Close() error {
	s.steering.Lock()
	defer s.steering.Unlock()
	s.closing.Do(func() {
		s.learner.close()
		s.closeErr = errors.Join(s.engine.Close(), s.release())
		s.runtime.open.CompareAndDelete(s.ID(), s)
	})
	return s.closeErr
}

func (s *Session) release() error { return errors.Join(s.host.Close(), s.log.Close()) }
