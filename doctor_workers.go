package tutti

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/tutti/tutti/internal/cluster"
)

// checkWorkers says nothing in a home that has had none.
func (c *checkup) checkWorkers(ctx context.Context, cfg Config) {
	if known, err := cluster.RosterOf(c.store).Workers(); !c.passes("workers", err) || len(known)+len(cfg.Hub.NATS.URLs) == 0 {
		return
	}
	workers, err := c.Workers(ctx)
	var away []string
	slots := 0
	for _, w := range workers {
		if w.Connected {
			slots += w.Slots
		} else {
			away = append(away, w.Name)
		}
	}
	switch {
	case errors.Is(err, ErrNoHub):
		c.note("workers", Fine, "none, since no hub is running")
	case err != nil:
		c.note("workers", Doubtful, err.Error())
	case len(away) > 0:
		c.note("workers", Doubtful, fmt.Sprintf("%d connected; away: %s; run 'tutti worker' there, or revoke their token", len(workers)-len(away), strings.Join(away, ", ")))
	default:
		c.note("workers", Fine, fmt.Sprintf("%d connected; slots: %d", len(workers), slots))
	}
}
