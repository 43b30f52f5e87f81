package cli

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/internal/front/channel"
	"github.com/tutti/tutti/internal/front/hub"
	"github.com/tutti/tutti/internal/view"
)

// completedSessions is how many of a directory's sessions a shell is offered.
const completedSessions = 50

// addCompletions tells a shell what arguments and flags can be. No source
// sends a request or starts a program.
func addCompletions(root *cobra.Command) {
	var (
		sessions = fromList(func(r *tutti.Runtime) ([]tutti.Summary, error) { return r.Sessions(false, completedSessions) },
			func(s tutti.Summary) (string, string) { return s.ID, s.Title })
		models    = fromList((*tutti.Runtime).Catalogue, func(m tutti.ModelInfo) (string, string) { return m.Ref, "" })
		providers = fromList(func(r *tutti.Runtime) ([]string, error) { return r.ProviderNames(), nil }, bare)
		profiles  = fromList((*tutti.Runtime).Profiles, func(p tutti.Profile) (string, string) { return p.Name, p.Description })
		flows     = fromList((*tutti.Runtime).Flows, func(f *tutti.Flow) (string, string) { return f.Name, f.Description })
		teams     = fromList((*tutti.Runtime).Teams, func(t *tutti.Team) (string, string) { return t.Name, t.Description })
		skills    = fromList((*tutti.Runtime).Skills, func(s tutti.Skill) (string, string) { return s.Name, s.Description })
		schedules = fromList((*tutti.Runtime).Schedules, func(s tutti.Schedule) (string, string) { return s.ID, cmp.Or(s.Prompt, s.Flow) })
		settings  = fromList(settingKeys, bare)
		servers   = fromList(serverNames, bare)
		devices   = fromList(func(r *tutti.Runtime) ([]hub.Device, error) { return hub.DevicesOf(r).List() },
			func(d hub.Device) (string, string) { return d.ID, d.Name })
		webhooks = fromList(func(r *tutti.Runtime) ([]hub.Webhook, error) { return hub.WebhooksOf(r).List() },
			func(h hub.Webhook) (string, string) { return h.Name, h.Prompt })
		senders = fromList(func(r *tutti.Runtime) ([]channel.Pairing, error) { return channel.Pairings(r).All() },
			func(p channel.Pairing) (string, string) { return p.ID, p.Name })
		files = cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault)
		dirs  = cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs)
	)
	arguments := map[string]cobra.CompletionFunc{
		"show": sessions, "diff": sessions, "undo": sessions, "sessions delete": sessions, "flow resume": sessions, "prune": sessions,
		"flow run": orFiles(flows), "flow show": orFiles(flows), "flow validate": orFiles(flows), "team run": teams,
		"skills show": skills, "skills retire": skills, "skills restore": skills, "skills install": dirs,
		"schedule pause": schedules, "schedule resume": schedules, "schedule remove": schedules,
		"login": providers, "logout": providers, "models test": providers, "models refresh": providers,
		"login mcp": servers, "logout mcp": servers, "mcp list": servers, "config": settings,
		"serve revoke": devices, "serve webhooks remove": webhooks, "chat revoke": senders,
	}
	// A flag is named alone, or after its command where it means something else there.
	flags := map[string]cobra.CompletionFunc{
		"resume": sessions, "session": sessions, "model": models, "fallback-model": models,
		"flow": orFiles(flows), "team": teams, "input": flowInputs, "image": files, "schema": files, "dir": dirs,
		"mode": oneOf("read", "ask", "auto", "full"), "effort": oneOf(tutti.Efforts...),
		"hub": oneOf("local"), "state": oneOf(view.RunStates...), "for": oneOf("systemd", "launchd"),
		"kind":         oneOf("session", "trajectory", "skill", "memory"),
		"recall agent": profiles, "memory add agent": profiles, "memory edit agent": profiles,
	}

	root.CompletionOptions.SetDefaultShellCompDirective(cobra.ShellCompDirectiveNoFileComp)
	var visit func(*cobra.Command)
	visit = func(cmd *cobra.Command) {
		path := strings.TrimPrefix(cmd.CommandPath(), "tutti ")
		if complete := arguments[path]; complete != nil {
			cmd.ValidArgs, cmd.ValidArgsFunction = nil, firstUnlessRepeated(complete)
		}
		for key, complete := range flags {
			_ = cmd.RegisterFlagCompletionFunc(strings.TrimPrefix(key, path+" "), complete) // it fails where there is no such flag
		}
		for _, sub := range cmd.Commands() {
			visit(sub)
		}
	}
	visit(root)
}

// fromList offers what a list holds. Completion is no place to report what is wrong with it.
func fromList[T, Problems any](list func(*tutti.Runtime) ([]T, Problems), describe func(T) (word, about string)) cobra.CompletionFunc {
	return func(_ *cobra.Command, args []string, typed string) (offered []cobra.Completion, _ cobra.ShellCompDirective) {
		_ = withRuntime(func(runtime *tutti.Runtime) error {
			items, _ := list(runtime)
			for _, item := range items {
				if word, about := describe(item); strings.HasPrefix(word, typed) && isPlainWord(word) && !slices.Contains(args, word) {
					offered = append(offered, cobra.CompletionWithDesc(word, clip(view.Safe(strings.Join(strings.Fields(about), " ")), 60)))
				}
			}
			return nil
		})
		return offered, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
	}
}

// isPlainWord keeps a name that a stranger's repository chose from meaning anything to the shell.
func isPlainWord(word string) bool {
	return word != "" && word[0] != '-' && word[0] != '=' && !strings.ContainsFunc(word, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-_./:@+=", r)
	})
}

func bare(word string) (string, string) { return word, "" }

func oneOf(words ...string) cobra.CompletionFunc {
	return cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp|cobra.ShellCompDirectiveKeepOrder)
}

// orFiles lets the shell complete a path when no name fits.
func orFiles(complete cobra.CompletionFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if offered, directive := complete(cmd, args, typed); len(offered) > 0 {
			return offered, directive
		}
		return nil, cobra.ShellCompDirectiveDefault
	}
}

func firstUnlessRepeated(complete cobra.CompletionFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if len(args) > 0 && !strings.Contains(cmd.Use, "...") {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return complete(cmd, args, typed)
	}
}

// flowInputs offers NAME= for each input of the flow that the line names.
func flowInputs(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	name, _ := cmd.Flags().GetString("flow")
	if cmd.Parent().Name() == "team" {
		name = "team"
	} else if cmd.Parent().Name() == "flow" && len(args) > 0 {
		name = args[0]
	}
	offered, directive := fromList(func(r *tutti.Runtime) (inputs [][2]string, _ error) {
		flow, err := r.Flow(name)
		if err != nil {
			return nil, err
		}
		for _, input := range flow.Inputs {
			inputs = append(inputs, [2]string{input.Name + "=", input.Description})
		}
		return inputs, nil
	}, func(input [2]string) (string, string) { return input[0], input[1] })(cmd, nil, typed)
	return offered, directive | cobra.ShellCompDirectiveNoSpace
}

func settingKeys(r *tutti.Runtime) (keys []string, _ error) {
	settings, _, err := r.Settings()
	for _, setting := range settings {
		keys = append(keys, setting.Key)
	}
	return slices.Compact(keys), err
}

func serverNames(r *tutti.Runtime) (names []string, _ error) {
	keys, err := settingKeys(r)
	for _, key := range keys {
		if rest, ok := strings.CutPrefix(key, "mcp."); ok {
			name, _, _ := strings.Cut(rest, ".")
			names = append(names, name)
		}
	}
	return slices.Compact(names), err
}
