package api

import (
	"context"

	"github.com/tutti/tutti"
)

func workerOperations() []*operation {
	return []*operation{
		define("workers.list", "GET /api/workers", "Runtime.Workers", "List the workers by name, those that are away too",
			func(ctx context.Context, s *service, _ nothing) (list[tutti.WorkerInfo], error) {
				return listed(s.runtime.Workers(ctx))
			}),
	}
}

// Workers lists the hub's workers.
func (c *Client) Workers(ctx context.Context) ([]tutti.WorkerInfo, error) {
	var out list[tutti.WorkerInfo]
	err := c.call(ctx, operationNamed("workers.list"), nothing{}, &out)
	return out.Items, err
}
