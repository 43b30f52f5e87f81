package outside

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/guard/lock"
	"github.com/tutti/tutti/internal/model"
)

// Of its folder it may write no settings, hooks or shell snapshots: a later
// claude would run those outside the lock.
func claudeProgram(getenv func(string) string) Program {
	dir := cmp.Or(getenv("CLAUDE_CONFIG_DIR"), "~/.claude")
	p := Program{
		Name: "claude", Command: "claude", Asks: true, Metered: true, Disarms: true,
		Guest: lock.Guest{
			Keys:  []string{"ANTHROPIC_*", "CLAUDE_CODE_*"},
			Write: below(dir, "projects/"), Read: []string{dir + "/.credentials.json", "~/.claude.json", "~/Library/Keychains"},
		},
		speak: func(r *run) protocol { return &claude{run: r, asks: map[string]context.CancelFunc{}} },
	}
	if getenv("ANTHROPIC_API_KEY")+getenv("ANTHROPIC_AUTH_TOKEN")+getenv("CLAUDE_CODE_OAUTH_TOKEN") == "" {
		p.Renew = []string{"auth", "status"}
	}
	return p
}

// claudeTool is one of claude's tools, and which of ours is its like.
type claudeTool struct {
	theirs, ours string
	// fields holds the arguments that the two share, as OURS or OURS=THEIRS.
	fields string
}

var claudeTools = []claudeTool{
	{"Bash", "bash", "command"},
	{"Read", "read", "path=file_path"},
	{"Write", "write", "path=file_path content"},
	{"Edit", "edit", "path=file_path old_string new_string replace_all"},
	{"Grep", "grep", "pattern path"},
	{"Glob", "glob", "pattern path"},
	{"WebFetch", "fetch", "url"},
	{"WebSearch", "fetch", "query"},
	{"Agent", "agent", "task=prompt"},
	{"Task", "agent", "task=prompt"},
}

// claudeCall returns a call as our own tool would take it, and the names that its arguments had.
func claudeCall(id, name string, input gjson.Result) (call chat.Block, theirs map[string]string) {
	i := slices.IndexFunc(claudeTools, func(t claudeTool) bool { return t.theirs == name })
	if i < 0 {
		return chat.Block{ID: id, Name: name, Args: cmp.Or(input.Raw, "{}")}, nil
	}
	args, theirs := object{}, map[string]string{}
	for field := range strings.FieldsSeq(claudeTools[i].fields) {
		ours, their, _ := strings.Cut(field, "=")
		if theirs[ours] = cmp.Or(their, ours); input.Get(theirs[ours]).Exists() {
			args[ours] = json.RawMessage(input.Get(theirs[ours]).Raw)
		}
	}
	return chat.Block{ID: id, Name: claudeTools[i].ours, Args: encode(args)}, theirs
}

// claude speaks stream-json with 'claude -p'.
type claude struct {
	*run
	asks map[string]context.CancelFunc // by the id of its request
}

func (c *claude) launch() (args, env []string) {
	var tools []string
	for _, t := range claudeTools {
		if slices.Contains(c.Tools, t.ours) {
			tools = append(tools, t.theirs)
		}
	}
	// Every call is put to us, and tutti runs the person's hooks itself.
	settings := object{"permissions": object{"ask": []string{"*"}}, "disableAllHooks": true, "autoMemoryEnabled": false, "sandbox": object{"enabled": false}}
	args = []string{
		"--print", "--verbose", "--input-format=stream-json", "--output-format=stream-json", "--include-partial-messages",
		"--setting-sources=user", "--strict-mcp-config", "--disable-slash-commands", "--settings=" + encode(settings),
		"--permission-mode=default", "--permission-prompt-tool=stdio", "--tools=" + strings.Join(tools, ","),
	}
	for _, option := range [][2]string{{"--model", c.Model}, {"--effort", c.Effort}, {"--resume", c.Session.ID}} {
		if option[1] != "" {
			args = append(args, option[0]+"="+option[1])
		}
	}
	if c.BudgetUSD > 0 {
		args = append(args, fmt.Sprintf("--max-budget-usd=%.4f", c.BudgetUSD))
	}
	if c.Throwaway {
		args = append(args, "--no-session-persistence")
	}
	// Nothing outlives the process, and a command starts where the gate takes it to.
	return args, []string{"CLAUDE_CODE_DISABLE_BACKGROUND_TASKS=1", "CLAUDE_BASH_MAINTAIN_PROJECT_WORKING_DIR=1", "DISABLE_AUTOUPDATER=1"}
}

func (c *claude) request(request object) {
	c.send(object{"type": "control_request", "request_id": request["subtype"], "request": request})
}

