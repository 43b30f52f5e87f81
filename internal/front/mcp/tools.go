package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/tutti/tutti"
)

// running is the status of a session that is at work.
const running tutti.Status = "running"

// A wait ends before the minute after which many clients give up.
const defaultWait, longestWait = 50, 3600

type agentInput struct {
	Task       string         `json:"task" jsonschema:"what to do; the agent sees nothing else of your conversation"`
	Profile    string         `json:"profile,omitempty"`
	Model      string         `json:"model,omitempty" jsonschema:"as PROVIDER/ID"`
	Schema     map[string]any `json:"schema,omitempty" jsonschema:"a JSON Schema that the answer must fit"`
	Session    string         `json:"session,omitempty" jsonschema:"follow up on this session, which keeps all it knows; if it is at work, the task joins that"`
	Background bool           `json:"background,omitempty" jsonschema:"return the session at once, to wait for with the session tool"`
}

type flowInput struct {
	Name       string            `json:"name"`
	Task       string            `json:"task,omitempty"`
	Inputs     map[string]string `json:"inputs,omitempty" jsonschema:"the flow's other inputs, such as check"`
	Background bool              `json:"background,omitempty" jsonschema:"return the session at once, to wait for with the session tool"`
}

type sessionInput struct {
	Session string `json:"session"`
	Action  string `json:"action" jsonschema:"wait, cancel, or resume what was stopped"`
	Seconds int    `json:"seconds,omitempty" jsonschema:"how long to wait at most, up to 3600; the default is 50"`
}

func (s *server) addTools(offered *sdk.Server) error {
	profiles, err := s.Runtime.Profiles()
	if err != nil {
		return err
	}
	about := "Give a task to a tutti coding agent, which works in " + s.Runtime.Dir() + " with its own tools and sub-agents, and get its report. Profiles:"
	for _, p := range profiles {
		about += "\n- " + p.Name + ": " + p.Description
	}
	sdk.AddTool(offered, &sdk.Tool{Name: "agent", Description: about}, handler(s.agent))

	flows, problems := s.Runtime.Flows()
	for _, problem := range problems {
		s.Session.Warn(problem.Error())
	}
	about = "Run a tutti flow, a graph of agents and checks, in " + s.Runtime.Dir() + ". Flows:"
	for _, f := range flows {
		about += fmt.Sprintf("\n- %s: %s (inputs: %s)", f.Name, f.Description, inputsOf(f))
	}
	sdk.AddTool(offered, &sdk.Tool{Name: "flow", Description: about}, handler(s.flow))

	sdk.AddTool(offered, &sdk.Tool{Name: "session", Description: "Wait for, cancel or resume a session that agent or flow began."}, handler(s.session))
	return nil
}

func inputsOf(f *tutti.Flow) string {
	var names []string
	for _, in := range f.Inputs {
		if names = append(names, in.Name); in.Required {
			names[len(names)-1] += " (required)"
		}
	}
	return strings.Join(names, ", ")
}

// knownFlow keeps a caller from naming any file.
func (s *server) knownFlow(name string) error {
	flows, problems := s.Runtime.Flows()
	if slices.ContainsFunc(flows, func(f *tutti.Flow) bool { return f.Name == name }) {
		return nil
	}
	return errors.Join(fmt.Errorf("there is no flow %q; the flow tool's description lists them", name), errors.Join(problems...))
}

// report is every tool's result.
type report struct {
	Session string       `json:"session"`
	Status  tutti.Status `json:"status"`
	Cause   string       `json:"cause,omitempty"`
	Text    string       `json:"text"`
	Refused []string     `json:"refused,omitempty" jsonschema:"calls that needed an approval, or were denied"`
	CostUSD float64      `json:"cost_usd"`
}

