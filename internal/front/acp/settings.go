package acp

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/tutti/tutti"
)

const configuredEffort = "default"

func (t *thread) modes() *sdk.SessionModeState {
	state := &sdk.SessionModeState{CurrentModeId: sdk.SessionModeId(t.session.Overview().Bounds.Mode)}
	for _, mode := range tutti.Modes {
		state.AvailableModes = append(state.AvailableModes, sdk.SessionMode{Id: sdk.SessionModeId(mode), Name: mode})
	}
	return state
}

func (t *thread) options() []sdk.SessionConfigOption {
	overview := t.session.Overview()
	var models []string
	for _, m := range t.runtime.Models() {
		models = append(models, m.Ref)
	}
	return []sdk.SessionConfigOption{
		option("Mode", sdk.SessionConfigOptionCategoryMode, overview.Bounds.Mode, tutti.Modes),
		option("Model", sdk.SessionConfigOptionCategoryModel, overview.Lead.Spec.Model, models),
		option("Effort", sdk.SessionConfigOptionCategoryThoughtLevel, cmp.Or(overview.Lead.Spec.Effort, configuredEffort), append([]string{configuredEffort}, tutti.Efforts...)),
	}
}

func option(name string, category sdk.SessionConfigOptionCategory, current string, values []string) sdk.SessionConfigOption {
	if !slices.Contains(values, current) {
		values = append([]string{current}, values...)
	}
	var choices sdk.SessionConfigSelectOptionsUngrouped
	for _, value := range values {
		choices = append(choices, sdk.SessionConfigSelectOption{Name: value, Value: sdk.SessionConfigValueId(value)})
	}
	return sdk.SessionConfigOption{Select: &sdk.SessionConfigOptionSelect{
		Id: sdk.SessionConfigId(strings.ToLower(name)), Name: name, Category: &category,
		CurrentValue: sdk.SessionConfigValueId(current), Options: sdk.SessionConfigSelectOptions{Ungrouped: &choices},
	}}
}

func (a *agent) SetSessionMode(_ context.Context, req sdk.SetSessionModeRequest) (sdk.SetSessionModeResponse, error) {
	t, err := a.thread(req.SessionId)
	if err == nil {
		err = t.session.SetMode(string(req.ModeId))
	}
	return sdk.SetSessionModeResponse{}, refusal(err)
}

func (a *agent) SetSessionConfigOption(_ context.Context, req sdk.SetSessionConfigOptionRequest) (response sdk.SetSessionConfigOptionResponse, _ error) {
	unknown, set := tutti.Usagef("the options are mode, model and effort, and each takes a value"), req.ValueId
	if set == nil {
		return response, refusal(unknown)
	}
	t, err := a.thread(set.SessionId)
	if err != nil {
		return response, refusal(err)
	}
	switch value := string(set.Value); set.ConfigId {
	case "mode":
		err = t.session.SetMode(value)
	case "model":
		err = t.session.SetModel(value)
	case "effort":
		err = t.session.SetEffort(strings.TrimPrefix(value, configuredEffort))
	default:
		err = unknown
	}
	return sdk.SetSessionConfigOptionResponse{ConfigOptions: t.options()}, refusal(err)
}

// withServers adds the editor's MCP servers, which the person set up there.
func withServers(servers []sdk.McpServer) func(*tutti.Config) {
	const source = "the editor"
	added := map[string]tutti.MCPServerConfig{}
	remote := func(name, transport, url string, headers []sdk.HttpHeader) {
		added[name] = tutti.MCPServerConfig{Transport: transport, URL: url, Headers: map[string]string{}, Source: source}
		for _, header := range headers {
			added[name].Headers[header.Name] = header.Value
		}
	}
	for _, server := range servers {
		switch s := server.Stdio; {
		case server.Http != nil:
			remote(server.Http.Name, "http", server.Http.Url, server.Http.Headers)
		case server.Sse != nil:
			remote(server.Sse.Name, "sse", server.Sse.Url, server.Sse.Headers)
		case s != nil:
			added[s.Name] = tutti.MCPServerConfig{Transport: "stdio", Command: s.Command, Args: s.Args, Env: map[string]string{}, Source: source}
			for _, variable := range s.Env {
				added[s.Name].Env[variable.Name] = variable.Value
			}
		}
	}
	return func(c *tutti.Config) {
		maps.Copy(added, c.MCP)
		c.MCP = added
	}
}
