package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/internal/front/api"
	"github.com/tutti/tutti/internal/view"
)

func flowCommand() *cobra.Command {
	cmd := group("flow", "Run a graph of steps, where done means checked")
	cmd.Example = `  tutti flow run goal "make the tests pass" --input check="go test ./..."
  tutti flow resume
  tutti flow show plan > .tutti/flows/my-plan.yaml`
	cmd.AddCommand(
		flowRunCommand("run NAME_OR_FILE [TASK]", "Run a flow to its end", func(name string, in *tutti.Input) { in.Flow = name }),
		flowResumeCommand(), flowListCommand(), flowShowCommand(), flowValidateCommand(), runsCommand(false), clearCacheCommand())
	return cmd
}

type flowFlags struct {
	sessionFlags
	inputs    []string
	schema    string
	yes, json bool
}

func (f *flowFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	f.sessionFlags.register(flags)
	flags.BoolVarP(&f.yes, "yes", "y", false, "approve every step that asks; the gate still asks for itself")
	flags.StringVar(&f.schema, "schema", "", "fail unless the result is JSON that fits the JSON Schema in `FILE`")
	flags.BoolVar(&f.json, "json", false, "print one event a line, the result last")
	_ = flags.MarkHidden("image") // it is there, and refused in a flow's own words
}

func (f *flowFlags) drive(cmd *cobra.Command, out output, plan plan) (tutti.Result, error) {
	choices, err := f.choices(cmd.Flags())
	if err != nil {
		return tutti.Result{}, err
	}
	choices.ApproveSteps, choices.ModelOptional, choices.Questions = f.yes, true, new(out.attend())
	schema, err := readSchema(f.schema)
	if err != nil {
		return tutti.Result{}, err
	}
	fit, err := tutti.Fitting(schema)
	if err != nil {
		return tutti.Result{}, err
	}
	result, err := f.session(cmd.Context(), choices, out, plan)
	return fit(cmd.Context(), result), err
}

// flowRunCommand runs the flow that choose makes of its first argument.
func flowRunCommand(use, short string, choose func(name string, in *tutti.Input)) *cobra.Command {
	var f flowFlags
	cmd := &cobra.Command{
		Use: use, Short: short, Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			out := newOutput(f.json)
			in, err := f.input(args[1:])
			if err == nil {
				in.Inputs, err = pairs(f.inputs)
			}
			if err != nil {
				return out.finish(tutti.Result{}, err)
			}
			choose(args[0], &in)
			return out.finish(f.drive(cmd, out, sending(in).planned))
		},
	}
	cmd.Flags().StringArrayVarP(&f.inputs, "input", "i", nil, "give an input as `K=V`; may be repeated")
	f.register(cmd)
	return cmd
}

func pairs(given []string) (map[string]string, error) {
	inputs := map[string]string{}
	for _, pair := range given {
		key, value, ok := strings.Cut(pair, "=")
		if _, again := inputs[key]; !ok || key == "" || again {
			return nil, tutti.Usagef("--input %q: give each input once, as NAME=VALUE", clip(pair, 60))
		}
		inputs[key] = value
	}
	return inputs, nil
}

func flowResumeCommand() *cobra.Command {
	var f flowFlags
	cmd := &cobra.Command{
		Use: "resume [ID]", Short: "Do what is left of a session's flow; the default is this directory's latest", Args: sessionIDs(cobra.MaximumNArgs(1)),
		RunE: func(cmd *cobra.Command, args []string) error {
			out := newOutput(f.json)
			if len(args) > 0 {
				f.resume = args[0]
			}
			return out.finish(f.drive(cmd, out, func(ctx context.Context, home *api.Home, stored *tutti.Summary) (work, *tutti.Summary, error) {
				var err error
				if stored == nil {
					stored, err = latestFlowSession(ctx, home)
				}
				return func(ctx context.Context, session api.Session) (tutti.Result, error) {
					if err := session.ResumeFlow(); err != nil {
						return tutti.Result{}, fmt.Errorf("%w; list those that have with 'tutti flow runs'", err)
					}
					return session.Await(ctx)
				}, stored, err
			}))
		},
	}
	f.register(cmd)
	return cmd
}

func latestFlowSession(ctx context.Context, home *api.Home) (*tutti.Summary, error) {
	runs, err := home.FlowRuns(ctx, 1)
	if err != nil {
		return nil, err
	}
	if len(runs) == 0 {
		return nil, tutti.Usagef("no flow has run in %s; see 'tutti flow runs --all'", home.Dir)
	}
	stored, err := home.Find(ctx, runs[0].Session)
	return &stored, err
}

func flowListCommand() *cobra.Command {
	return homeCommand("list", "List the flows that can be run here", cobra.NoArgs, func(runtime *tutti.Runtime, _ []string) error {
		flows, problems := runtime.Flows()
		rows := [][]string{{"NAME", "DESCRIPTION"}}
		for _, flow := range flows {
			rows = append(rows, []string{flow.Name, flow.Description})
		}
		return printTable(rows, problems...)
	})
}

func flowShowCommand() *cobra.Command {
	var mermaid bool
	cmd := &cobra.Command{
		Use: "show NAME_OR_FILE", Short: "Print a flow's file, to read or to copy and change", Args: cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			return withRuntime(func(runtime *tutti.Runtime) error {
				flow, err := runtime.Flow(args[0])
				if err != nil {
					return err
				}
				text := flow.Source
				if mermaid {
					text = flow.Mermaid()
				}
				if isTerminal(os.Stdout) {
					text = view.Safe(text)
				}
				_, err = io.WriteString(os.Stdout, strings.TrimRight(text, "\n")+"\n")
				return err
			})
		},
	}
	cmd.Flags().BoolVar(&mermaid, "mermaid", false, "print its graph instead, as Mermaid")
	return cmd
}

func flowValidateCommand() *cobra.Command {
	return homeCommand("validate NAME_OR_FILE...", "Check flows without running them", cobra.MinimumNArgs(1), func(runtime *tutti.Runtime, args []string) error {
		var problems []error
		for _, name := range args {
			flow, err := runtime.Flow(name)
			if err == nil {
				err = runtime.CheckFlow(flow)
			}
			if problems = append(problems, err); err == nil {
				fmt.Println(view.Safe(name) + ": valid, " + view.Count(len(flow.Steps), "step"))
			}
		}
		return errors.Join(problems...)
	})
}

func clearCacheCommand() *cobra.Command {
	return homeCommand("clear-cache", "Forget this repository's cached step results", cobra.NoArgs, func(runtime *tutti.Runtime, _ []string) error {
		n, err := runtime.ClearCache()
		if err == nil {
			fmt.Println("forgot " + view.Count(n, "result"))
		}
		return err
	})
}