func handler[In any](run func(context.Context, *sdk.CallToolRequest, In) (tutti.Result, error)) sdk.ToolHandlerFor[In, report] {
	return func(ctx context.Context, req *sdk.CallToolRequest, in In) (*sdk.CallToolResult, report, error) {
		r, err := run(ctx, req, in)
		if err != nil {
			return nil, report{}, err
		}
		text := r.Text
		for _, refused := range r.Refused {
			text += "\n[refused: " + refused + "]"
		}
		text += "\n[" + strings.TrimSuffix(fmt.Sprintf("session %s: %s: %s", r.Session, r.Status, r.Cause), ": ") + "]"
		result := &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: strings.TrimSpace(text)}}, IsError: r.Status != tutti.Done && r.Status != running}
		return result, report{r.Session, r.Status, r.Cause, r.Text, r.Refused, r.CostUSD}, nil
	}
}

func (s *server) agent(ctx context.Context, req *sdk.CallToolRequest, in agentInput) (_ tutti.Result, err error) {
	input := tutti.Input{Text: in.Task}
	if in.Schema != nil {
		input.Schema, _ = json.Marshal(in.Schema) // it came as JSON
	}
	opts := s.Session
	opts.Profile, opts.Model = in.Profile, cmp.Or(in.Model, opts.Model)
	if in.Session != "" {
		if opts.Resume, err = s.stored(in.Session); err != nil {
			return tutti.Result{}, err
		}
	}
	return s.run(ctx, req, opts, in.Background, func(session *tutti.Session) error { return session.Send(input) })
}

func (s *server) flow(ctx context.Context, req *sdk.CallToolRequest, in flowInput) (tutti.Result, error) {
	if err := s.knownFlow(in.Name); err != nil {
		return tutti.Result{}, err
	}
	opts := s.Session
	opts.ModelOptional = true
	return s.run(ctx, req, opts, in.Background, func(session *tutti.Session) error {
		return session.Send(tutti.Input{Flow: in.Name, Text: in.Task, Inputs: in.Inputs})
	})
}

// run sets a session to work. Unless that is in the background, it ends with the request.
func (s *server) run(ctx context.Context, req *sdk.CallToolRequest, opts tutti.SessionOptions, background bool, begin func(*tutti.Session) error) (tutti.Result, error) {
	t, err := s.start(opts, begin)
	if err != nil {
		return tutti.Result{}, err
	}
	if background {
		return t.standing(), nil
	}
	if t.follow(ctx, req); ctx.Err() != nil {
		t.cancel()
		<-t.done
	}
	return t.result, t.err
}

func (s *server) session(ctx context.Context, req *sdk.CallToolRequest, in sessionInput) (tutti.Result, error) {
	stored, err := s.stored(in.Session)
	if err != nil {
		return tutti.Result{}, err
	}
	t := s.task(stored.ID)
	switch {
	case in.Action != "wait" && in.Action != "cancel" && in.Action != "resume":
		return tutti.Result{}, fmt.Errorf("there is no action %q; use wait, cancel or resume", in.Action)
	case in.Action == "resume" && (t == nil || t.ended()):
		opts := s.Session
		opts.Resume, opts.ModelOptional = stored, true
		if t, err = s.start(opts, resume); err != nil {
			return tutti.Result{}, err
		}
	case t == nil:
		return tutti.Result{}, fmt.Errorf("session %s has had no task from this server; resume it, which gives its answer if it is done", stored.ID)
	case in.Action == "cancel":
		t.cancel()
	}
	ctx, cancel := context.WithTimeout(ctx, time.Duration(min(cmp.Or(in.Seconds, defaultWait), longestWait))*time.Second)
	defer cancel()
	if !t.follow(ctx, req) {
		return t.standing(), nil
	}
	return t.result, t.err
}

func resume(session *tutti.Session) error {
	if err := session.ResumeFlow(); !errors.Is(err, tutti.ErrNoFlow) {
		return err
	}
	return session.Resume()
}

// stored finds a session, but none that would work in another directory.
func (s *server) stored(id string) (*tutti.Summary, error) {
	found, err := s.Runtime.Find(id)
	if id == "" || errors.Is(err, tutti.ErrNoSession) || err == nil && found.Dir != s.Runtime.Dir() {
		return nil, fmt.Errorf("there is no session %q in %s; give the id from an earlier result", id, s.Runtime.Dir())
	}
	return &found, err
}
