// Package cli is the tutti command. It only passes input to package tutti and
// prints what comes back.
package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tutti/tutti"
)

// The exit statuses.
const (
	exitDone        = 0
	exitFailed      = 1
	exitUsage       = 2
	exitLimit       = 3
	exitInterrupted = 130
)

// exit ends a command that has already said all there is to say.
type exit int

func (e exit) Error() string { return fmt.Sprintf("exit status %d", int(e)) }

// Command returns the tutti command, with all the others below it.
func Command() *cobra.Command {
	cobra.EnableCommandSorting = false
	root := rootCommand()
	root.Version, root.SilenceErrors, root.SilenceUsage = build(), true, true
	section := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, cmd := range commands {
			cmd.GroupID = title
		}
		root.AddCommand(commands...)
	}
	section("Run agents", runCommand(), flowCommand(), teamCommand(), demoCommand())
	section("Look back",
		sessionsCommand(), showCommand(), diffCommand(), undoCommand(),
		recallCommand(), memoryCommand(), skillsCommand(), learnCommand())
	section("Serve",
		serveCommand(), scheduleCommand(), chatCommand(), workerCommand(), workersCommand(),
		acpCommand(), mcpCommand(), rpcCommand())
	section("Set up",
		loginCommand(), logoutCommand(), modelsCommand(), configCommand(), trustCommand(), approvalsCommand(), doctorCommand(),
		diskCommand(), pruneCommand(), versionCommand())
	root.SetHelpCommandGroupID("Set up")
	root.SetCompletionCommandGroupID("Set up")
	return root
}

// Main runs the command line and returns the exit status.
func Main() int {
	began := false
	root := Command()
	root.PersistentPreRun = func(*cobra.Command, []string) { began = true }
	if len(os.Args) > 1 && strings.HasPrefix(os.Args[1], cobra.ShellCompRequestCmd) {
		addCompletions(root)
	}
	cmd, err := root.ExecuteC()
	if status, ok := errors.AsType[exit](err); ok || err == nil {
		return int(status)
	}
	if !began {
		err = tutti.Usagef("%w\nSee '%s --help'.", err, cmd.CommandPath()) //nolint:staticcheck // two sentences for a person
	}
	if (cmd.Name() == "run" || cmd.Name() == "resume") && slices.Contains(os.Args, "--json") { // a script still gets its result line
		_ = newOutput(true).finish(tutti.Result{}, err)
	} else {
		complain(err.Error())
	}
	return errorStatus(err)
}

func errorStatus(err error) int {
	if _, ok := errors.AsType[tutti.UsageError](err); ok {
		return exitUsage
	}
	return exitFailed
}
