package host

import (
	"context"
	"errors"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/tool"
)

func (h *Host) isolate(spec chat.AgentSpec, _ string) (chat.AgentSpec, error) {
	return spec, errors.ErrUnsupported
}
func (h *Host) Prepare(context.Context, *tool.Env, chat.AgentSpec) error {
	return errors.ErrUnsupported
}
func (h *Host) Land(context.Context, string, chat.AgentSpec, bool) (string, error) {
	return "", errors.ErrUnsupported
}
func (h *Host) Working(bool) {}
