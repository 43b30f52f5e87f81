package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/tutti/tutti"
)

func trustCommand() *cobra.Command {
	var show, revoke bool
	cmd := &cobra.Command{
		Use:   "trust",
		Short: "Let this repository's own settings run, redirect and loosen things",
		Long: `Let this repository's own settings run, redirect and loosen things, and list them.
The trust is in their content: once they change, they are ignored until you trust them again.`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			if show && revoke {
				return tutti.Usagef("give only one of --show and --revoke")
			}
			return withRuntime(func(runtime *tutti.Runtime) error {
				if revoke {
					return say(runtime.Distrust(), "This repository's settings are not trusted.")
				}
				return trust(runtime, show)
			})
		},
	}
	cmd.Flags().BoolVar(&show, "show", false, "list the settings without trusting them")
	cmd.Flags().BoolVar(&revoke, "revoke", false, "take the trust back")
	return cmd
}

func trust(runtime *tutti.Runtime, onlyShow bool) (err error) {
	var lines []string
	trusted := true
	if onlyShow {
		lines, trusted, err = runtime.NeedsTrust()
	} else {
		lines, err = runtime.Trust()
	}
	if err == nil && trusted { // what is still ignored, trust cannot mend
		_, warnings, _ := runtime.Settings() // the files have just loaded
		complainOf(warnings)
	}
	switch {
	case len(lines) == 0:
		return say(err, "This repository has no settings that need trust.")
	case trusted:
		return say(err, listed("Trusted, until any of these changes:", lines))
	}
	return say(err, listed("Ignored until you run 'tutti trust':", lines))
}

func approvalsCommand() *cobra.Command {
	var forget []string
	cmd := &cobra.Command{
		Use:   "approvals",
		Short: "List or forget the calls that you approved for always in this repository",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return withRuntime(func(runtime *tutti.Runtime) error {
				for _, rule := range forget {
					if err := runtime.Forget(rule); err != nil {
						return err
					}
				}
				rules, err := runtime.Approvals()
				if len(rules) == 0 {
					return say(err, "Nothing is approved for always here.")
				}
				return say(err, strings.Join(rules, "\n"))
			})
		},
	}
	cmd.Flags().StringArrayVar(&forget, "forget", nil, "forget this `RULE`, or all with 'all'")
	return cmd
}
