package flow

import (
	"context"
	"encoding/json"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/excerpt"
	"github.com/tutti/tutti/internal/flow/spec"
	"github.com/tutti/tutti/internal/tool"
)

// cacheEntry is an item's place in the cache. It has no key if it cannot be cached.
type cacheEntry struct {
	*item
	key, files string
	hit        *chat.Step
}

// consult looks for an earlier success of the same work on the same files.
func (it *item) consult(ctx context.Context, attempt int) (c cacheEntry, err error) {
	if c.item = it; !it.Cache {
		return c, nil
	}
	c.files, err = it.Stage.Note(it.key(attempt)+"/files", func() (string, error) { return it.Host.Fingerprint(ctx, it.Spec.Root), ctx.Err() })
	if err != nil || c.files == "" {
		return c, err
	}
	if c.key = it.identity(c.files); c.key == "" || it.begun(attempt) {
		return c, nil
	}
	var end chat.Step
	if data, found := it.Host.Cached(c.key); found && json.Unmarshal(data, &end) == nil {
		if end.Cached, end.Attempt, c.hit = true, attempt, &end; it.work.Schema != nil {
			end.Value = json.RawMessage(end.Text)
		}
	}
	return c, nil
}

// identity hashes all that decides a result. It is empty for work that could
// not start anyway, which then fails in its own words.
func (it *item) identity(files string) string {
	validation, err := it.Validation(it.scope, spec.Result{Status: string(chat.Done)})
	if err != nil {
		return ""
	}
	var roles []spec.Role
	if it.Kind == spec.AgentStep {
		roles = append(roles, it.work.Role)
	}
	if validation != nil {
		roles = append(roles, validation.Role)
	}
	var agents []string
	for _, role := range roles {
		agent, err := it.Stage.Identity(tool.Task{Profile: role.Profile, Model: role.Model, Effort: role.Effort, On: role.On, Place: &it.Spec})
		if err != nil {
			return ""
		}
		agents = append(agents, agent)
	}
	work := it.work
	work.Title, work.Approve, work.Repairs, work.Retries, work.Timeout = "", "", 0, 0, 0
	data, err := json.Marshal([]any{files, it.Spec.Dir, it.Spec.ReadOnly, work, validation, agents})
	if err != nil {
		return ""
	}
	return excerpt.Digest(string(data))
}

// keep stores a success, unless the files have changed: its output would not repeat that.
func (c cacheEntry) keep(ctx context.Context, end chat.Step) {
	if c.key == "" || c.Host.Fingerprint(ctx, c.Spec.Root) != c.files {
		return
	}
	if data, err := json.Marshal(chat.Step{Status: chat.Done, Text: end.Text, Cut: end.Cut, Checked: end.Checked}); err == nil {
		c.Host.Cache(c.key, data)
	}
}
