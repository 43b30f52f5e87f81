package tutti_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"net/http/httptest"
	"os"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/rig/standin"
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

// scriptedHome is a throwaway home and repository, with a model that plays a script.
func scriptedHome(script standin.Script) (opts tutti.Options, cleanUp func()) {
	model := httptest.NewServer(standin.New(script, func(standin.Entry) {}))
	dir, home := must(os.MkdirTemp("", "example")), must(os.MkdirTemp("", "example"))
	environ := []string{"HOME=" + home, "TUTTI_LEARNING=off", "ANTHROPIC_API_KEY=none", "ANTHROPIC_BASE_URL=" + model.URL}
	return tutti.Options{Dir: dir, Environ: environ}, func() {
		model.Close()
		_, _ = os.RemoveAll(dir), os.RemoveAll(home)
	}
}

// scripted opens a home whose model makes one call, and then says "done".
// With a real model, tutti.Open(tutti.Options{}) is all that it takes.
func scripted(tool, arguments string) (runtime *tutti.Runtime, cleanUp func()) {
	step := standin.Step{Calls: []standin.Call{{Name: tool, Arguments: json.RawMessage(arguments)}}}
	opts, remove := scriptedHome(standin.Script{{Marker: "please", Steps: []standin.Step{step}}})
	runtime = must(tutti.Open(opts))
	return runtime, func() {
		_ = runtime.Close()
		remove()
	}
}

func fix(ctx context.Context, opts tutti.Options) (tutti.Result, error) {
	runtime, err := tutti.Open(opts) // the zero value is this directory and your own set-up
	if err != nil {
		return tutti.Result{}, err
	}
	defer func() { _ = runtime.Close() }()

	session, err := runtime.Start(tutti.SessionOptions{Model: "anthropic/claude-sonnet-5-6"})
	if err != nil {
		return tutti.Result{}, err
	}
	defer func() { _ = session.Close() }()

	return session.Run(ctx, tutti.Input{Text: "fix the failing test"})
}

func ExampleSession_Run() {
	opts, cleanUp := scriptedHome(nil)
	defer cleanUp()

	fmt.Println(must(fix(context.Background(), opts)).Status)
	// Output: done
}

func ExampleNewTool() {
	runtime, cleanUp := scripted("ticket", `{"number": 12}`)
	defer cleanUp()

	type ticket struct {
		Number int `json:"number" jsonschema:"the ticket's number"`
	}
	lookUp := tutti.NewTool("ticket", "Read a ticket.", true, func(_ context.Context, in ticket) (string, error) {
		fmt.Println("looking up ticket", in.Number)
		return "The total is off by a cent.", nil
	})
	session := must(runtime.Start(tutti.SessionOptions{Tools: []tutti.Tool{lookUp}}))
	defer func() { _ = session.Close() }()

	fmt.Println(must(session.Run(context.Background(), tutti.Input{Text: "please fix ticket 12"})).Status)
	// Output:
	// looking up ticket 12
	// done
}

func ExampleSession_Answer() {
	runtime, cleanUp := scripted("write", `{"path": "notes.txt", "content": "hello"}`)
	defer cleanUp()

	session := must(runtime.Start(tutti.SessionOptions{Mode: "ask", Attended: true}))
	defer func() { _ = session.Close() }()
	err := session.Send(tutti.Input{Text: "please write a note"})
	if err != nil {
		log.Fatal(err)
	}
	for event, err := range session.Events(context.Background(), 0) {
		if err == nil && event.Type == "approval_asked" {
			fmt.Println("allowing", event.Approval.Tool)
			err = session.Answer(event.Agent, event.Call, tutti.AllowOnce)
		}
		if err != nil {
			log.Fatal(err)
		}
		if event.Type == "turn_ended" {
			break
		}
	}
	fmt.Println(string(must(os.ReadFile(runtime.Dir() + "/notes.txt"))))
	// Output:
	// allowing write
	// hello
}

func ExampleRuntime_Read() {
	runtime, cleanUp := scripted("glob", `{"pattern": "*"}`)
	defer cleanUp()
	session := must(runtime.Start(tutti.SessionOptions{}))
	must(session.Run(context.Background(), tutti.Input{Text: "please look around"}))
	_ = session.Close()

	latest := must(runtime.Read(must(runtime.Find(""))))
	for _, prompt := range must(latest.Prompts()) {
		fmt.Println(prompt.Text)
	}
	fmt.Println(must(latest.Wait(context.Background())).Text)
	// Output:
	// please look around
	// done
}
