package api

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tutti/tutti"
)

// Flow is a flow file, as far as a front end needs it.
type Flow struct {
	Name        string      `json:"name"`
	Description string      `json:"description,omitempty"`
	Path        string      `json:"path,omitempty"`
	Source      string      `json:"source"`
	Inputs      []flowInput `json:"inputs,omitempty"`
	Presets     []string    `json:"presets,omitempty"`
	Steps       []flowStep  `json:"steps"`
	Mermaid     string      `json:"mermaid"`
}

type flowInput struct {
	Name        string   `json:"name"`
	Description string   `json:"description,omitempty"`
	Default     string   `json:"default,omitempty"`
	Required    bool     `json:"required,omitempty"`
	Command     bool     `json:"command,omitempty"`
	Options     []string `json:"options,omitempty"`
}

type flowStep struct {
	ID    string   `json:"id"`
	Kind  string   `json:"kind"`
	Needs []string `json:"needs,omitempty"`
}

func flowOf(f *tutti.Flow) Flow {
	flow := Flow{Name: f.Name, Description: f.Description, Path: f.Path, Source: f.Source, Presets: f.Presets(), Mermaid: f.Mermaid()}
	for _, in := range f.Inputs {
		flow.Inputs = append(flow.Inputs, flowInput(in))
	}
	for _, step := range f.Steps {
		flow.Steps = append(flow.Steps, flowStep{step.ID, string(step.Kind), step.Needs})
	}
	return flow
}

// assignment is an input at the start of a command's arguments.
var assignment = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^([\w-]+)=(?:"([^"]*)"|'([^']*)'|(\S*))(?:\s+|$)`) })

// Typed returns the input that runs the flow, under a name, on "INPUT=VALUE … TASK".
func (f Flow) Typed(name, arguments string) tutti.Input {
	in := tutti.Input{Flow: name, Inputs: map[string]string{}, Text: arguments}
	for {
		found := assignment().FindStringSubmatch(in.Text)
		if found == nil || !f.takes(found[1]) {
			return in
		}
		in.Inputs[found[1]], in.Text = found[2]+found[3]+found[4], in.Text[len(found[0]):]
	}
}

func (f Flow) takes(input string) bool {
	return slices.ContainsFunc(f.Inputs, func(in flowInput) bool { return strings.EqualFold(in.Name, input) }) ||
		strings.EqualFold(input, "preset") && f.Presets != nil
}

// Team is a team file.
type Team struct {
	Name        string   `json:"name"`
	Description string   `json:"description,omitempty"`
	Path        string   `json:"path,omitempty"`
	Source      string   `json:"source"`
	Lead        string   `json:"lead"`
	Channel     string   `json:"channel,omitempty"`
	Members     []member `json:"members"`
	MaxTurns    int      `json:"max_turns"`
}

type member struct {
	Name    string `json:"name"`
	Role    string `json:"role"`
	Profile string `json:"profile,omitempty"`
	Model   string `json:"model,omitempty"`
	Effort  string `json:"effort,omitempty"`
}

func teamOf(t *tutti.Team) Team {
	team := Team{Name: t.Name, Description: t.Description, Path: t.Path, Source: t.Source, Lead: t.Lead, Channel: t.Channel, MaxTurns: t.MaxTurns}
	for _, m := range t.Members {
		team.Members = append(team.Members, member{m.Name, m.Duty, m.Profile, m.Model, m.Effort})
	}
	return team
}

// Command is a prompt that is sent as /Name.
type Command struct {
	Name         string `json:"name"`
	Description  string `json:"description,omitempty"`
	ArgumentHint string `json:"argument_hint,omitempty"`
	Path         string `json:"path,omitempty"`
}

type (
	flowIn struct {
		where
		Name string `json:"name" about:"a flow's name or, unless the token is read-only, a file"`
	}
	runsIn struct {
		listIn
		Tasks bool `json:"tasks,omitempty" about:"only the tasks of teams"`
	}
	expandIn struct {
		where
		Name      string `json:"name"`
		Arguments string `json:"arguments,omitempty"`
	}
	draftIn struct {
		where
		Entry int64  `json:"entry,omitempty" about:"the entry to replace; with none, one is added"`
		Text  string `json:"text,omitempty" about:"with none, the entry is deleted"`
	}
	entry struct {
		Entry int64 `json:"entry"`
	}
	count struct {
		Count int `json:"count"`
	}
)

