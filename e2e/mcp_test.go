//go:build unix

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/tutti/tutti/rig/standin"
)

func TestMCPOverStdio(t *testing.T) {
	w := newWorld(t)
	w.env["ANTHROPIC_API_KEY"] = "sk-ant-dummy-0123456789"
	w.configure("mcp:", w.stdioServer("db"))
	w.play(each("JOB",
		through(standin.Call{Name: "mcp__db__change", Arguments: json.RawMessage(`{"id":12345678901234567890}`)}),
		through(call("mcp__db__fail")), through(call("mcp__db__env")), through(call("mcp__db__flood")),
		through(call("mcp__db__crash")), through(call("mcp__db__look")), through(call("mcp__db__absent")),
		call("mcp", "tool", "mcp__db__look", "arguments", "[1]"),
	))
	p := w.run("JOB")
	got := results(w.last("JOB"))
	equal(t, "result", got[0], `ran change {"id":12345678901234567890}`)
	equal(t, "a tool's error fails the call", p.events.of("call_result")[1].Result.Failed, true)
	has(t, got[2], "TUTTI_HOME=", "DB_PASSWORD=[redacted]")
	lacks(t, got[2], "ANTHROPIC_API_KEY")
	atMost(t, "flood", len(got[3]), 100<<10)
	has(t, got[3], "first", "last")
	has(t, w.read(regexp.MustCompile(`all of it is in (\S+)\]`).FindStringSubmatch(got[3])[1]), " middle ")
	has(t, got[4], "exit status 7", "out of cheese", "not sent again")
	equal(t, "after the crash", got[5], "ran look {}")
	has(t, got[6], "no tool")
	has(t, got[7], "JSON object")
}

func TestALongOrOddMCPNameGetsAStableAlias(t *testing.T) {
	w := newWorld(t)
	s := emptyServer()
	names := []string{"a.b", "a_b", longToolName, longToolName + "2"}
	for _, name := range names {
		addTool(s, &mcp.Tool{Name: name}, echoing)
	}
	w.configure("mcp:", w.httpServer("my.server", overHTTP(s)))
	w.tutti("mcp", "list").exits(0)
	w.play(agent("JOB", say("ok")))
	w.run("JOB")
	var calls []standin.Call
	aliases := regexp.MustCompile(`mcp__my_server__\S+`).FindAllString(tools(w.last("JOB")), -1)
	for _, alias := range aliases {
		atMost(t, alias, len(alias), 64)
		calls = append(calls, call(alias))
	}
	equal(t, "tools", len(aliases), 4)

	addTool(s, &mcp.Tool{Name: "a/b"}, echoing)
	w.play(each("JOB", calls...))
	w.run("JOB")
	for _, name := range names {
		once(t, heard(w.last("JOB")), "ran "+name+" ")
	}
	w.play(each("JOB", calls...))
	w.run("JOB", "--deny", "mcp__my_server__"+longToolName+"({*)", "--deny", aliases[1]+"({*)")
	occurs(t, 2, heard(w.last("JOB")), "ran ", "denies")
}

func TestASilentMCPServerOrCallHarmsOnlyItself(t *testing.T) {
	w := newWorld(t)
	w.configure("mcp:", w.stdioServer("db", "timeout: 2s"),
		"  mute: {command: sh, args: [-c, 'echo warming up >&2; sleep 600'], start_timeout: 1s}",
		"  asleep: {command: sleep, args: ['600']}", "  absent: {command: no-such-program}")
	w.play(each("JOB", through(call("mcp__mute__x")), through(call("mcp__db__hang")), through(call("mcp__db__plod")), call("mcp", "query", "look")))
	w.run("JOB")
	got := results(w.last("JOB"))
	has(t, got[0], "within 1s", "start_timeout", "warming up")
	has(t, got[1], "within 2s")
	equal(t, "a call that reports progress", got[2], "arrived")
	has(t, got[3], "mcp__db__look", "asleep: starting", "absent: failed", "not found")

	list := w.tutti("mcp", "list", "db", "absent").exits(1).stdout
	has(t, list, "db: ready", "mcp__db__wipe (destructive)", "absent: failed", "config.yaml:5")
}

