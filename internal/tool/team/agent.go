// Package team has the tools with which an agent runs its own work: agent,
// jobs and todo. The engine carries them out, each in one transaction.
package team

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/tutti/tutti/internal/answer"
	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/tool"
)

// maxDeadline keeps a wild number of seconds from overflowing.
const maxDeadline = 30 * 24 * time.Hour

type agentInput struct {
	Task    string            `json:"task"`
	Profile string            `json:"profile,omitempty"`
	Model   string            `json:"model,omitempty" jsonschema:"provider/id; default: yours"`
	Cwd     string            `json:"cwd,omitempty"`
	Schema  json.RawMessage   `json:"schema,omitempty"`
	Timeout float64           `json:"timeout,omitempty" jsonschema:"Seconds"`
	Wait    bool              `json:"wait,omitempty" jsonschema:"Return its report, not a job id"`
	Detach  bool              `json:"detach,omitempty" jsonschema:"Let your turn end without it"`
	Isolate bool              `json:"isolate,omitempty" jsonschema:"Use its own worktree, merged if it succeeds"`
	On      string            `json:"on,omitempty" jsonschema:"A worker's label: run it on that machine"`
	Flow    string            `json:"flow,omitempty" jsonschema:"Run this flow instead"`
	Inputs  map[string]string `json:"inputs,omitempty" jsonschema:"The flow's, such as check: a command that must pass"`
}

// Profile is a kind of sub-agent, as the model is told of it.
type Profile struct{ Name, Description string }

// Agent returns the tool that starts a sub-agent.
func Agent(profiles []Profile, flows []string) tool.Tool {
	var description strings.Builder
	description.WriteString("Start a sub-agent as a background job. Profiles (default general):")
	for _, p := range profiles {
		fmt.Fprintf(&description, "\n- %s: %s", p.Name, p.Description)
	}
	return tool.New("agent", description.String(), chat.Controls, spawn, func(s *jsonschema.Schema) {
		s.Properties["schema"] = &jsonschema.Schema{Type: "object", Description: "JSON Schema for its report"}
		for _, name := range flows {
			s.Properties["flow"].Enum = append(s.Properties["flow"].Enum, name)
		}
	})
}

func spawn(_ context.Context, env *tool.Env, in agentInput) (tool.Result, error) {
	if strings.TrimSpace(in.Task) == "" {
		return tool.Result{}, errors.New("task is empty; say what the sub-agent should do")
	}
	if in.Flow != "" {
		if in.Isolate || in.Profile+in.Model+in.Cwd+in.On != "" || in.Timeout != 0 || len(in.Schema) > len("null") {
			return tool.Result{}, errors.New("a flow takes only task, inputs, wait and detach; call again without the rest")
		}
		return tool.Result{}, env.Team.StartFlow(tool.FlowRequest{Name: in.Flow, Task: in.Task, Inputs: in.Inputs, Wait: in.Wait, Detach: in.Detach})
	}
	if string(in.Schema) == "null" {
		in.Schema = nil
	}
	if in.Schema != nil {
		var err error
		if in.Schema, err = answer.Schema(in.Schema); err != nil {
			return tool.Result{}, fmt.Errorf("schema: %w", err)
		}
	}
	return tool.Result{}, env.Team.Spawn(tool.Task{
		Text: in.Task, Profile: in.Profile, Model: in.Model, Dir: in.Cwd, Schema: in.Schema, Wait: in.Wait, Detach: in.Detach, Isolate: in.Isolate,
		On:       strings.TrimSpace(in.On),
		Deadline: time.Duration(min(in.Timeout, maxDeadline.Seconds()) * float64(time.Second)),
	})
}
