package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"os"
	"strings"
	"time"

	"github.com/tutti/tutti/rig/bench"
)

func runBench(ctx context.Context, args []string) error {
	opts := bench.Options{Progress: os.Stderr}
	flags := flag.NewFlagSet("rig bench", flag.ExitOnError)
	peers := flags.String("peers", "tutti", "comma-separated `names`, from: "+strings.Join(bench.Peers(), ", "))
	scenarios := flags.String("scenario", "", "comma-separated `names`, which rig/README.md lists (default: all that the goals need)")
	asJSON := flags.Bool("json", false, "print JSON, with every run's figures, instead of a table")
	flags.StringVar(&opts.Bin, "bin", "", "`directories` to take the programs from (default: PATH)")
	flags.StringVar(&opts.Fixtures, "fixtures", "", "`directory` to keep the large repositories and homes in, for the next time")
	flags.IntVar(&opts.Runs, "runs", 3, "runs per peer and scenario")
	flags.DurationVar(&opts.Timeout, "timeout", 2*time.Minute, "limit for one run")
	flags.StringVar(&opts.Keep, "keep", "", "`directory` to keep each last run's output and requests in")
	_ = flags.Parse(args) // it exits on an error
	opts.Peers, opts.Scenarios = strings.Split(*peers, ","), strings.FieldsFunc(*scenarios, func(r rune) bool { return r == ',' })

	report, err := bench.Run(ctx, opts)
	switch {
	case report == nil:
		return err
	case *asJSON:
		return errors.Join(err, json.NewEncoder(os.Stdout).Encode(report))
	}
	return errors.Join(err, report.WriteTable(os.Stdout), report.WriteGoals(os.Stdout))
}
