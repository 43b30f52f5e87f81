package tutti

import (
	"context"
	"errors"

	"github.com/tutti/tutti/internal/cluster"
)

func (w *Worker) work(context.Context, *cluster.Lease) error {
	return errors.New("this worker runs no agents")
}
