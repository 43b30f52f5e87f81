//go:build unix

package e2e

import (
	"io"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"
)

func TestTuttiMCPServesTheTypeScriptSDK(t *testing.T) {
	w := newWorld(t)
	library, err := filepath.EvalSymlinks(w.usePeer("mcp-server-everything"))
	must(t, err)
	script, err := filepath.Abs("testdata/mcp-client.mjs")
	must(t, err)
	w.write(w.home+"/flows/greet.yaml", "inputs: {who: you}\nsteps:\n  - {id: say, output: 'hello {{.inputs.who}}'}\n")
	w.write("outside.yaml", "steps:\n  - {id: say, output: ran}\n")
	w.play(agent("FIRST", do(read("notes.txt")), say("one"), say("two")), agent("EXPLORE", say(`{"n":1}`)), agent("STUCK", do(bash("sleep 600"))))
	seen := gjson.Parse(w.launch(w.command(w.usePeer("node"), script, library, binaryPath, "mcp", "--deny", "read(notes.txt)")).exits(0).stdout)
	for path, want := range map[string]string{
		"tools.#.name": `["agent","flow","session"]`, "tools.0.description": "explore:", "tools.1.description": "greet:",
		"first.content.0.text": "one\n[refused: ", "first.structuredContent.refused": "notes.txt", "followUp.structuredContent.text": "two",
		"explore.structuredContent.text": `{"n":1}`, "flow.structuredContent.text": "hello world",
		"file.content.0.text": "no flow", "unknown.isError": "true", "progress": "bash sleep 600",
		"aborted.structuredContent.status": "interrupted", "waited.structuredContent.status": "running", "cancelled.structuredContent.status": "interrupted",
	} {
		has(t, path+" is "+seen.Get(path).String(), want)
	}
	equal(t, "explore", tools(w.last("EXPLORE")), "glob grep read")
	w.checkExtends("FIRST")
}

// mcpClient connects to 'tutti mcp'.
func (w *world) mcpClient() *mcp.ClientSession {
	cmd := w.command(binaryPath, "mcp")
	client, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(w.t.Context(), &mcp.CommandTransport{Command: cmd, TerminateDuration: patience}, nil)
	must(w.t, err)
	w.t.Cleanup(func() { _ = client.Close() })
	return client
}

// useMCP calls a tool with the arguments name, value, name, value.
func (w *world) useMCP(client *mcp.ClientSession, tool string, args ...any) map[string]any {
	result, err := client.CallTool(w.t.Context(), &mcp.CallToolParams{Name: tool, Arguments: call(tool, args...).Arguments})
	must(w.t, err)
	return result.StructuredContent.(map[string]any)
}

func TestAFollowUpOverMCPJoinsASessionAtWork(t *testing.T) {
	w := newWorld(t)
	w.play(agent("JOB", w.after(marked("sent"), do(read("notes.txt"))), say("finished")))
	client := w.mcpClient()
	session := w.useMCP(client, "agent", "task", "JOB", "background", true)["session"]
	equal(t, "session", w.useMCP(client, "agent", "task", "mind the gap", "session", session, "background", true)["session"], session)
	w.mark("sent")
	equal(t, "answer", w.useMCP(client, "session", "action", "wait", "session", session)["text"], any("finished"))
	once(t, heard(w.last("JOB")), "mind the gap")
}

func TestTuttiMCPStopsWithItsClientAndGoesOnLater(t *testing.T) {
	for name, leave := range map[string]func(io.Closer, *exec.Cmd) error{
		"input ends": func(stdin io.Closer, _ *exec.Cmd) error { return stdin.Close() },
		"signal":     func(_ io.Closer, cmd *exec.Cmd) error { return cmd.Process.Signal(syscall.SIGTERM) },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.play(agent("JOB", do(bash(w.markFromShell("began")+"; sleep 600")), say("finished")))
			cmd := w.command(binaryPath, "mcp")
			stdin, err := cmd.StdinPipe()
			must(t, err)
			p := w.launch(cmd)
			_, err = io.WriteString(stdin, `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18"}}
				no JSON
				{"id":"no JSON-RPC"}
				{"jsonrpc":"1.0","id":3,"method":"ping"}
				{"jsonrpc":"2.0"}
				[{"jsonrpc":"2.0","id":4,"method":"ping"}]
				{"jsonrpc":"2.0","id":5,"method":"ping"}`+" "+`
				{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"agent","arguments":{"task":"JOB"}}}`+"\n")
			must(t, err)
			w.await(marked("began"))
			must(t, leave(stdin, cmd))
			occurs(t, 5, p.exits(0).stdout, "is not JSON-RPC")
			w.checkNoProcessLeft()
			equal(t, "answer", w.useMCP(w.mcpClient(), "session", "action", "resume", "session", w.sessions()[0].ID)["text"], any("finished"))
		})
	}
}

func TestTuttiMCPDoesNotRunUnderItself(t *testing.T) {
	w := newWorld(t)
	w.configure("mcp:", "  tutti: {command: "+binaryPath+", args: [mcp]}")
	w.play(each("JOB", through(call("mcp__tutti__agent", "task", "INNER"))), each("INNER", through(call("mcp__tutti__agent", "task", "DEEPER"))))
	w.write(w.home+"/keys.yaml", "anthropic: "+w.env["ANTHROPIC_API_KEY"]+"\n")
	w.run("JOB")
	has(t, news(w.last("INNER")), "does not run under itself")
}

func TestTuttiMCPRefusesWrongFlagsAtOnce(t *testing.T) {
	newWorld(t).tutti("mcp", "--mode", "wrong").complains(2, "--mode")
}

func TestALeadsProfileMayNameItsModelAsClaudeCodeDoes(t *testing.T) {
	w := newWorld(t)
	w.write(".claude/agents/scout.md", "---\nname: scout\ndescription: Looks around\nmodel: haiku\n---\nYou scout.")
	w.write(w.home+"/config.yaml", "model: "+claude+"\n")
	w.play(agent("JOB", say("finished")))
	equal(t, "answer", w.useMCP(w.mcpClient(), "agent", "task", "JOB", "profile", "scout")["text"], any("finished"))
	has(t, w.last("JOB").Model, "claude-haiku")
}
