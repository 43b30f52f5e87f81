package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/tutti/tutti"
)

func loginCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "login [PROVIDER]",
		Short: "Store an API key, or choose a local server",
		Long: `Store an API key for a provider, built in or your own. With no provider, choose from a menu.
For ollama, llamacpp, vllm or lmstudio on a terminal, choose the server and its model.
On a terminal it asks for the key and hides it; otherwise it reads standard input.
The key is checked with a free request, and kept in keys.yaml in tutti's home.
A key in the environment wins over a stored one.`,
		Example: `  tutti login
  pass show anthropic | tutti login anthropic`,
		ValidArgs: tutti.Providers,
		RunE: func(cmd *cobra.Command, args []string) error {
			return withSignals(cmd, func(ctx context.Context, runtime *tutti.Runtime) error {
				if len(args) == 0 && isTerminal(os.Stdin) {
					return choose(ctx, append(ways(runtime), otherWays(runtime)...))
				}
				provider, err := providerIn(cmd, args, runtime.ProviderNames())
				if err != nil {
					return err
				}
				return login(ctx, runtime, provider)
			})
		},
	}
	cmd.AddCommand(mcpLoginCommand())
	return cmd
}

func logoutCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:       "logout PROVIDER",
		Short:     "Remove a stored API key",
		ValidArgs: tutti.Providers,
		RunE: func(cmd *cobra.Command, args []string) error {
			return withRuntime(func(runtime *tutti.Runtime) error {
				names := runtime.ProviderNames()
				keys, _ := runtime.Keys() // keyOf reports the error
				for _, key := range keys {
					if !slices.Contains(names, key.Provider) {
						names = append(names, key.Provider)
					}
				}
				provider, err := providerIn(cmd, args, names)
				if err != nil {
					return err
				}
				key, err := keyOf(runtime, provider)
				news := "No key is stored for " + provider + "."
				if key.Stored {
					news, err = "Removed the stored key for "+provider+".", runtime.Logout(provider)
				}
				if other := cmp.Or(key.Source, key.Variable); other != "" {
					news += " " + other + " still gives it one."
				}
				return say(err, news)
			})
		},
	}
	cmd.AddCommand(mcpLogoutCommand())
	return cmd
}

// providerIn never repeats an argument, which may be a key.
func providerIn(cmd *cobra.Command, args, names []string) (string, error) {
	if len(args) == 1 && slices.Contains(names, strings.ToLower(args[0])) {
		return strings.ToLower(args[0]), nil
	}
	return "", tutti.Usagef("name one provider of %s, as in '%s anthropic'; a key is never an argument, since others can read those",
		strings.Join(names, ", "), cmd.CommandPath())
}

func keyOf(runtime *tutti.Runtime, provider string) (tutti.KeyInfo, error) {
	keys, err := runtime.Keys()
	if i := slices.IndexFunc(keys, func(key tutti.KeyInfo) bool { return key.Provider == provider }); i >= 0 {
		return keys[i], err
	}
	return tutti.KeyInfo{}, err
}

// presetOf returns the zero value for a provider of the user's own.
func presetOf(provider string) tutti.Preset {
	if i := slices.Index(tutti.Providers, provider); i >= 0 {
		return tutti.Presets()[i]
	}
	return tutti.Preset{}
}

// login reads a key, checks it and stores it.
func login(ctx context.Context, runtime *tutti.Runtime, provider string) error {
	if presetOf(provider).Local && isTerminal(os.Stdin) {
		return useServer(ctx, runtime, provider)
	}
	if provider == "vertex" {
		return tutti.Usagef("vertex takes no key; run 'gcloud auth application-default login', and set providers.vertex.project")
	}
	address, err := runtime.Address(provider)
	if err != nil {
		return err
	}
	key, err := readKey(ctx, provider, address)
	if err != nil {
		return err
	}
	verdict := runtime.CheckKey(ctx, provider, key)
	if ctx.Err() != nil {
		return exit(exitInterrupted)
	}
	if errors.As(verdict, new(tutti.UsageError)) {
		return fmt.Errorf("nothing was stored: %w", verdict)
	}
	if err := runtime.Login(provider, key); err != nil {
		return err
	}
	if verdict == nil {
		tell("The key works, and is stored.")
	} else {
		tell("The key is stored, but could not be checked: %v", verdict)
	}
	if model, _ := runtime.DefaultModel(); !strings.HasPrefix(model, provider+"/") { // there may be none
		tell("%s is not the default; to use it, pass --model %[1]s/ID or set model in config.yaml.", provider)
	}
	return tellIfOverridden(runtime, provider)
}

func tellIfOverridden(runtime *tutti.Runtime, provider string) error {
	key, err := keyOf(runtime, provider)
	if other := cmp.Or(key.Source, key.Variable); other != "" {
		tell("As long as %s is set, that is the key which %s gets.", other, provider)
	}
	return err
}

func readKey(ctx context.Context, provider, address string) (key string, err error) {
	if !isTerminal(os.Stdin) {
		return interruptible(ctx, readPiped)
	}
	if page := presetOf(provider).KeyPage; page != "" {
		tell("You can make a key at %s", page)
	}
	tell("It will be checked at %s", address)
	for key == "" && err == nil { // a pasted key may start with a line break
		key, err = ask(ctx, "Paste the key (it stays hidden): ", (*term.Terminal).ReadPassword)
	}
	return key, err
}
