package hub

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/front/api"
)

const (
	defaultModel = "tutti"
	// dirHeader names the directory to work in, if that is not the hub's.
	dirHeader     = "X-Tutti-Dir"
	sessionHeader = "X-Tutti-Session"
)

type object = map[string]any

func (s *Server) openAIRoutes() []api.Route {
	return []api.Route{
		{Pattern: "GET /v1/models", ReadOnly: true, Handler: withJSON(func(r *http.Request, _ none) (object, error) {
			models, err := s.models(r)
			return object{"object": "list", "data": models}, err
		})},
		{Pattern: "GET /v1/models/{model...}", ReadOnly: true, Handler: withJSON(func(r *http.Request, _ none) (model, error) {
			return s.modelCalled(r, r.PathValue("model"))
		})},
		{Pattern: "POST /v1/chat/completions", Handler: http.HandlerFunc(s.complete)},
	}
}

// completion is one request's turn.
type completion struct {
	completionRequest
	id      string
	created time.Time
	dir     string
	session *tutti.Session
	input   tutti.Input
	before  tutti.Usage
}

// conversations holds a session's id by the fingerprint of its conversation so far.
func (s *Server) conversations() tutti.Records[string] {
	return tutti.RecordsOf[string](s.hub.Runtime(), "hub.conversation")
}

func (s *Server) complete(w http.ResponseWriter, r *http.Request) {
	c, err := s.prepare(r)
	if err != nil {
		fail(w, err)
		return
	}
	w.Header().Set(sessionHeader, c.session.ID())
	w.Header().Set("X-Should-Retry", "false") // OpenAI's clients would have the work done again
	if c.Stream {
		s.stream(w, r, c)
		return
	}
	result, err := c.run(r.Context())
	if err != nil {
		fail(w, err)
		return
	}
	s.remember(c, result.Text)
	body := c.envelope("chat.completion", object{
		"message": object{"role": "assistant", "content": result.Text, "refusal": nil}, "finish_reason": finishReason(result),
	})
	body["usage"] = c.usage(result)
	api.Reply(w, http.StatusOK, body)
}

func (s *Server) prepare(r *http.Request) (*completion, error) {
	c := &completion{id: "chatcmpl-" + rand.Text(), created: time.Now(), dir: r.Header.Get(dirHeader)}
	if err := cmp.Or(api.ReadKnownFields(r.Body, &c.completionRequest), c.check(), s.hub.Admit()); err != nil {
		return nil, err
	}
	c.input = inputOf(c.Messages)
	if c.Model != defaultModel {
		found, err := s.modelCalled(r, c.Model)
		if err != nil {
			return nil, err
		}
		if c.Model = found.ID; found.deaf {
			c.input.Text = ""
		}
	}
	// The client can answer no request for approval, so this is like 'tutti run'.
	opts := tutti.Choices{OneTurn: true, Attended: new(false), Questions: new(false)}.Over(s.hub.Defaults())
	if slices.Contains(tutti.Efforts, c.Effort) {
		opts.Effort = c.Effort
	}
	kind, name, _ := strings.Cut(c.Model, "/")
	opts.ModelOptional, opts.Schedules = kind == "flow", false
	var err error
	switch kind {
	case "flow":
		c.input.Flow = name
	case "team":
		c.input.Flow, c.input.Inputs = "team", map[string]string{"team": name}
	default:
		opts.Profile = name
		if opts.Resume, err = s.continued(c); opts.Resume != nil {
			c.input = inputOf(c.Messages[c.answered():])
		}
	}
	if c.input.Schema = c.schema(); err == nil {
		c.session, err = s.hub.Start(r.Context(), c.dir, opts)
	}
	if err != nil {
		return nil, err
	}
	c.before = c.session.Usage()
	return c, nil
}

// continued returns the session that had the conversation up to its last answer, if
// any. Each answer is continued once: a second attempt is a branch, in a new session.
func (s *Server) continued(c *completion) (*tutti.Summary, error) {
	if c.answered() == 0 {
		return nil, nil
	}
	key := fingerprint(c.Model, c.dir, c.Messages[:c.answered()])
	id, found, err := s.conversations().Get(key)
	if found {
		found, err = s.conversations().Delete(key)
	}
	if !found {
		return nil, err
	}
	stored, err := s.hub.Runtime().Find(id)
	if errors.Is(err, tutti.ErrNoSession) {
		return nil, nil
	}
	return &stored, err
}

func (s *Server) remember(c *completion, answer string) {
	if c.input.Flow != "" {
		return
	}
	key := fingerprint(c.Model, c.dir, append(c.Messages, message{"assistant", content{Text: answer}}))
	s.complain("noting a conversation", s.conversations().Put(key, c.session.ID()))
}

// errUnfinished is a turn that ended with no answer.
var errUnfinished = errors.New("the agent did not finish")

// run takes the turn to its end. If the client leaves, that interrupts it.
func (c *completion) run(ctx context.Context) (tutti.Result, error) {
	if err := c.session.Send(c.input); err != nil {
		return tutti.Result{}, err
	}
	result, err := c.session.Await(ctx)
	switch {
	case err != nil, result.Status == tutti.Done, result.Status == tutti.Limited && result.Text != "":
		return result, err
	case result.Failure != nil && result.Failure.Kind == chat.Capped:
		return result, fmt.Errorf("%w%s", tutti.ErrDailyCost, strings.TrimPrefix(result.Failure.Message, tutti.ErrDailyCost.Error()))
	}
	return result, fmt.Errorf("%w: %s; see 'tutti show %s'", errUnfinished, result.Cause, result.Session)
}

func finishReason(result tutti.Result) string {
	if result.Status == tutti.Limited {
		return "length"
	}
	return "stop"
}

func (c *completion) envelope(kind string, choices ...object) object {
	for _, choice := range choices {
		choice["index"], choice["logprobs"] = 0, nil
	}
	return object{"id": c.id, "object": kind, "created": c.created.Unix(), "model": c.Model, "choices": append([]object{}, choices...)}
}

// usage is that of the turn, every agent included.
func (c *completion) usage(result tutti.Result) object {
	total, output := result.Usage.Tokens()-c.before.Tokens(), result.Usage.Output-c.before.Output
	return object{
		"prompt_tokens": total - output, "completion_tokens": output, "total_tokens": total,
		"prompt_tokens_details": object{"cached_tokens": result.Usage.CacheRead - c.before.CacheRead},
	}
}
