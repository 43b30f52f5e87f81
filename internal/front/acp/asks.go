package acp

import (
	"context"
	"slices"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/view"
)

// ask puts any agent's request for approval, or a flow's question, to the editor.
func (t *thread) ask(e *tutti.Event, tree *view.Tree) {
	id := callID(e.Agent, e.Call)
	if withdraw := t.asking[id]; withdraw != nil && (e.Type == chat.ApprovalAnswered || e.Type == chat.CallEnded || e.Type == chat.Noted) {
		withdraw()
		delete(t.asking, id)
	}
	if e.Type != chat.ApprovalAsked && e.Type != chat.QuestionAsked {
		return
	}
	call := describeAsk(e, tree)
	request := sdk.RequestPermissionRequest{SessionId: t.id, Options: choices(e), ToolCall: sdk.ToolCallUpdate{
		ToolCallId: id, Title: sdk.PatchSet(call.Title), Kind: sdk.PatchSet(call.Kind), RawInput: sdk.PatchSet(call.RawInput), Content: sdk.PatchSet(call.Content),
	}}
	ctx, withdraw := context.WithCancel(context.Background())
	t.asking[id] = withdraw
	go func() {
		response, err := t.editor.RequestPermission(ctx, request)
		if t.hungUp() || ctx.Err() != nil { // nobody said no, so a resume asks again
			return
		}
		yes := ""
		if chosen := response.Outcome.Selected; err == nil && chosen != nil && slices.ContainsFunc(request.Options, func(o sdk.PermissionOption) bool {
			return o.OptionId == chosen.OptionId && o.Kind != sdk.PermissionOptionKindRejectOnce
		}) {
			yes = string(chosen.OptionId)
		}
		t.answer(e, yes)
	}()
}

// answer takes "" for no. The request may have been withdrawn meanwhile.
func (t *thread) answer(e *tutti.Event, yes string) {
	if e.Type == chat.QuestionAsked {
		_ = t.session.Respond(e.Agent, e.Call, yes)
	} else if yes == "" || t.session.Answer(e.Agent, e.Call, tutti.Answer(yes)) != nil {
		_ = t.session.Answer(e.Agent, e.Call, tutti.Deny)
	}
}

func choices(e *tutti.Event) (options []sdk.PermissionOption) {
	add := func(answer tutti.Answer, kind sdk.PermissionOptionKind, name string) {
		options = append(options, sdk.PermissionOption{OptionId: sdk.PermissionOptionId(answer), Kind: kind, Name: name})
	}
	if e.Type == chat.QuestionAsked {
		for _, option := range e.Question.Options {
			if option != "Stop" { // a flow's no, which must not be of a kind that allows
				add(tutti.Answer(option), sdk.PermissionOptionKindAllowOnce, view.Title(option))
			}
		}
		add("(declined)", sdk.PermissionOptionKindRejectOnce, "Decline")
		return options
	}
	if add(tutti.AllowOnce, sdk.PermissionOptionKindAllowOnce, "Allow"); e.Approval.Rule != "" {
		add(tutti.AllowSession, sdk.PermissionOptionKindAllowAlways, "Allow in this session")
		add(tutti.AllowAlways, sdk.PermissionOptionKindAllowAlways, "Always allow in this repository")
	}
	add(tutti.Deny, sdk.PermissionOptionKindRejectOnce, "Deny")
	return options
}

// describeAsk shows who asks and for what: whole, as a title is not.
func describeAsk(e *tutti.Event, tree *view.Tree) (call sdk.SessionUpdateToolCall) {
	id := callID(e.Agent, e.Call)
	if e.Type == chat.QuestionAsked {
		call = describe(id, chat.Block{}, "")
		call.Title, call.Content = view.Title(e.Question.Text), []sdk.ToolCallContent{literal(e.Question.Text)}
	} else {
		a := e.Approval
		call = describe(id, chat.Block{Name: a.Tool, Args: a.Args}, a.Dir)
		call.Content = append(call.Content, literal("This needs your approval: "+a.Reason+"."))
		if call.Kind != sdk.ToolKindEdit || a.Patch != "" {
			call.Content = append(call.Content, literal(view.DeedOf(a.Tool, a.Args, a.Patch).String()))
		}
	}
	if e.Agent != chat.Lead {
		call.Title = tree.Node(e.Agent).Name() + ": " + call.Title
	}
	return call
}
