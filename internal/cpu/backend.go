// Package cpu is the back end that computes in Go's memory: blocked algorithms and
// their threading, generic over the four element types.
package cpu

import (
	"fmt"

	"github.com/pbnjay/memory"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/cpu/pool"
	"github.com/backsolve/backsolve/internal/shape"
)

// Backend implements backend.Backend on one set of kernels.
type Backend struct {
	set    kernel.Set
	byType [4]typed // by backend.Type
}

// New returns the back end for a set that this CPU can run.
func New(set kernel.Set) *Backend {
	return &Backend{set: set, byType: [...]typed{
		withLanes(set, newBlocked[float32](set, cacheBlocking)),
		withLanes(set, newBlocked[float64](set, cacheBlocking)),
		withLanes(set, newBlocked[complex64](set, cacheBlocking)),
		withLanes(set, newBlocked[complex128](set, cacheBlocking)),
	}}
}

// OnDevice is false.
func (*Backend) OnDevice() bool { return false }

// Upload returns x.
func (*Backend) Upload(x backend.Array) (backend.Array, error) { return x, nil }

// Download returns x.
func (*Backend) Download(x backend.Array) (backend.Array, error) { return x, nil }

// Free recycles an array or factorization that this back end made. It may be called only once.
func (*Backend) Free(x backend.Array) {
	if h, ok := x.Handle.(interface{ Release() }); ok {
		h.Release()
	}
	pool.Put(x.Host)
}

// machineBytes bounds an allocation, because Go's own out-of-memory error is fatal.
var machineBytes = float64(memory.TotalMemory())

// fits refuses an array that is larger than the machine's memory.
func fits(t backend.Type, s []int) error {
	bytes := float64(t.Size()) // a float cannot wrap around
	for _, n := range s {
		bytes *= float64(n)
	}
	if bytes > machineBytes && machineBytes > 0 {
		return fmt.Errorf("a %v array of shape %s needs %.1f GB, and this machine has %.1f GB",
			t, shape.String(s), bytes/1e9, machineBytes/1e9)
	}
	return nil
}

// alloc returns an array of arbitrary content, which keeps s as its shape.
func alloc(t backend.Type, s []int) (backend.Array, error) {
	if err := fits(t, s); err != nil {
		return backend.Array{}, err
	}
	return backend.Array{Type: t, Shape: s, Host: pool.Get[byte](shape.Size(s) * t.Size())}, nil
}
