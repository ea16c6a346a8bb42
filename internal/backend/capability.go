package backend

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
)

// A FallbackCounter is a device that counts the kernels which ran on the CPU in its place.
type FallbackCounter interface {
	CountFallback()
}

// On returns the kernel that stores run's result in out[0]. Run needs a capability: an optional
// interface C of back ends. Where a back end lacks it, or answers errors.ErrUnsupported, the
// operands are copied to the CPU and the result back, and the back end counts a fallback.
func On[C any](e *Env, out, in []*Array, run func(c C, in []Array) (Array, error)) Kernel {
	var results [1]Array
	return OnAll(e, out, in, func(c C, in []Array) (_ []Array, err error) {
		results[0], err = run(c, in)
		return results[:], err
	})
}

// OnAll is [On] for any number of results. Run may leave out the last ones if they are not needed.
func OnAll[C any](e *Env, out, in []*Array, run func(c C, in []Array) ([]Array, error)) Kernel {
	return e.ComputeAll(out, in, func(in []Array) ([]Array, error) { return Call(e, in, run) })
}

// Call calls run as the kernel of [OnAll] does, and returns its results in the back end's memory.
func Call[C any](e *Env, in []Array, run func(c C, in []Array) ([]Array, error)) (out []Array, err error) {
	if c, ok := e.Backend.(C); ok && !slices.ContainsFunc(in, isOnHost) {
		if out, err = run(c, in); !errors.Is(err, errors.ErrUnsupported) {
			return out, err
		}
	}
	c, ok := e.Host.(C)
	if !ok {
		return nil, fmt.Errorf("backsolve: no back end is a %v", reflect.TypeFor[C]())
	}
	return e.OnHost(in, func(in []Array) ([]Array, error) { return run(c, in) })
}

// OnHost calls run on operands in Go memory, and moves the numbers that it has the CPU make to the back end.
func (e *Env) OnHost(in []Array, run func(in []Array) ([]Array, error)) (out []Array, err error) {
	if !e.Backend.OnDevice() {
		return run(in)
	}
	if counter, ok := e.Backend.(FallbackCounter); ok {
		counter.CountFallback()
	}
	in = slices.Clone(in)
	for i, a := range in {
		if h, ok := a.Handle.(onHost); ok {
			in[i].Handle = h.Handle
		} else if a.Handle != nil {
			if in[i], err = e.Backend.Download(a); err != nil {
				return nil, err
			}
		}
	}
	out, err = run(in)
	for i := 0; i < len(out) && err == nil; i++ {
		if a := out[i]; a.Handle != nil {
			out[i] = Array{Type: a.Type, Shape: a.Shape, Handle: onHost{a, e.Host}}
		} else if len(a.Host) > 0 && a.Type != Int {
			out[i], err = e.Backend.Upload(a)
		}
	}
	return out, err
}

// onHost is a factorization that the CPU made for a device, and that stays with the CPU.
type onHost struct {
	Array
	host Backend
}

func (h onHost) Bytes() int { return h.Handle.Bytes() }
func (h onHost) Discard()   { h.host.Free(h.Array) }

func isOnHost(a Array) bool {
	_, ok := a.Handle.(onHost)
	return ok
}