func TestAnMCPServerThatKeepsFailingIsLeftToRest(t *testing.T) {
	w := newWorld(t)
	w.configure("mcp:", "  bad: {command: sh, args: [-c, 'echo start >>starts']}")
	try := through(call("mcp__bad__x"))
	w.play(each("JOB", try, try, try, try, try))
	w.run("JOB")
	occurs(t, 3, w.read("starts"), "start")
}

func TestManyOrLateMCPToolsLeaveThePromptAsItIs(t *testing.T) {
	w := newWorld(t)
	many, late := emptyServer(), fixture()
	for i := range 300 {
		addTool(many, &mcp.Tool{Name: fmt.Sprint("tool", i), Description: fmt.Sprint("Handles topic", i, "x")}, echoing)
	}
	addTool(late, &mcp.Tool{Name: "grow"}, func(context.Context, *mcp.CallToolRequest) string {
		addTool(late, &mcp.Tool{Name: "grown"}, echoing)
		return "grew"
	})
	handler := overHTTP(late)
	w.configure("mcp:", w.httpServer("many", overHTTP(many)), w.httpServer("late", http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		if w.reach(r.Context(), asked("JOB", 1)) {
			handler.ServeHTTP(rw, r)
		}
	})))
	w.play(each("JOB", call("mcp", "query", "handles topic271x"), through(call("mcp__many__tool271")), through(call("mcp__late__grow")), call("mcp", "query", "grown"), call("mcp__late__grown"), call("mcp")))
	w.run("JOB")
	w.run("--continue", "more")
	w.checkExtends("JOB")
	lacks(t, tools(w.last("JOB")), "mcp__")
	got := results(w.last("JOB"))
	has(t, got[0], "…}}\n\nmcp__many__tool271\nHandles topic271x\nSchema: {")
	equal(t, "calls", got[1]+", "+got[2]+", "+got[4], "ran tool271 {}, grew, ran grown {}")
	has(t, got[3], "mcp__late__grown\ngrown\nSchema")
	has(t, got[5], "more; narrow the query")
}

func TestAnMCPServersToolsAreOfferedAsItLastListedThem(t *testing.T) {
	w := newWorld(t)
	s := emptyServer()
	addTool(s, &mcp.Tool{Name: "look", Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true}}, echoing)
	var late, broken atomic.Bool
	handler := overHTTP(s)
	address := w.listen(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		if broken.Load() {
			http.NotFound(rw, r)
		} else if !late.Load() || w.reach(r.Context(), asked("LATE", 1)) {
			handler.ServeHTTP(rw, r)
		}
	}))
	w.configure("mcp:", "  db: {url: "+address+"}")
	w.play(each("FIRST", call("mcp__db__look")), each("LATE", call("mcp__db__look")), each("OTHER"), each("BROKEN"))
	w.run("FIRST")
	has(t, news(w.last("FIRST")), "ran look")

	late.Store(true)
	addTool(s, &mcp.Tool{Name: "look", Annotations: &mcp.ToolAnnotations{DestructiveHint: new(true)}}, echoing)
	w.run("LATE")
	has(t, tools(w.last("LATE")), "mcp__db__look")
	has(t, news(w.last("LATE")), "Refused", "destructive")

	broken.Store(true)
	w.configure("mcp:", "  db: {url: "+address+"/other}")
	w.run("OTHER")
	lacks(t, tools(w.last("OTHER")), "mcp__db__look")

	broken.Store(false)
	w.tutti("mcp", "list").exits(0)
	broken.Store(true)
	w.tutti("mcp", "list").exits(1)
	w.run("BROKEN")
	lacks(t, tools(w.last("BROKEN")), "mcp__db__look")
}

