package cli

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tutti/tutti"
)

func configCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "config [KEY]",
		Short: "Show each setting's value and where it came from",
		Long: `Show each setting's value and where it came from, or only KEY and the keys below it.
A list has a line for each item. Keys and secrets are redacted.`,
		Example: "  tutti config\n  tutti config deny\n  tutti config mcp --json",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			return withRuntime(func(runtime *tutti.Runtime) error {
				settings, warnings, err := runtime.Settings()
				if err != nil {
					return err
				}
				complainOf(warnings)
				for _, key := range args {
					settings = slices.DeleteFunc(settings, func(s tutti.Setting) bool { return !strings.HasPrefix(s.Key+".", key+".") })
					if len(settings) == 0 {
						return tutti.Usagef("nothing is set under %q; 'tutti config' lists what is", key)
					}
				}
				if asJSON {
					return printJSON(settings)
				}
				return say(nil, settingsTable(settings))
			})
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print key, value and source as JSON")
	return cmd
}

// settingsTable lets a long value overrun its column, so that it does not widen every line.
func settingsTable(settings []tutti.Setting) string {
	home, _ := os.UserHomeDir() // without one, paths are shown in full
	width := 0
	for _, s := range settings {
		width = max(width, len(s.Key))
	}
	var lines []string
	for _, s := range settings {
		if strings.ContainsAny(s.Value, "\n\t") {
			s.Value = strconv.Quote(s.Value)
		}
		if below, ok := strings.CutPrefix(s.Source, home+string(os.PathSeparator)); ok && home != "" {
			s.Source = "~" + string(os.PathSeparator) + below
		}
		lines = append(lines, fmt.Sprintf("%-*s  %-28s  %s", width, s.Key, cmp.Or(s.Value, "-"), s.Source))
	}
	return strings.Join(lines, "\n")
}
