package host

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/url"

	"github.com/tutti/tutti/internal/guard"
	"github.com/tutti/tutti/internal/guard/gate"
	"github.com/tutti/tutti/internal/prompt"
	"github.com/tutti/tutti/internal/tool"
	"github.com/tutti/tutti/internal/tool/fetch"
)

func (h *Host) webTools() []tool.Tool {
	return []tool.Tool{fetch.Tool(fetch.Options{Permit: h.permitRequest, Search: h.search, Getenv: h.Getenv, Lookup: net.DefaultResolver.LookupNetIP})}
}

type webRequest struct {
	URL     string `json:"url"`
	Private bool   `json:"private,omitempty"`
}

// permitRequest judges each request of a running fetch as if it were a call of
// its own. Nobody can be asked in mid-call, so the model is told how to ask.
func (h *Host) permitRequest(ctx context.Context, env *tool.Env, target *url.URL, private bool) error {
	if !h.permits(env.Spec, prompt.FetchURL) {
		return errors.New("your profile does not let you read pages")
	}
	p := ctx.Value(passKey{}).(pass)
	var first webRequest
	_ = json.Unmarshal([]byte(p.call.Args), &first) // the tool has checked them
	private = private || guard.PrivateHost(target.Hostname())
	args, _ := json.Marshal(webRequest{target.String(), private})
	call := p.call
	call.Args, call.Approved = string(args), false
	if asked, err := guard.ParseURL(first.URL); err == nil && asked.Hostname() == target.Hostname() { // what let the call pass covers its host
		call.Approved = !private || p.Unlocked && guard.Endpoint(asked) == guard.Endpoint(target)
	}
	switch decision, err := h.decide(ctx, p.by, call, p.grants); {
	case err != nil:
		return err
	case decision.Verdict == gate.Ask:
		return fmt.Errorf("not fetched, since %s; to ask for approval, call fetch with %s", decision.Reason, args)
	case decision.Verdict == gate.Deny:
		return errors.New("not fetched, since " + decision.Reason)
	}
	return nil
}

func (h *Host) search(ctx context.Context, env *tool.Env, query string) (tool.Result, error) {
	if !h.permits(env.Spec, prompt.FetchQuery) {
		return tool.Result{}, errors.New("your profile does not let you search the web")
	}
	reserve, paid := h.Guest.paying(ctx, env)
	found, err := h.models.Search(ctx, env.Spec.Model, query, reserve)
	if paid(&found.Usage); err != nil {
		found.Text = err.Error() // as a result, so that what it cost is counted
	}
	return tool.Result{Text: found.Text, Usage: found.Usage, Failed: err != nil}, nil
}