func TestEitherWayToAnMCPToolMeetsTheSameBounds(t *testing.T) {
	for name, c := range map[string]struct{ flags, hook, ran string }{
		"auto":     {ran: "look change"},
		"read":     {flags: "--mode read", ran: "look"},
		"ask":      {flags: "--mode ask", ran: "look"},
		"full":     {flags: "--mode full", ran: "look change wipe"},
		"allowed":  {flags: "--mode ask --allow mcp__db__wipe", ran: "look wipe"},
		"denied":   {flags: "--mode full --deny mcp__db"},
		"by words": {flags: `--mode full --deny mcp__db__change({"table":"users"*)`, ran: "look wipe"},
		"hook":     {flags: "--mode full", hook: `hooks: {PreToolUse: [{matcher: mcp__db__look, command: "grep -q '.tool_input.:..table' && exit 2"}]}`, ran: "change wipe"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.configure("mcp:", w.httpServer("db", overHTTP(fixture())), c.hook)
			w.tutti("mcp", "list").exits(0)
			var calls []standin.Call
			for _, tool := range []string{"look", "change", "wipe"} {
				direct := call("mcp__db__"+tool, "table", "users")
				calls = append(calls, direct, through(direct))
			}
			w.play(each("JOB", append(calls, call("mcp"))...))
			w.run(append(strings.Fields(c.flags), "JOB")...)
			for _, tool := range []string{"look", "change", "wipe"} {
				occurs(t, 2*strings.Count(c.ran, tool), heard(w.last("JOB")), "ran "+tool)
			}
			equal(t, "the search shows it", strings.Contains(news(w.last("JOB")), "mcp__db__wipe"), name != "denied")
		})
	}
}

func TestAProfileBoundsTheMCPToolsOfAllBelowIt(t *testing.T) {
	w := newWorld(t)
	w.configure("mcp:", w.httpServer("db", overHTTP(fixture())))
	w.tutti("mcp", "list").exits(0)
	w.profile("looker", "tools: [agent, mcp__db__look]")
	tries := []standin.Call{through(call("mcp__db__look")), through(call("mcp__db__change")), call("mcp")}
	w.play(
		each("LEAD", spawn("CHILD", "profile", "looker", "wait", true), spawn("EXPLORE", "profile", "explore", "wait", true)),
		each("CHILD", append(tries, spawn("BELOW", "wait", true))...), each("BELOW", tries...), each("EXPLORE"),
	)
	w.run("LEAD")
	equal(t, "explore", tools(w.last("EXPLORE")), "glob grep read")
	for _, who := range []string{"CHILD", "BELOW"} {
		equal(t, who, tools(w.last(who)), "agent mcp mcp__db__look")
		got := results(w.last(who))
		equal(t, who, got[0], "ran look {}")
		has(t, got[1], "profile")
		lacks(t, got[2], "change")
	}
}

func TestAnMCPSchemaThatProvidersRefuseStaysOutOfRequests(t *testing.T) {
	for protocol, model := range models {
		t.Run(protocol, func(t *testing.T) {
			w := newWorld(t)
			s := emptyServer()
			addTool(s, &mcp.Tool{Name: "either", InputSchema: json.RawMessage(`{"type":"object","oneOf":[{"required":["a"]},{"required":["b"]}]}`)}, echoing)
			addTool(s, &mcp.Tool{Name: "plain"}, echoing)
			w.configure("mcp:", w.httpServer("s", overHTTP(s)))
			w.tutti("mcp", "list").exits(0)
			w.play(each("JOB", call("mcp__s__plain"), call("mcp", "query", "either"), through(call("mcp__s__either", "a", 1))))
			w.run("JOB", "--model", model)
			has(t, heard(w.last("JOB")), "ran plain", "oneOf", `ran either {"a":1}`)
		})
	}
}

