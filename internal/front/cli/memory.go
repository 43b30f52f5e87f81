package cli

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/internal/front/tui/editor"
)

func memoryCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use: "memory", Short: "Show or change the notes that sessions start with", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return withRuntime(func(runtime *tutti.Runtime) error {
				memories, warnings := runtime.Memories()
				complainOf(warnings)
				if asJSON {
					return printJSON(memories)
				}
				var parts []string
				for _, m := range memories {
					parts = append(parts, fmt.Sprintf("%s (%s)\n%s", m.MemoryScope, m.Path, strings.TrimRight(m.Text, "\n")))
				}
				return say(nil, cmp.Or(strings.Join(parts, "\n\n"), "Nothing is remembered here; add a note with 'tutti memory add TEXT'."))
			})
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one file a line")
	cmd.AddCommand(
		scoped(&cobra.Command{Use: "add TEXT", Short: "Add a note, by default to this project's", Args: cobra.MinimumNArgs(1)}, addNote),
		scoped(&cobra.Command{Use: "edit", Short: "Open notes in $EDITOR, by default this project's", Args: cobra.NoArgs}, editNotes),
		&cobra.Command{Use: "forget TEXT", Short: "Remove every note that holds TEXT", Args: cobra.MinimumNArgs(1), RunE: forgetNotes},
	)
	return cmd
}

// scoped gives cmd the flags that choose a file of notes.
func scoped(cmd *cobra.Command, run func(runtime *tutti.Runtime, scope tutti.MemoryScope, text string) error) *cobra.Command {
	user := cmd.Flags().Bool("user", false, "your own notes, for every project")
	agent := cmd.Flags().String("agent", "", "the notes of the profile or team member `NAME` in this project")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		scope := tutti.MemoryScope{Kind: tutti.ProjectMemory}
		switch forAgent := cmd.Flags().Changed("agent"); {
		case *user && forAgent:
			return tutti.Usagef("give only one of --user and --agent")
		case *user:
			scope.Kind = tutti.UserMemory
		case forAgent:
			scope = tutti.MemoryScope{Kind: tutti.AgentMemory, Agent: *agent}
		}
		return withRuntime(func(runtime *tutti.Runtime) error { return run(runtime, scope, strings.Join(args, " ")) })
	}
	return cmd
}

func addNote(runtime *tutti.Runtime, scope tutti.MemoryScope, text string) error {
	added, err := runtime.AddNote(scope, text)
	if err != nil || !added {
		return say(err, "That is remembered already.")
	}
	path, err := runtime.MemoryFile(scope)
	return say(err, "Added to "+path)
}

func forgetNotes(_ *cobra.Command, args []string) error {
	return withRuntime(func(runtime *tutti.Runtime) error {
		text := strings.Join(args, " ")
		notes, err := runtime.ForgetNotes(text)
		if len(notes) == 0 {
			return cmp.Or(err, fmt.Errorf("no note holds %q; see them with 'tutti memory'", text))
		}
		return cmp.Or(say(nil, listed("Forgotten:", notes)), err)
	})
}

func editNotes(runtime *tutti.Runtime, scope tutti.MemoryScope, _ string) error {
	path, err := runtime.MemoryFile(scope)
	if err != nil {
		return err
	}
	args := editor.Program(os.Getenv)
	cmd := exec.Command(args[0], append(args[1:], path)...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("editing %s with %s failed (%w); $VISUAL or $EDITOR names the editor", path, args[0], err)
	}
	return nil
}
