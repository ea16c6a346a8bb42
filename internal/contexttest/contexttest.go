// Package contexttest lets tests stop a run at a chosen point, without a clock.
package contexttest

import (
	"context"
	"sync/atomic"
)

// EndAfter returns a context that is cancelled once its Err has been called more than looks times.
// Like any context, it may be shared by goroutines.
func EndAfter(parent context.Context, looks int) context.Context {
	c := &countdown{}
	c.Context, c.cancel = context.WithCancel(parent)
	c.left.Store(int64(looks))
	return c
}

type countdown struct {
	context.Context
	cancel context.CancelFunc
	left   atomic.Int64
}

func (c *countdown) Err() error {
	if c.left.Add(-1) < 0 {
		c.cancel()
	}
	return c.Context.Err()
}
