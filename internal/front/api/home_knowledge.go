package api

import (
	"context"

	"github.com/tutti/tutti"
)

// Memories is Runtime.Memories. Its error says which files could not be read.
func (h *Home) Memories(ctx context.Context) ([]tutti.Memory, error) {
	return itemsAndProblems(ask[list[tutti.Memory]](ctx, h, "notes.list", where{h.Dir}))
}

// AddNote is Runtime.AddNote, for the project.
func (h *Home) AddNote(ctx context.Context, note string) (bool, error) {
	out, err := ask[added](ctx, h, "notes.add", noteIn{where{h.Dir}, tutti.MemoryScope{Kind: tutti.ProjectMemory}, note})
	return out.Added, err
}

// ForgetNotes is Runtime.ForgetNotes.
func (h *Home) ForgetNotes(ctx context.Context, text string) ([]string, error) {
	return items(ask[list[string]](ctx, h, "notes.forget", forgetIn{where{h.Dir}, text}))
}

// Skills is Runtime.Skills. Its error says which files could not be used.
func (h *Home) Skills(ctx context.Context) ([]tutti.Skill, error) {
	return itemsAndProblems(ask[list[tutti.Skill]](ctx, h, "skills.list", where{h.Dir}))
}

// Skill is Runtime.Skill.
func (h *Home) Skill(ctx context.Context, name string) (tutti.Skill, error) {
	return ask[tutti.Skill](ctx, h, "skills.get", nameIn{where{h.Dir}, name})
}

// ChangeSkill does to a skill what verb says: retire or restore.
func (h *Home) ChangeSkill(ctx context.Context, verb, name string) error {
	_, err := ask[nothing](ctx, h, "skills."+verb, nameIn{where{h.Dir}, name})
	return err
}

// Recall is Runtime.Recall in this project.
func (h *Home) Recall(ctx context.Context, query string) ([]tutti.Hit, error) {
	return items(ask[list[tutti.Hit]](ctx, h, "recall.search", recallIn{where: where{h.Dir}, Query: query}))
}

// Schedules is Runtime.Schedules.
func (h *Home) Schedules(ctx context.Context) ([]tutti.Schedule, error) {
	return items(ask[list[tutti.Schedule]](ctx, h, "schedules.list", nothing{}))
}
