//go:build unix

package e2e

import (
	"encoding/json"

	"github.com/tutti/tutti/rig/standin"
)

// models has one model for each protocol.
var models = map[string]string{"messages": claude, "responses": gpt, "completions": local}

const (
	claude = "anthropic/claude-sonnet-5-6" // the default
	gpt    = "openai/gpt-6.2-sol"
	local  = "compat/local"
	// summary is the marker of every request for a summary.
	summary = ""
)

// agent scripts whoever is given the marker as a task. Its last step repeats.
func agent(marker string, steps ...standin.Step) standin.Conversation {
	return standin.Conversation{Marker: marker, Steps: steps, Improvise: func(*standin.Request) standin.Step { return steps[len(steps)-1] }}
}

// improvised scripts an agent whose replies depend on the request.
func improvised(marker string, reply func(*standin.Request) standin.Step) standin.Conversation {
	return standin.Conversation{Marker: marker, Improvise: reply}
}

// side scripts requests that have no tools. Its last step repeats.
func side(marker string, steps ...standin.Step) standin.Conversation {
	c := agent(marker, steps...)
	c.Side = true
	return c
}

func say(text string) standin.Step          { return standin.Step{Text: text} }
func do(calls ...standin.Call) standin.Step { return standin.Step{Calls: calls} }

func failing(step standin.Step, faults ...standin.Fault) standin.Step {
	step.Faults = faults
	return step
}

// always makes a fault outlast every retry.
func always(fault standin.Fault) standin.Fault {
	fault.Times = 1000
	return fault
}

func status(code, retryAfter int) standin.Fault {
	return standin.Fault{Status: code, RetryAfter: &retryAfter}
}

// call takes its arguments as name, value, name, value.
func call(tool string, args ...any) standin.Call {
	named := map[string]any{}
	for i := 0; i < len(args); i += 2 {
		named[args[i].(string)] = args[i+1]
	}
	data, err := json.Marshal(named)
	if err != nil {
		panic(err)
	}
	return standin.Call{Name: tool, Arguments: data}
}

func spawn(task string, args ...any) standin.Call {
	return call("agent", append(args, "task", task)...)
}

func bash(command string, args ...any) standin.Call {
	return call("bash", append(args, "command", command)...)
}

func jobs(action string, args ...any) standin.Call {
	return call("jobs", append(args, "action", action)...)
}

func background(command string) standin.Call { return bash(command, "background", true) }
func read(path string) standin.Call          { return call("read", "path", path) }

func write(path, content string) standin.Call {
	return call("write", "path", path, "content", content)
}

func edit(path, from, to string) standin.Call {
	return call("edit", "path", path, "old_string", from, "new_string", to)
}
