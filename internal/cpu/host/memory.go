// Package host has what the CPU's routines share about arrays in Go memory: allocating them within
// what the machine has, and finding the members of a batch.
package host

import (
	"cmp"
	"fmt"
	"math"
	"sync"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/pbnjay/memory"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/pool"
	"github.com/backsolve/backsolve/internal/shape"
)

// LineBytes is the size of a cache line.
const LineBytes = 64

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

// Fits refuses an array that is larger than all the memory that the process may use.
func Fits(t backend.Type, s []int) error {
	bytes := float64(t.Size()) // a float cannot wrap around
	for _, n := range s {
		bytes *= float64(n)
	}
	if err := CheckMemory(bytes); err != nil {
		return fmt.Errorf("a %v array of shape %s %w", t, shape.String(s), err)
	}
	return nil
}

// CheckMemory refuses more bytes than the process may use. Its error starts with "needs", so that the caller can put a subject before it.
func CheckMemory(bytes float64) error {
	if c := ceiling(); bytes > c.bytes {
		return MemoryError(fmt.Sprintf("needs %.1f GB, and %s %.1f GB", bytes/1e9, c.owner, c.bytes/1e9))
	}
	return nil
}

// A MemoryError is a refusal by CheckMemory.
type MemoryError string

func (e MemoryError) Error() string { return string(e) }

// Alloc returns an array of arbitrary content, which keeps s as its shape.
func Alloc(t backend.Type, s []int) (backend.Array, error) {
	if err := Fits(t, s); err != nil {
		return backend.Array{}, err
	}
	return backend.Array{Type: t, Shape: s, Host: pool.Get[byte](shape.Size(s) * t.Size())}, nil
}

// Checked returns x, or under check the first bad pivot if there was one.
func Checked(x backend.Array, bad *backend.FirstFailure, check bool) (backend.Array, error) {
	if err := bad.Err(check); err != nil {
		pool.Put(x.Host)
		return backend.Array{}, err
	}
	return x, nil
}

// AllocAll returns arrays of the given shapes.
func AllocAll(t backend.Type, shapes ...[]int) (arrays []backend.Array, err error) {
	arrays = make([]backend.Array, len(shapes))
	for i := 0; i < len(shapes) && err == nil; i++ {
		arrays[i], err = Alloc(t, shapes[i])
	}
	return arrays, err
}

// Compute returns a new array that fill has written.
func Compute(t backend.Type, s []int, fill func(backend.Array) error) (backend.Array, error) {
	out, err := Alloc(t, s)
	if err != nil {
		return out, err
	}
	if err := fill(out); err != nil {
		pool.Put(out.Host)
		return backend.Array{}, err
	}
	return out, nil
}

// Free recycles an array or a factorization. It may be called only once.
func Free(x backend.Array) {
	if h, ok := x.Handle.(interface{ Release() }); ok {
		h.Release()
	}
	pool.Put(x.Host)
}
