package host

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/engine"
	"github.com/tutti/tutti/internal/guard"
	"github.com/tutti/tutti/internal/guard/gate"
	"github.com/tutti/tutti/internal/guard/lock"
	"github.com/tutti/tutti/internal/remote"
	"github.com/tutti/tutti/internal/tool"
	"github.com/tutti/tutti/internal/worktree"
)

// owner implements remote.Owner for one errand.
type owner struct {
	engine.Errand
	host *Host
	spec chat.AgentSpec
	work remote.Work
}

func (o owner) Terms() remote.Terms {
	return remote.Terms{Mode: string(o.host.modeOf(o.spec)), Rules: o.host.rules(), Patience: o.host.Settings.Jobs.NoProgress}
}

func (o owner) Wants(job string) bool { return o.Standing().Remote.Job == job }

func (o owner) Work(ctx context.Context) (_ remote.Work, err error) {
	h, work := o.host, o.work
	below, _ := guard.Within(o.spec.Root, o.spec.Dir)
	work.Root, work.Dir, work.Setup, work.BashTimeout = h.Places.Root, filepath.ToSlash(below), h.Settings.Worktree.Setup, h.Settings.Bash.Timeout
	tree := h.worktree(o.spec)
	tree.Private = func(file string) bool {
		return h.gate.Load().Denied(h.Places.Root, filepath.Join(h.Places.Root, file), false)
	}
	work.Parcel, err = h.repo.Seal(ctx, tree)
	return work, err
}

func (o owner) Bundle(ctx context.Context, p worktree.Parcel, have []string) io.ReadCloser {
	return o.host.repo.Bundle(ctx, p, have)
}

func (o owner) Unpack(ctx context.Context, changes io.Reader) (note string, err error) {
	if o.spec.ReadOnly {
		return "", nil
	}
	left, err := o.host.repo.Unpack(ctx, o.host.worktree(o.spec), changes)
	if len(left) > 0 {
		note = "Left on the worker: " + listLeft(left) + "."
	}
	return note, err
}

// Approve makes its own rule of the call that a person sees, and one that holds only on workers with this label.
func (o owner) Approve(ctx context.Context, worker string, request chat.Approval) (bool, error) {
	h := o.host
	request.Reason = "on worker " + worker + ", " + request.Reason
	if request.Rule == "" || request.Args == "{}" { // the reason is all that tells such requests apart
		request.Rule = ""
		return o.Refer(ctx, request, true)
	}
	request.Rule = gate.Exactly(request.Tool, request.Args) + " on " + o.spec.On
	lasting, err := h.Store.Grants(h.Places.Root)
	if err != nil || slices.Contains(lasting, request.Rule) || slices.Contains(o.Standing().Grants, request.Rule) {
		return err == nil, err
	}
	return o.Refer(ctx, request, true)
}

// Vet shows a call to the hooks as if it were made in the agent's worktree.
func (o owner) Vet(ctx context.Context, use remote.Use) remote.Objection {
	h := o.host
	workspace, err := h.lock.Workspace(o.spec.Root)
	if err != nil {
		return remote.Objection{Block: err.Error()}
	}
	inJSON := func(path string) string {
		quoted, _ := json.Marshal(path) // a text always encodes
		return strings.Trim(string(quoted), `"`)
	}
	call := gate.Call{Tool: chat.ToolSpec{Name: use.Tool}, Args: use.Args, Dir: o.spec.Dir, Root: o.spec.Root, Paths: workspace.Paths(lock.Locked)}
	if use.Root != "" {
		call.Args = strings.ReplaceAll(use.Args, inJSON(use.Root), inJSON(o.spec.Root))
	}
	if below, inside := guard.Within(use.Root, use.Dir); inside {
		call.Dir = filepath.Join(o.spec.Root, below)
	}
	v := h.beforeCall(ctx, &tool.Env{Agent: o.Standing().ID, Spec: o.spec, Dir: call.Dir, Log: "remote-" + rand.Text()[:10]}, call)
	if v.Input != nil { // what it would put in their place is for this machine
		v.Block = cmp.Or(v.Block, fmt.Sprintf("it would change the arguments of %s, which it cannot do on a worker", use.Tool))
	}
	return remote.Objection{Block: v.Block, Ask: v.Ask}
}
