package program

import (
	"sync"

	"github.com/backsolve/backsolve/internal/backend"
)

// A Pool lends instances of a program to many goroutines. The garbage collector takes idle ones.
type Pool struct {
	*Program
	idle sync.Pool
}

// Get returns an instance on b for the caller alone.
func (p *Pool) Get(b backend.Backend) *Instance {
	if x, ok := p.idle.Get().(*Instance); ok && x.backend == b {
		return x
	}
	return p.On(b)
}

// Put takes an instance back, and frees the outputs that were not taken from it.
func (p *Pool) Put(x *Instance) {
	x.Forget()
	for _, s := range x.loose {
		x.free(s)
	}
	p.idle.Put(x)
}
