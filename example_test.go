package tutti_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/tutti/tutti"
)

// A program sends a session input and follows its events. The demo's session
// needs no key; Runtime.Start gives one with a real model.
func Example() {
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	ctx := context.Background()
	demo, err := tutti.NewDemo(ctx, dir, 0)
	if err != nil {
		log.Fatal(err)
	}
	result, err := demo.Run(ctx, tutti.Input{Text: demo.Prompt})
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = demo.Close() }()

	for event, err := range demo.Events(ctx, 0) {
		if err != nil {
			log.Fatal(err)
		}
		if event.Type == "job_started" {
			fmt.Println(event.Job, event.JobSpec.Kind)
		}
		if event.Seq == demo.Seq() {
			break
		}
	}
	fmt.Println(result.Status)
	// Output:
	// j1 agent
	// j2 agent
	// j3 shell
	// j4 shell
	// j5 agent
	// done
}
