package backend

import (
	"context"
	"fmt"
	"slices"
)

// A Kernel computes a primitive's results from its operands, each time that it is called.
//
// It is prepared once, on arrays whose types and shapes are final. Small ones on the CPU have their
// memory by then, for good. The other operands get theirs before each call, and the other results
// get theirs from [Env.Store]. A kernel neither changes nor keeps its operands.
type Kernel = func() error

// An Env is where a program runs. It serves one goroutine at a time.
type Env struct {
	// Backend holds the arrays. It may be replaced by another view of itself, so a kernel reads it at each call.
	Backend Backend
	// Host is the CPU, which computes what Backend cannot.
	Host Backend
	// Context ends a run early. It may be nil.
	Context context.Context

	small [4]Small // by Type
}

// Err returns the error of a run whose context has ended.
func (e *Env) Err() error {
	if e.Context == nil || e.Context.Err() == nil {
		return nil
	}
	return fmt.Errorf("backsolve: the run was stopped: %w", e.Context.Err())
}

// Store makes a, which the back end has allocated, the value of a result. A result that is nil is not needed.
func (e *Env) Store(result *Array, a Array) {
	switch {
	case result == nil:
	case result.Host != nil:
		copy(result.Host, a.Host)
	default:
		result.Host, result.Handle = a.Host, a.Handle
		return
	}
	Free(e.Backend, a)
}

// Compute returns the kernel that stores run's result in out.
func (e *Env) Compute(out *Array, run func(b Backend) (Array, error)) Kernel {
	return func() error {
		a, err := run(e.Backend)
		if err == nil {
			e.Store(out, a)
		}
		return err
	}
}

// ComputeAll is Compute for any number of results. Run gets the operands as they are at each call.
func (e *Env) ComputeAll(out, in []*Array, run func(in []Array) ([]Array, error)) Kernel {
	values := make([]Array, len(in))
	return func() error {
		defer clear(values)
		results, err := run(Values(values, in))
		if err != nil {
			return err
		}
		for i, a := range results {
			e.Store(out[i], a)
		}
		clear(results)
		return nil
	}
}

// Placed reports whether all of the arrays have their memory for good, when asked as a kernel is prepared.
func Placed(arrays ...*Array) bool {
	return !slices.ContainsFunc(arrays, func(a *Array) bool { return a.Host == nil && a.Handle == nil })
}

// Values returns the operands as they are now, in buffer. One that is not read is a zero Array.
func Values(buffer []Array, in []*Array) []Array {
	buffer = buffer[:0]
	for _, a := range in {
		if a == nil {
			a = &Array{}
		}
		buffer = append(buffer, *a)
	}
	return buffer
}

// A Discarder is a Handle that its back end does not free.
type Discarder interface{ Discard() }

// Free gives the memory of any kernel's result back.
func Free(b Backend, a Array) {
	if d, ok := a.Handle.(Discarder); ok {
		d.Discard()
	} else if a.Size() > 0 && (a.Type != Int || !b.OnDevice()) && (a.Host != nil || a.Handle != nil) {
		b.Free(a)
	}
}

// A Limited back end knows how much memory it may use, and cannot survive asking for more.
type Limited interface {
	// Room returns an error, which says how much there is, if that many bytes cannot be had.
	Room(bytes float64) error
}

// Room is b's method of that name, if it has one.
func Room(b Backend, bytes float64) error {
	if l, ok := b.(Limited); ok {
		return l.Room(bytes)
	}
	return nil
}
