package cli

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/tutti/tutti"
)

// way is an entry of the first run's menu.
type way struct {
	label string
	take  func(context.Context) error
}

// setUp asks a person who has no model yet how to get one. Unless they choose
// the demo, a session can start afterwards.
func setUp(ctx context.Context, runtime *tutti.Runtime) (demo bool, err error) {
	ctx, stop := onSignal(ctx)
	defer stop()
	tell("Welcome to tutti. It needs a model to work with.\n")
	err = choose(ctx, append(append(ways(runtime), way{"Watch a demo first; it needs no key", func(context.Context) error {
		demo = true
		return nil
	}}), otherWays(runtime)...))
	return demo, err
}

func ways(runtime *tutti.Runtime) []way {
	return []way{
		{"Paste an Anthropic API key", func(ctx context.Context) error { return login(ctx, runtime, "anthropic") }},
		{"Paste an OpenAI API key", func(ctx context.Context) error { return login(ctx, runtime, "openai") }},
		{"Use a local or OpenAI-compatible server, such as Ollama", func(ctx context.Context) error { return useServer(ctx, runtime, "compat") }},
	}
}

// otherWays ends the menu, with an entry for each provider whose variable is set.
func otherWays(runtime *tutti.Runtime) []way {
	others := []way{anotherWay(runtime)}
	for _, found := range runtime.Candidates() {
		others = append(others, way{"Use " + found.Ref + ", with " + found.Variable, func(context.Context) error {
			return saved(found.Ref, runtime.UseModel(found.Ref))
		}})
	}
	return others
}

func saved(ref string, err error) error {
	if err == nil {
		tell("Saved %s as your model.", ref)
	}
	return err
}

// anotherWay offers the providers that need no more than a key or a local server.
func anotherWay(runtime *tutti.Runtime) way {
	return way{"Choose another provider, such as Gemini or OpenRouter", func(ctx context.Context) error {
		var names []string
		for _, preset := range tutti.Presets() {
			if preset.Ready || preset.Local {
				names = append(names, preset.Name)
			}
		}
		tell("For Bedrock, Vertex, Azure or a gateway, see 'tutti models --help'.\n")
		name, err := pick(ctx, "provider", names)
		if err != nil {
			return err
		}
		return login(ctx, runtime, name)
	}}
}

// choose offers the ways until one succeeds or the person quits.
func choose(ctx context.Context, ways []way) error {
	if found, _ := lookAround(); len(found) > 0 {
		tell("Found %s.\n", strings.Join(found, ".\nFound "))
	}
	for {
		for i, w := range ways {
			tell("  %d  %s", i+1, w.label)
		}
		tell("")
		n := 0
		for n < 1 || n > len(ways) {
			answer, err := ask(ctx, fmt.Sprintf("Choose 1-%d, or q to quit: ", len(ways)), visibly)
			if err != nil {
				return err
			}
			if answer = strings.ToLower(answer); answer == "q" || answer == "quit" {
				return exit(exitInterrupted)
			}
			n, _ = strconv.Atoi(answer) // anything else is asked again
		}
		tell("")
		err := ways[n-1].take(ctx)
		if ctx.Err() != nil {
			return exit(exitInterrupted)
		}
		if _, quit := errors.AsType[exit](err); quit || err == nil {
			return err
		}
		complain(err.Error() + "\n")
	}
}
