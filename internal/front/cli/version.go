package cli

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// release is set by the linker in an archive or a package, to the version in its name.
var release string

// version is otherwise what Go recorded: a tag, a commit's pseudo-version, or
// "(devel)" for a build that knew of no commit.
func version() string {
	recorded := ""
	if info, ok := debug.ReadBuildInfo(); ok {
		recorded = info.Main.Version
	}
	return cmp.Or(release, recorded, "(devel)")
}

func build() string {
	return fmt.Sprintf("%s %s/%s %s", version(), runtime.GOOS, runtime.GOARCH, runtime.Version())
}

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print the version, and what it was built for and with", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return say(nil, "tutti version "+build()) },
	}
}
