//go:build !linux

package main

import (
	"context"
	"errors"
)

func runBench(context.Context, []string) error {
	return errors.New("bench needs Linux: it reads memory and CPU use from /proc")
}