func projectOperations() []*operation {
	return []*operation{
		inDir("project.locate", "GET /api/project", "Runtime.Dir Runtime.In", "Give a directory as sessions are listed under it",
			func(_ context.Context, r *tutti.Runtime, _ where) (where, error) { return where{r.Dir()}, nil }),
		slow(inDir("project.files", "GET /api/files", "Runtime.Files", "List the files below a directory, less what git ignores",
			func(ctx context.Context, r *tutti.Runtime, _ where) (list[string], error) {
				return listed(r.Files(ctx))
			})),
		inDir("flows.list", "GET /api/flows", "Runtime.Flows", "List the flows that can be run",
			func(_ context.Context, r *tutti.Runtime, _ where) (list[Flow], error) {
				flows, problems := r.Flows()
				return listOf(each(flows, flowOf), each(problems, error.Error)...), nil
			}),
		inDir("flows.get", "GET /api/flow", "Runtime.Flow", "Read a flow", func(ctx context.Context, r *tutti.Runtime, in flowIn) (Flow, error) {
			flow, err := readFlow(ctx, r, in.Name)
			if err != nil {
				return Flow{}, err
			}
			return flowOf(flow), nil
		}),
		inDir("flows.check", "GET /api/flow/check", "Runtime.CheckFlow", "Fail unless a flow is valid, and its profiles and teams exist",
			func(ctx context.Context, r *tutti.Runtime, in flowIn) (out nothing, err error) {
				flow, err := readFlow(ctx, r, in.Name)
				if err != nil {
					return out, err
				}
				return out, r.CheckFlow(flow)
			}),
		inDir("flows.expand", "POST /api/flows/expand", "Runtime.Flow", "Give the input that runs a flow on arguments such as 'check=make TASK'",
			func(_ context.Context, r *tutti.Runtime, in expandIn) (input, error) {
				flow, err := r.Flow(in.Name)
				if err != nil {
					return input{}, err
				}
				return inputOf(flowOf(flow).Typed(in.Name, in.Arguments))
			}),
		inDir("flows.runs", "GET /api/runs", "Runtime.FlowRuns", "List runs of flows and tasks of teams, newest first",
			func(_ context.Context, r *tutti.Runtime, in runsIn) (out list[tutti.FlowRun], err error) {
				if in.Limit, err = bounded(in.Limit, defaultPage, maxPage); err != nil {
					return out, err
				}
				return listed(r.FlowRuns(in.Everywhere, func(run tutti.FlowRun) bool { return !in.Tasks || run.Team != "" }, in.Limit))
			}),
		inDir("flows.clear_cache", "POST /api/flows/clear-cache", "Runtime.ClearCache", "Forget the repository's cached step results",
			func(_ context.Context, r *tutti.Runtime, _ where) (out count, err error) {
				out.Count, err = r.ClearCache()
				return out, err
			}),
		inDir("teams.list", "GET /api/teams", "Runtime.Teams", "List the teams that can work",
			func(_ context.Context, r *tutti.Runtime, _ where) (list[Team], error) {
				teams, problems := r.Teams()
				return listOf(each(teams, teamOf), each(problems, error.Error)...), nil
			}),
		inDir("commands.list", "GET /api/commands", "Runtime.Commands", "List the prompts that are kept in files",
			func(_ context.Context, r *tutti.Runtime, _ where) (list[Command], error) {
				commands, warnings := r.Commands()
				return listOf(each(commands, func(c tutti.Command) Command { return Command{c.Name, c.Description, c.ArgumentHint, c.Path} }), warnings...), nil
			}),
		inDir("commands.expand", "POST /api/commands/expand", "Runtime.Commands", "Give the text that a command sends", expand),
		private(inDir("history.list", "GET /api/history", "Runtime.History", "List what was typed in a repository, sent or not, newest first",
			func(_ context.Context, r *tutti.Runtime, _ where) (list[string], error) { return listed(r.History()) })),
		inDir("history.keep", "POST /api/history", "Runtime.KeepDraft", "Make a text the newest entry of the history",
			func(_ context.Context, r *tutti.Runtime, in draftIn) (out entry, err error) {
				out.Entry, err = r.KeepDraft(in.Entry, in.Text)
				return out, err
			}),
	}
}

// readFlow opens no file that a read-only caller names: an error would quote it.
func readFlow(ctx context.Context, r *tutti.Runtime, name string) (*tutti.Flow, error) {
	if !CallerOf(ctx).ReadOnly {
		return r.Flow(name)
	}
	flows, _ := r.Flows()
	if i := slices.IndexFunc(flows, func(f *tutti.Flow) bool { return strings.EqualFold(f.Name, name) }); i >= 0 {
		return flows[i], nil
	}
	return nil, tutti.Usagef("there is no flow %.80q; flows.list has their names", name)
}

func expand(_ context.Context, r *tutti.Runtime, in expandIn) (text, error) {
	commands, _ := r.Commands()
	if i := slices.IndexFunc(commands, func(c tutti.Command) bool { return strings.EqualFold(c.Name, in.Name) }); i >= 0 {
		return text{commands[i].Expand(in.Arguments)}, nil
	}
	return text{}, tutti.Usagef("there is no command %.80q; commands.list has their names", in.Name)
}
