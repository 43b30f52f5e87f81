package cli

import (
	"cmp"
	"fmt"
	"net/url"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/internal/front/hub"
)

func serveWebhooksCommand() *cobra.Command {
	var asJSON bool
	cmd := homeCommand("webhooks", "List, add and remove the requests that start sessions, and the URLs that are sent events", cobra.NoArgs,
		func(runtime *tutti.Runtime, _ []string) error {
			hooks, err := hub.WebhooksOf(runtime).List()
			if err != nil {
				return err
			}
			return printRecords(hooks, asJSON, "no webhooks; add one with 'tutti serve webhooks in' or 'out'", "NAME\tWAY\tWHERE\tWHAT", func(h hub.Webhook) string {
				if target, err := url.Parse(h.URL); h.URL != "" && err == nil { // its path may be a secret
					return h.Name + "\tout\t" + target.Host + "\t" + strings.Join(h.Events, ", ")
				}
				return h.Name + "\tin\t" + oneLine(h.Dir) + "\t" + clip(oneLine(h.Prompt), 60)
			})
		})
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one webhook a line")
	cmd.AddCommand(webhookInCommand(), webhookOutCommand(),
		homeCommand("remove NAME", "Remove a webhook", cobra.ExactArgs(1), func(runtime *tutti.Runtime, name []string) error {
			return hub.WebhooksOf(runtime).Remove(name[0])
		}))
	return cmd
}

func webhookInCommand() *cobra.Command {
	var (
		hook    hub.Webhook
		maxCost string
	)
	cmd := homeCommand("in NAME PROMPT", "Start a session in this directory for each signed POST to /hooks/NAME", cobra.ExactArgs(2),
		func(runtime *tutti.Runtime, args []string) (err error) {
			hook.Name, hook.Prompt, hook.Dir, hook.Choices.ModelOptional = args[0], args[1], runtime.Dir(), hook.Flow != ""
			if maxCost != "" {
				if hook.Choices.MaxCost, err = dollars(maxCost); err != nil {
					return err
				}
			}
			if hook.Flow != "" {
				if _, err := runtime.Flow(hook.Flow); err != nil {
					return err
				}
			}
			if err := runtime.CheckChoices(hook.Choices); err != nil {
				return blameFlag(err)
			}
			if hook, err = hub.WebhooksOf(runtime).Add(hook); err != nil {
				return err
			}
			address, _ := runtime.FindHub() // the path will do while none runs
			if strings.HasPrefix(address.Public, "https://") {
				address.URL = address.Public
			}
			fmt.Printf("URL:    %s/hooks/%s\nSecret: %s\n", cmp.Or(address.URL, "HUB"), hook.Name, hook.Secret)
			return nil
		})
	flags := cmd.Flags()
	flags.StringVar(&hook.Choices.Mode, "mode", "read", "read, ask, auto or full; the payload may be a stranger's words")
	flags.StringVar(&hook.Choices.Model, "model", "", "the model, as `PROVIDER/ID`")
	flags.StringVar(&maxCost, "max-cost", "", "most `USD` for each session")
	flags.StringArrayVar(&hook.Choices.Allow, "allow", nil, "allow calls that fit `RULE` unasked; may be repeated")
	flags.StringArrayVar(&hook.Choices.Deny, "deny", nil, "refuse calls that fit `RULE`; may be repeated")
	flags.StringVar(&hook.Flow, "flow", "", "run the flow `NAME`, with the prompt and the payload as its task")
	return cmd
}

func webhookOutCommand() *cobra.Command {
	var hook hub.Webhook
	cmd := homeCommand("out NAME URL", "Send signed events of the hub's sessions to a URL", cobra.ExactArgs(2),
		func(runtime *tutti.Runtime, args []string) (err error) {
			hook.Name, hook.URL = args[0], args[1]
			if hook, err = hub.WebhooksOf(runtime).Add(hook); err == nil {
				fmt.Println("Secret:", hook.Secret)
			}
			return err
		})
	cmd.Flags().StringSliceVar(&hook.Events, "events", hub.WebhookEvents, "the `TYPES` to send")
	return cmd
}
