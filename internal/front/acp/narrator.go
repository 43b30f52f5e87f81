package acp

import (
	"cmp"
	"encoding/json"
	"path/filepath"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/view"
)

// narrator turns events into updates. The lead's conversation is the editor's,
// and each job is a tool call whose content is its latest news.
type narrator struct {
	tree      *view.Tree
	dir       string
	send      func(sdk.SessionUpdate)
	replaying bool
	// asked holds the calls that are shown only because they asked for a person.
	asked map[sdk.ToolCallId]bool
	// What has been streamed of the lead's next reply.
	said, thought strings.Builder
	// adjoining says that the editor would join more text to the last.
	adjoining bool
}

func newNarrator(tree *view.Tree, dir string, send func(sdk.SessionUpdate)) *narrator {
	return &narrator{tree: tree, dir: dir, send: send, asked: map[sdk.ToolCallId]bool{}}
}

func (n *narrator) tell(e *chat.Event) {
	n.tree.Apply(e)
	switch {
	case e.Type == chat.JobStarted:
		n.send(sdk.StartToolCall(jobID(e.Job), view.Title(e.Job+": "+e.JobSpec.Title), sdk.WithStartKind(sdk.ToolKindOther), sdk.WithStartStatus(sdk.ToolCallStatusInProgress)))
	case e.Type == chat.JobEnded:
		n.end(jobID(e.Job), e.Outcome.Status != chat.Done, strings.TrimSpace(e.Outcome.Cause+"\n"+e.Outcome.Report()))
	case e.Agent == chat.Lead && !chat.Relayed(e.Call):
		n.lead(e)
	case (e.Type == chat.ApprovalAsked || e.Type == chat.QuestionAsked) && !n.replaying:
		call := describeAsk(e, n.tree)
		n.asked[call.ToolCallId] = true
		n.send(sdk.SessionUpdate{ToolCall: &call})
	case n.asked[callID(e.Agent, e.Call)]:
		n.followAsked(e)
	case e.Seq != 0 && !n.replaying:
		if news, job := n.tree.News(e), n.tree.Node(e.Agent); len(news) > 0 && job.Open() {
			n.send(sdk.UpdateToolCall(jobID(job.Job), sdk.WithUpdateContent([]sdk.ToolCallContent{literal(news[len(news)-1].Text)})))
		}
	}
	if lead := n.tree.Lead; e.Usage != nil && !n.replaying && lead.Window > 0 {
		n.send(sdk.SessionUpdate{UsageUpdate: &sdk.SessionUsageUpdate{
			Used: int64(lead.Tokens), Size: int64(lead.Window), Cost: &sdk.Cost{Amount: n.tree.Usage.CostUSD, Currency: "USD"},
		}})
	}
}

// followAsked ends a call with its result, or with the answer if it will have none of its own.
func (n *narrator) followAsked(e *chat.Event) {
	id := callID(e.Agent, e.Call)
	switch {
	case e.Type == chat.CallEnded:
		n.endCall(e)
	case e.Type == chat.Noted:
		n.end(id, e.Text == "", "")
	case e.Type == chat.ApprovalAnswered && (chat.Relayed(e.Call) || n.tree.Node(e.Agent).Flow != nil):
		n.end(id, e.Answer == chat.Deny || e.Answer == "", "")
	default:
		return
	}
	delete(n.asked, id)
}

func (n *narrator) lead(e *chat.Event) {
	switch e.Type {
	case chat.LetterPosted:
		if e.Letter.Instructs() {
			if n.adjoining = false; n.replaying {
				n.send(sdk.UpdateUserMessageText(view.Said(*e.Letter).Text))
			}
		}
	case chat.TextDelta:
		n.say(e.Text)
	case chat.ThinkingDelta:
		n.thought.WriteString(e.Text)
		n.send(sdk.UpdateAgentThoughtText(e.Text))
	case chat.Replied:
		n.reply(e)
	case chat.ProgramWorked:
		n.program(e)
	case chat.CallStarted:
		n.send(sdk.UpdateToolCall(callID(e.Agent, e.Call), sdk.WithUpdateStatus(sdk.ToolCallStatusInProgress)))
	case chat.CallEnded:
		n.endCall(e)
	case chat.TodosSet:
		plan := []sdk.PlanEntry{}
		for _, todo := range e.Todos {
			plan = append(plan, sdk.PlanEntry{Content: todo.Text, Priority: sdk.PlanEntryPriorityMedium, Status: cmp.Or(planStatuses[todo.Status], sdk.PlanEntryStatusPending)})
		}
		n.send(sdk.UpdatePlan(plan...))
	case chat.Retrying, chat.FellBack, chat.Compacting, chat.TurnEnded:
		n.endMessage() // what was streamed is void, but cannot be taken back
		for _, news := range n.tree.News(e) {
			if e.Type != chat.TurnEnded && !n.replaying {
				n.send(sdk.UpdateAgentThoughtText(news.Text + "\n"))
			}
		}
	}
}

