package standin

import (
	"context"
	"fmt"
	"strings"
	"testing"
)

func start(t *testing.T, text string) *Local {
	script, err := ParseScript([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return Start(t, script)
}

func TestFaultBodiesEventsAndKeepAlives(t *testing.T) {
	for _, d := range dialects {
		url := start(t, `[{"marker":"m","steps":[{"text":"abcd","chunks":4,"faults":[
			{"status":429,"body":{"error":"no credit"},"headers":{"x-should-retry":"false"}},
			{"event":true,"body":{"error":"midway"}},{"stall_ms":3,"keep_alive_ms":1},{"stop":"odd_ending"}]}]}]`).URL + d.path
		body := d.body("U:m", true)
		if resp, got, _ := post(url, body); got != `{"error":"no credit"}`+"\n" || resp.header.Get("X-Should-Retry") != "false" {
			t.Errorf("%s: want the scripted error, got %v %s", d.path, resp.header, got)
		}
		if resp, got, _ := post(url, body); resp.status != 200 || !strings.HasSuffix(got, `data: {"error":"midway"}`+"\n\n") {
			t.Errorf("%s: want an error event, got %s", d.path, got)
		}
		keepAlive := protocols[d.path[strings.LastIndex(d.path, "/")+1:]].keepAlive()
		if _, got, _ := post(url, body); strings.Count(got, keepAlive) != 3 || !strings.Contains(got, d.end) {
			t.Errorf("%s: want three keep-alives, got %s", d.path, got)
		}
		if _, got, _ := post(url, body); !strings.Contains(got, `"odd_ending"`) {
			t.Errorf("%s: want the stop reason, got %s", d.path, got)
		}
	}
}

func TestSideRequestsPlayInOrder(t *testing.T) {
	server := start(t, `[{"marker":"m"},
		{"side":true,"marker":"summarise","steps":[{"text":"one","faults":[{"status":500}]},{"text":"two"}],"final":"rest"}]`)
	d := dialects[0]
	side := func(history string) string { return strings.Replace(d.body(history, false), `"tools":[{}],`, "", 1) }
	for _, c := range []struct{ body, want string }{
		{side("U:m C:a R:a U:summarise"), "scripted fault"},
		{side("U:title"), "Short answer"},
		{d.body("U:m U:summarise", false), "done"},
		{side("U:m C:a R:a U:summarise"), "one"},
		{side("U:summarise"), "two"},
		{side("U:summarise"), "rest"},
	} {
		if _, got, _ := post(server.URL+d.path, c.body); !strings.Contains(got, c.want) {
			t.Errorf("want %q, got %s", c.want, got)
		}
	}
}

func TestWindow(t *testing.T) {
	url := start(t, `[{"marker":"m","window":100}]`).URL
	for i, refusal := range []string{"tokens > 100 maximum", "maximum context length is 100", "exceeds the context window"} {
		d := dialects[i]
		fits := d.body("U:m", false)
		if _, got, _ := post(url+d.path, fits); !strings.Contains(got, fmt.Sprintf(`_tokens":%d,`, len(fits)/4)) {
			t.Errorf("%s: want a usage of %d, got %s", d.path, len(fits)/4, got)
		}
		if resp, got, _ := post(url+d.path, d.body("U:"+strings.Repeat("m", 400), true)); resp.status != 400 || !strings.Contains(got, refusal) {
			t.Errorf("%s: want %q, got %s", d.path, refusal, got)
		}
	}
}

func TestHoldKeepsAReplyUntilAnother(t *testing.T) {
	var server *Local
	held, done := make(chan struct{}), make(chan error)
	server = Start(t, Script{{Marker: "early"}, {Marker: "late", Steps: []Step{{Text: "ok", Hold: func(ctx context.Context, _ *Request) {
		close(held)
		if _, err := server.Await(ctx, func(e Entry) bool { return e.Conversation == "early" }); err != nil {
			t.Error(err)
		}
	}}}}})
	ask := func(history string) error {
		_, _, err := post(server.URL+dialects[0].path, dialects[0].body(history, true))
		return err
	}
	go func() { done <- ask("U:late") }()
	<-held
	if err1, err2 := ask("U:early"), <-done; err1 != nil || err2 != nil {
		t.Fatal(err1, err2)
	}
	if e := server.Entries(); len(e) != 2 || e[0].Conversation != "early" || e[1].ArrivalNS > e[0].ArrivalNS {
		t.Errorf("got %+v", e)
	}
}

func TestBadScripts(t *testing.T) {
	for text, want := range map[string]string{
		`[{"marker":"m","colour":1}]`:                                      "unknown field",
		`[{"steps":[]}]`:                                                   "empty or repeated",
		`[{"marker":"m"},{"marker":"m"}]`:                                  "empty or repeated",
		`[{"marker":"m","steps":[{"calls":[{}]}]}]`:                        "no name",
		`[{"marker":"m","steps":[{"faults":[{"status":200}]}]}]`:           "not an error status",
		`[{"side":true,"steps":[{"faults":[{"cut":true,"event":true}]}]}]`: "exactly one",
	} {
		if _, err := ParseScript([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}
