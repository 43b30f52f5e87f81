package api

import (
	"context"
	"errors"

	"github.com/tutti/tutti"
)

func workerOperations() []*operation {
	return []*operation{
		define("workers.list", "GET /api/workers", "Runtime.Workers", "List the workers by name, those that are away too",
			func(ctx context.Context, s *service, _ nothing) (list[tutti.WorkerInfo], error) {
				workers, err := s.runtime.Workers(ctx)
				if errors.Is(err, tutti.ErrNoHub) {
					return listOf(workers, err.Error()), nil
				}
				return listed(workers, err)
			}),
	}
}

// Workers lists the hub's workers.
func (c *Client) Workers(ctx context.Context) ([]tutti.WorkerInfo, error) {
	var out list[tutti.WorkerInfo]
	err := c.call(ctx, operationNamed("workers.list"), nothing{}, &out)
	return out.Items, err
}