func (n *narrator) say(text string) {
	if text == "" {
		return
	}
	gap := ""
	if n.adjoining && n.said.Len() == 0 {
		gap = "\n\n"
	}
	n.said.WriteString(text)
	n.send(sdk.UpdateAgentMessageText(gap + text))
}

func (n *narrator) endMessage() {
	n.adjoining = n.adjoining || n.said.Len() > 0
	n.said.Reset()
	n.thought.Reset()
}

// reply sends what its deltas did not, and its calls.
func (n *narrator) reply(e *chat.Event) {
	for _, b := range e.Message.Blocks {
		if b.Type == chat.ThinkingBlock && b.Text != "" && n.thought.Len() == 0 {
			n.send(sdk.UpdateAgentThoughtText(b.Text))
		}
	}
	rest, follows := strings.CutPrefix(view.Streamed(e.Message), n.said.String())
	if !follows {
		n.endMessage()
	}
	n.say(rest)
	n.endMessage()
	for i, block := range e.Message.Calls() {
		n.begin(callID(e.Agent, chat.CallKey(e.Seq, i)), block)
	}
}

func (n *narrator) begin(id sdk.ToolCallId, block chat.Block) {
	call := describe(id, block, n.dir)
	n.send(sdk.SessionUpdate{ToolCall: &call})
	n.adjoining = false
}

// program shows the steps of an installed program that stands in for the model.
func (n *narrator) program(e *chat.Event) {
	if e.Result != nil {
		n.end(callID(e.Agent, e.Result.ID), e.Result.Failed, e.Result.Text)
	}
	if e.Message == nil {
		return
	}
	n.endMessage()
	for _, block := range e.Message.Calls() {
		n.begin(callID(e.Agent, block.ID), block)
	}
}

func (n *narrator) endCall(e *chat.Event) {
	text := e.Result.Text
	if kinds[e.Result.Name] == sdk.ToolKindEdit && !e.Result.Failed { // its diff says more
		text = ""
	}
	n.end(callID(e.Agent, e.Call), e.Result.Failed, text)
}

func (n *narrator) end(id sdk.ToolCallId, failed bool, text string) {
	changes := []sdk.ToolCallUpdateOpt{sdk.WithUpdateStatus(sdk.ToolCallStatusCompleted)}
	if failed {
		changes[0] = sdk.WithUpdateStatus(sdk.ToolCallStatusFailed)
	}
	if text != "" {
		changes = append(changes, sdk.WithUpdateContent([]sdk.ToolCallContent{literal(text)}))
	}
	n.send(sdk.UpdateToolCall(id, changes...))
}

var (
	kinds = map[string]sdk.ToolKind{
		"read": sdk.ToolKindRead, "write": sdk.ToolKindEdit, "edit": sdk.ToolKindEdit, "bash": sdk.ToolKindExecute,
		"grep": sdk.ToolKindSearch, "glob": sdk.ToolKindSearch, "recall": sdk.ToolKindSearch, "fetch": sdk.ToolKindFetch, "todo": sdk.ToolKindThink,
	}
	planStatuses = map[string]sdk.PlanEntryStatus{"in_progress": sdk.PlanEntryStatusInProgress, "done": sdk.PlanEntryStatusCompleted}
)

func callID(agent, call string) sdk.ToolCallId { return sdk.ToolCallId(agent + "/" + call) }
func jobID(job string) sdk.ToolCallId          { return sdk.ToolCallId(job) }

func describe(id sdk.ToolCallId, block chat.Block, dir string) sdk.SessionUpdateToolCall {
	call := sdk.SessionUpdateToolCall{ToolCallId: id, Title: view.Title(block.Gist()), Kind: cmp.Or(kinds[block.Name], sdk.ToolKindOther), Status: sdk.ToolCallStatusPending}
	var args struct {
		Path, Content string
		Old           string `json:"old_string"`
		New           string `json:"new_string"`
	}
	if call.RawInput = json.RawMessage("{}"); json.Valid([]byte(block.Args)) {
		call.RawInput = json.RawMessage(block.Args)
	}
	if json.Unmarshal(call.RawInput, &args) != nil || args.Path == "" || call.Kind == sdk.ToolKindOther {
		return call
	}
	if !filepath.IsAbs(args.Path) {
		args.Path = filepath.Join(dir, args.Path)
	}
	switch call.Locations = []sdk.ToolCallLocation{{Path: args.Path}}; block.Name {
	case "write":
		call.Content = []sdk.ToolCallContent{sdk.ToolDiffContent(args.Path, args.Content)}
	case "edit":
		call.Content = []sdk.ToolCallContent{sdk.ToolDiffContent(args.Path, args.New, args.Old)}
	}
	return call
}

// literal fences text, which editors would otherwise render as Markdown.
func literal(text string) sdk.ToolCallContent {
	fence := "```"
	for strings.Contains(text, fence) {
		fence += fence
	}
	return sdk.ToolContent(sdk.TextBlock(fence + "\n" + strings.TrimSuffix(view.Safe(text), "\n") + "\n" + fence))
}
