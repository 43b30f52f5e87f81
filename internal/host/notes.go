package host

import (
	"cmp"
	"context"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/memory"
	"github.com/tutti/tutti/internal/outside"
	"github.com/tutti/tutti/internal/prompt"
	"github.com/tutti/tutti/internal/recall"
	"github.com/tutti/tutti/internal/tool"
	"github.com/tutti/tutti/internal/tool/notes"
)

func (h *Host) noteTools() []tool.Tool {
	trainer := func(env *tool.Env) string { return h.Settings.Trainer(env.Spec.Model) }
	return []tool.Tool{notes.Skill(h.stack.Skill), notes.Recall(h.recall, trainer), notes.Remember(h.remember)}
}

func (h *Host) trainer(ref string) (trainer, server string) {
	// A program would spend a subscription in the background, and a mock's work teaches nothing.
	if trainer = h.Settings.Trainer(ref); outside.Names(trainer) || h.isMock(ref) || h.isMock(trainer) {
		return "", ""
	}
	return trainer, h.models.Server(trainer)
}

// nameOf returns the name under which an agent has its own notes.
func nameOf(spec chat.AgentSpec) string { return cmp.Or(spec.Name, spec.Profile, prompt.General) }

// reader says whose prompt is being built.
func (h *Host) reader(spec chat.AgentSpec) prompt.Reader {
	reader := prompt.Reader{Agent: nameOf(spec), Model: spec.Model}
	if target, err := h.Target(spec.Model); err == nil { // or else the agent does not start
		reader.Window = target.Window
	}
	return reader
}

func (h *Host) remember(env *tool.Env, kind, text string) error {
	scope := memory.Scope{Kind: cmp.Or(memory.Kind(kind), memory.Project)}
	if scope.Kind == memory.Agent {
		scope.Agent = nameOf(env.Spec)
	}
	if err := memory.CheckNote(text); err != nil {
		return err
	}
	_, err := h.Memory().Add(scope, []string{text})
	return err
}

// recall never leaves the project, whatever a model asks.
func (h *Host) recall(ctx context.Context, env *tool.Env, text, filters string, limit int) (string, error) {
	query := recall.Query{Text: text, Limit: limit}
	if err := recall.ParseFilters(filters, &query); err != nil {
		return "", err
	}
	query.Everywhere, query.Family = false, memory.Family(env.Spec.Model)
	if query.Session == "" { // it has its own conversation already
		query.Except = h.Log.ID()
	}
	hits, err := h.Recall(ctx, query)
	if err != nil || len(hits) == 0 {
		return "", err
	}
	return recall.Format(hits), nil
}