func (c *claude) begin() {
	text, images := c.prompt(false)
	var content []object
	for _, image := range images {
		content = append(content, object{"type": "image", "source": object{"type": "base64", "media_type": image.MediaType, "data": image.Data}})
	}
	c.request(object{"subtype": "initialize", "appendSystemPrompt": c.Briefing})
	// Without client_composed, "@file" in the text would attach that file unasked.
	c.send(object{"type": "user", "client_composed": true, "message": object{"role": "user", "content": append(content, object{"type": "text", "text": text})}})
}

func (c *claude) interrupt() { c.request(object{"subtype": "interrupt"}) }

func (c *claude) take(ctx context.Context, line gjson.Result) {
	own := line.Get("parent_tool_use_id").Str == "" // and not a sub-agent's
	switch line.Get("type").Str {
	case "system":
		c.system(line)
	case "stream_event":
		if delta := line.Get("event.delta"); own && delta.Get("text").Str != "" {
			c.stream(chat.TextDelta, delta.Get("text").Str)
		} else if own && delta.Get("thinking").Str != "" {
			c.stream(chat.ThinkingDelta, delta.Get("thinking").Str)
		}
	case "assistant":
		for _, b := range line.Get("message.content").Array() {
			if b.Get("type").Str == "tool_use" {
				call, _ := claudeCall(b.Get("id").Str, b.Get("name").Str, b.Get("input"))
				c.step(call)
			} else if own {
				c.say(b.Get("text").Str)
			}
		}
	case "user":
		for _, b := range line.Get("message.content").Array() {
			c.result(b.Get("tool_use_id").Str, cmp.Or(b.Get("content").Str, joined(b.Get("content.#.text"))), b.Get("is_error").Bool())
		}
	case "control_request":
		c.answer(ctx, line.Get("request_id").Str, line.Get("request"))
	case "control_cancel_request":
		if withdraw := c.asks[line.Get("request_id").Str]; withdraw != nil {
			withdraw()
		}
	case "result":
		c.finish(line)
	}
}

func (c *claude) system(line gjson.Result) {
	switch line.Get("subtype").Str {
	case "init":
		c.open(line.Get("session_id").Str)
	case "api_retry":
		c.retry(strings.TrimSpace(line.Get("error").String()+" "+line.Get("error_status").String()), chat.Retry{
			Attempt: int(line.Get("attempt").Int()), Max: int(line.Get("max_retries").Int()), DelayMS: line.Get("retry_delay_ms").Int(),
		})
	}
}

func (c *claude) answer(ctx context.Context, id string, request gjson.Result) {
	respond := func(response object) {
		response["request_id"] = id
		c.send(object{"type": "control_response", "response": response})
	}
	if request.Get("subtype").Str != "can_use_tool" {
		respond(object{"subtype": "error", "error": "tutti does not offer that"})
		return
	}
	ctx, c.asks[id] = context.WithCancel(ctx)
	c.helpers.Go(func() { respond(object{"subtype": "success", "response": c.decide(ctx, request)}) })
}

func (c *claude) decide(ctx context.Context, request gjson.Result) object {
	call, theirs := claudeCall(request.Get("tool_use_id").Str, request.Get("tool_name").Str, request.Get("input"))
	args, err := c.Permit(ctx, call)
	if err != nil {
		return object{"behavior": "deny", "message": "Refused: " + err.Error() + ". Do not try to get around this. Go on without it, and say what you could not do."}
	}
	input := object{}
	for name, value := range request.Get("input").Map() {
		input[name] = json.RawMessage(value.Raw)
	}
	for ours, their := range theirs { // a hook may have changed them
		if value := gjson.Get(args, ours); value.Exists() {
			input[their] = json.RawMessage(value.Raw)
		}
	}
	return object{"behavior": "allow", "updatedInput": input}
}

// finish goes by is_error, which subtype success can come with.
func (c *claude) finish(result gjson.Result) {
	total := chat.Usage{CostUSD: max(result.Get("total_cost_usd").Float(), 0)}
	for _, used := range result.Get("modelUsage").Map() {
		total.Add(chat.Usage{
			Input: count(used, "inputTokens"), Output: count(used, "outputTokens"),
			CacheRead: count(used, "cacheReadInputTokens"), CacheWrite: count(used, "cacheCreationInputTokens"),
		})
	}
	switch c.spend(total); {
	case result.Get("subtype").Str == "error_max_budget_usd" && c.BudgetUSD > 0:
		c.step()
		c.end(model.ErrAgain)
	case result.Get("is_error").Bool():
		c.end(c.failed(count(result, "api_error_status"), cmp.Or(result.Get("result").Str, joined(result.Get("errors")), result.Get("subtype").Str)))
	default:
		c.said.Reset()
		c.say(result.Get("result").Str)
		c.end(nil)
	}
}
