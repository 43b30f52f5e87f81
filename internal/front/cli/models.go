package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/internal/view"
)

func modelsCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "models [TEXT]",
		Short: "List the models with their windows and prices, and test the providers",
		Long: `List the models of the providers that are set up, or those whose name holds TEXT.
The one that a new session would use is first. Any other id works too, as PROVIDER/ID.

A provider is set up by 'tutti login PROVIDER', by its variables, or under 'providers:' in config.yaml:

  anthropic, openai, gemini   ANTHROPIC_API_KEY, OPENAI_API_KEY, GEMINI_API_KEY
  openrouter, deepseek, xai,
  mistral, groq               OPENROUTER_API_KEY and so on
  bedrock                     AWS_REGION, and AWS_BEARER_TOKEN_BEDROCK or your AWS credentials
  vertex                      ANTHROPIC_VERTEX_PROJECT_ID, and your Google credentials
  azure                       AZURE_OPENAI_ENDPOINT and AZURE_OPENAI_API_KEY
  ollama, llamacpp, vllm,
  lmstudio                    nothing, if the server is at its usual port
  your own                    providers.NAME with protocol, base_url, and key_env or key_command

Of the variables, only the first three give a default model. For the rest, pass --model,
or choose the provider once with 'tutti login'.`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			return withRuntime(func(runtime *tutti.Runtime) error { return listModels(runtime, strings.Join(args, ""), asJSON) })
		},
	}
	cmd.PersistentFlags().BoolVar(&asJSON, "json", false, "print one JSON object a line")
	cmd.AddCommand(&cobra.Command{
		Use:   "test [PROVIDER | PROVIDER/ID]...",
		Short: "Check every provider that is set up, all at once",
		Long: `Ask each provider for its list of models, which is free and checks the key.
A model that is named as PROVIDER/ID is sent a request of a few tokens instead, which is billed.

Exit status: 1 if any failed, otherwise 0.`,
		ValidArgs: tutti.Providers,
		RunE:      probing((*tutti.Runtime).Probe, &asJSON),
	}, &cobra.Command{
		Use:       "refresh [PROVIDER]...",
		Short:     "Fetch the providers' lists of models, with the windows and prices that they state",
		ValidArgs: tutti.Providers,
		RunE:      probing((*tutti.Runtime).RefreshModels, &asJSON),
	})
	return cmd
}

// probing runs a command that asks providers, and prints what they answer.
func probing(ask func(*tutti.Runtime, context.Context, ...string) ([]tutti.Probe, error), asJSON *bool) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		return withSignals(cmd, func(ctx context.Context, runtime *tutti.Runtime) error {
			probes, err := ask(runtime, ctx, args...)
			switch err = cmp.Or(ctx.Err(), err); {
			case err != nil:
				return err
			case len(probes) == 0:
				return tutti.Usagef("no provider is set up; run 'tutti login', or see 'tutti models --help'")
			}
			return printProbes(probes, *asJSON)
		})
	}
}

// modelLine is a model as JSON. Its prices are null if they are not known.
type modelLine struct {
	Model  string   `json:"model"`
	Window int      `json:"window"`
	Input  *float64 `json:"input"`
	Output *float64 `json:"output"`
}

func listModels(runtime *tutti.Runtime, part string, asJSON bool) error {
	models, err := runtime.Catalogue()
	switch {
	case errors.As(err, new(tutti.UsageError)):
		return err
	case err != nil:
		complain(err.Error())
	}
	models = slices.DeleteFunc(models, func(m tutti.ModelInfo) bool { return !strings.Contains(strings.ToLower(m.Ref), strings.ToLower(part)) })
	if len(models) == 0 {
		if part != "" {
			part = fmt.Sprintf(" with %q in its name", part)
		}
		tell("No model is listed%s. Set up a provider with 'tutti login', or fetch the lists with 'tutti models refresh'.", part)
		return nil
	}
	if ref, err := runtime.DefaultModel(); err != nil {
		complain(err.Error())
	} else if part == "" && ref != models[0].Ref { // as with an installed program
		tell("A new session would use %s, which is not listed.", ref)
	}
	return printModels(models, asJSON)
}

func printModels(models []tutti.ModelInfo, asJSON bool) error {
	var lines []modelLine
	rows := [][]string{{"MODEL", "WINDOW", "$/M IN", "$/M OUT"}}
	for _, m := range models {
		line, input, output := modelLine{Model: m.Ref, Window: m.Window}, "?", "?"
		if m.Priced {
			line.Input, line.Output, input, output = &m.Input, &m.Output, fmt.Sprintf("%.4g", m.Input), fmt.Sprintf("%.4g", m.Output)
		}
		lines, rows = append(lines, line), append(rows, []string{m.Ref, strconv.Itoa(m.Window), input, output})
	}
	if asJSON {
		return printJSON(lines)
	}
	return printTable(rows)
}

// probeLine is a probe as it is printed.
type probeLine struct {
	Provider string  `json:"provider"`
	Model    string  `json:"model,omitempty"`
	Address  string  `json:"address"`
	OK       bool    `json:"ok"`
	Models   int     `json:"models"`
	MS       int64   `json:"ms"`
	CostUSD  float64 `json:"cost_usd"`
	Error    string  `json:"error,omitempty"`
}

func printProbes(probes []tutti.Probe, asJSON bool) (err error) {
	var lines []probeLine
	var rows [][]string
	for _, p := range probes {
		line := probeLine{p.Provider, p.Model, p.Address, p.Err == nil, len(p.Models), p.Took.Milliseconds(), p.Usage.CostUSD, ""}
		if p.Err != nil {
			line.Error = p.Err.Error()
		}
		lines, rows = append(lines, line), append(rows, probeRow(p))
	}
	if asJSON {
		err = printJSON(lines)
	} else {
		err = printTable(rows)
	}
	if err == nil && slices.ContainsFunc(probes, func(p tutti.Probe) bool { return p.Err != nil }) {
		return exit(exitFailed)
	}
	return err
}

func probeRow(p tutti.Probe) []string {
	name, outcome := p.Provider, view.Count(len(p.Models), "model")
	if p.Model != "" {
		name, outcome = p.Model, "answered, "+p.Usage.Cost()
	}
	if p.Err != nil {
		return []string{"FAIL", name, strings.Join(strings.Fields(strings.TrimPrefix(p.Err.Error(), name+": ")), " ")}
	}
	return []string{"ok", name, fmt.Sprintf("%s, %d ms, %s", outcome, p.Took.Milliseconds(), p.Address)}
}
