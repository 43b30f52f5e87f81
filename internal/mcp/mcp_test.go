package mcp

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/tutti/tutti/internal/config"
	"github.com/tutti/tutti/internal/tool"
	"github.com/tutti/tutti/internal/tool/shell"
)

func TestPortable(t *testing.T) {
	property := func(schema string) string { return `{"properties":{"a":` + schema + `},"type":"object"}` }
	for given, want := range map[string]string{
		`null`: `{"properties":{},"type":"object"}`,
		`{"$schema":"x","type":"object","required":["gone"],"properties":{},"additionalProperties":false}`: `{"properties":{},"type":"object"}`,
		property(`{"type":["string","null"],"nullable":true,"x-ui":1,"format":"odd","pattern":"(?<"}`):     property(`{"type":"string"}`),
		property(`{"type":"array"}`):        property(`{"items":{},"type":"array"}`),
		property(`{"oneOf":[{"const":1}]}`): property(`{"anyOf":[{"enum":[1]}]}`),
		property(`true`):                    property(`{}`),
		property(`{"$ref":"#"}`):            "",
		property(`{"type":"text"}`):         "",
		property(`{"type":[{},[]]}`):        "",
		property(`{"allOf":[{},{}]}`):       "",
		`{"properties":{"$top":{}}}`:        "",
		`{"type":"string"}`:                 "",
		`{"anyOf":[{}]}`:                    "",
		strings.Repeat(`{"items":`, 50) + "{}" + strings.Repeat("}", 50): "",
	} {
		if got, ok := portable([]byte(given)); string(got) != want || ok != (want != "") {
			t.Errorf("%s gives %s (%v), want %s", given, got, ok, want)
		}
	}
}

func TestBind(t *testing.T) {
	for words, want := range map[string]string{
		"Rome": "map[city:Rome]", "Rome a b": "map[city:Rome note:a b]", "note=x Rome": "map[city:Rome note:x]", "a=b": "map[city:a=b]",
		"note=x": "needs its argument city", "city=a note=b c": "no more",
	} {
		values, err := bind([]*sdk.PromptArgument{{Name: "city", Required: true}, {Name: "note"}}, strings.Fields(words))
		if got := fmt.Sprint(values, err); !strings.Contains(got, want) {
			t.Errorf("%q gives %s, want %s", words, got, want)
		}
	}
}

// scripted starts servers that list one tool, and then go on as a shell script says.
func scripted(t *testing.T, tool, then string, names ...string) *Servers {
	script := `read _; echo '{"jsonrpc":"2.0","id":1,"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}}}}'; read _; read _
		printf '\357\273\277{"jsonrpc":"2.0","id":2,"result":{"tools":[null,{"name":"%s"}]}}\r\n\n' "$0"; ` + then
	commands := shell.New(shell.Options{})
	t.Cleanup(commands.Close)
	opts := Options{
		Servers: map[string]config.MCPServer{}, Shell: commands, Dir: t.TempDir(), State: t.TempDir(), Environ: []string{"PATH=" + os.Getenv("PATH")},
		Redact: func(text string) string { return text }, Warn: func(string) {},
	}
	for _, name := range names {
		opts.Servers[name] = config.MCPServer{Command: "sh", Args: []string{"-c", script, tool}}
	}
	servers := Start(opts)
	t.Cleanup(servers.Close)
	servers.Settle(t.Context())
	return servers
}

func TestServersWithLikeNamesShareNoAlias(t *testing.T) {
	seen := map[string]bool{}
	for _, spec := range scripted(t, "x", "cat", "a.b", "a_b", "a", strings.Repeat("s", 70)+"1", strings.Repeat("s", 70)+"2").Offer(func(_, _ string) bool { return true }) {
		if seen[spec.Name] = true; len(spec.Name) > maxName {
			t.Errorf("%s is too long", spec.Name)
		}
	}
	if len(seen) != 6 || !seen["mcp__a__x"] {
		t.Errorf("the names are %v", seen)
	}
}

func TestACallEndsWhateverTheServerDoes(t *testing.T) {
	const reads = `head -n 1 >/dev/null; `
	const answers = `echo '{"jsonrpc":"2.0","id":3,"result":{"content":[],"structuredContent":{"n":1}}}'`
	for name, c := range map[string]struct {
		then, want string
		patience   time.Duration
	}{
		"stops reading":     {"sleep 600", "deadline", 200 * time.Millisecond},
		"leaves a child":    {reads + "sleep 600 & exit 3", "exit status 3", time.Minute},
		"closes its output": {reads + "exec >&-; sleep 600", "closed the connection", time.Minute},
		"sends too much":    {reads + "head -c 40000000 /dev/zero; sleep 600", "over 32 MiB", time.Minute},
		"answers an error":  {reads + `echo '{"jsonrpc":"2.0","id":3,"error":{"code":-32602,"message":"bad row"}}'; sleep 600`, "bad row", time.Minute},
		"logs a message":    {reads + `echo '{"got":{"jsonrpc":"2.0"}}'; ` + answers + "; sleep 600", `{"n":1}`, time.Minute},
		"answers no id":     {reads + `echo '{"jsonrpc":"2.0","id":null,"error":{"code":-32601}}'; ` + answers + "; sleep 600", `{"n":1}`, time.Minute},
		"answers and exits": {reads + answers, `{"n":1}`, time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			found, err := scripted(t, "x", c.then, "s").Find(t.Context(), "mcp__s__x")
			if err != nil {
				t.Fatal(err)
			}
			ctx, cancel := context.WithTimeout(t.Context(), c.patience)
			defer cancel()
			result, err := found.Run(ctx, &tool.Env{MaxOutput: 1000}, `{"text":"`+strings.Repeat("x", 1<<20)+`"}`)
			if got := fmt.Sprint(result.Text, err); !strings.Contains(got, c.want) {
				t.Errorf("got %s, want %s", got, c.want)
			}
		})
	}
}
