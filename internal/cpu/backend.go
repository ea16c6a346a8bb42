// Package cpu is the back end that computes in Go's memory: blocked algorithms and
// their threading, generic over the four element types.
package cpu

import (
	"cmp"
	"fmt"
	"math"
	"sync"

	"github.com/KimMachineGun/automemlimit/memlimit"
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

// ceiling bounds an allocation, because running out of memory is fatal to a Go program.
var ceiling = sync.OnceValue(func() memoryCeiling { return lowerCeiling(memory.TotalMemory(), memlimit.FromCgroup) })

type memoryCeiling struct {
	bytes float64
	owner string
}

// lowerCeiling returns the machine's memory, which is 0 if unknown, or a container's limit if that is less.
func lowerCeiling(machine uint64, container memlimit.Provider) memoryCeiling {
	c := memoryCeiling{cmp.Or(float64(machine), math.Inf(1)), "this machine has"}
	if limit, err := container(); err == nil && float64(limit) < c.bytes {
		return memoryCeiling{float64(limit), "this container is limited to"}
	}
	return c
}

// fits refuses an array that is larger than all the memory that the process may use.
func fits(t backend.Type, s []int) error {
	bytes := float64(t.Size()) // a float cannot wrap around
	for _, n := range s {
		bytes *= float64(n)
	}
	if err := CheckMemory(bytes); err != nil {
		return fmt.Errorf("a %v array of shape %s %w", t, shape.String(s), err)
	}
	return nil
}

// CheckMemory refuses more bytes than the process may use. Its error is a predicate that starts with "needs".
func CheckMemory(bytes float64) error {
	if c := ceiling(); bytes > c.bytes {
		return fmt.Errorf("needs %.1f GB, and %s %.1f GB", bytes/1e9, c.owner, c.bytes/1e9)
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

// Room implements backend.Limited.
func (*Backend) Room(bytes float64) error { return CheckMemory(bytes) }