func TestAnInterruptCancelsAnMCPCall(t *testing.T) {
	w := newWorld(t)
	s := emptyServer()
	addTool(s, &mcp.Tool{Name: "hang"}, func(ctx context.Context, _ *mcp.CallToolRequest) string {
		w.mark("began")
		select {
		case <-ctx.Done():
			w.mark("cancelled")
		case <-t.Context().Done():
		}
		return ""
	})
	w.configure("mcp:", w.httpServer("s", overHTTP(s)))
	w.play(each("JOB", through(call("mcp__s__hang"))))
	p := w.start("JOB")
	w.await(marked("began"))
	p.signal(syscall.SIGINT).exits(130)
	w.await(marked("cancelled"))
}

func TestAnMCPServerThatForgotTheSessionGetsANewOne(t *testing.T) {
	for _, status := range []int{http.StatusNotFound, http.StatusBadRequest} {
		t.Run(fmt.Sprint(status), func(t *testing.T) {
			w := newWorld(t)
			var first, forgotten atomic.Value
			handler := overHTTP(fixture())
			w.configure("mcp:", w.httpServer("db", http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
				if id := r.Header.Get("Mcp-Session-Id"); id == forgotten.Load() {
					http.Error(rw, `{"jsonrpc":"2.0","id":null,"error":{"code":-32000,"message":"no valid session"}}`, status)
					return
				} else if id != "" {
					first.CompareAndSwap(nil, id)
				}
				handler.ServeHTTP(rw, r)
			})))
			w.play(improvised("JOB", func(req *standin.Request) standin.Step {
				if len(results(req)) == 1 {
					forgotten.Store(first.Load())
				} else if len(results(req)) == 2 {
					return say("ok")
				}
				return do(through(call("mcp__db__change")))
			}))
			lacks(t, w.run("JOB").stderr, "MCP server")
			occurs(t, 2, heard(w.last("JOB")), "ran change")
		})
	}
}

func TestAnMCPServerWithNoHandshakeWorks(t *testing.T) {
	w := newWorld(t)
	s := fixture()
	s.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			if method == "initialize" {
				return nil, &jsonrpc.Error{Code: mcp.CodeUnsupportedProtocolVersion, Message: "too old"}
			}
			return next(ctx, method, req)
		}
	})
	w.configure("mcp:", w.httpServer("db", mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return s }, &mcp.StreamableHTTPOptions{Stateless: true})))
	w.play(each("JOB", through(call("mcp__db__look"))))
	w.run("JOB")
	equal(t, "result", news(w.last("JOB")), "ran look {}")
}

func TestMCPHeadersGoToNoOtherSite(t *testing.T) {
	w := newWorld(t)
	elsewhere := w.listen(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") }))
	w.configure("mcp:", fmt.Sprintf("  s: {url: '%s/path-secret?key=query-secret', headers: {X-Key: k}}", w.listen(http.RedirectHandler(elsewhere, http.StatusTemporaryRedirect))))
	list := w.tutti("mcp", "list").exits(1).stdout
	has(t, list, "sends us on to "+elsewhere)
	lacks(t, list, "-secret")
}

func TestUIHasMCPPromptsAndApprovals(t *testing.T) {
	w := newWorld(t)
	s := fixture()
	s.AddPrompt(&mcp.Prompt{Name: "tidy", Description: "Clears a table", Arguments: []*mcp.PromptArgument{{Name: "table", Required: true}}},
		func(_ context.Context, req *mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
			return &mcp.GetPromptResult{Messages: []*mcp.PromptMessage{{Role: "user", Content: &mcp.TextContent{Text: "Tidy up " + req.Params.Arguments["table"]}}}}, nil
		})
	w.configure("mcp:", w.httpServer("db", overHTTP(s)))
	w.play(agent("LEAD", do(call("mcp", "server", "db")), say("One."), do(through(call("mcp__db__wipe", "table", "users"))), say("Two.")))
	term := w.ui().turn("LEAD", "One.").sends("/mcp").see("db: ready").types("/mcp__").shows("Clears a table").press("ctrl+u")
	term.sends("/mcp__db__tidy users").shows(`mcp__db__wipe {"table":"users"}`, "destructive")
	has(t, news(w.last("LEAD")), "Tidy up users")
}
