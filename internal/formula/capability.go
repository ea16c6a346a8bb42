package formula

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
)

// Host is the CPU with its best kernels. It has every capability.
var Host backend.Backend = cpu.New(kernel.Sets()[0])

// On makes a primitive's Run from a function that needs a capability: an optional interface C
// of back ends. Where a back end lacks it, or answers errors.ErrUnsupported, the operands
// are copied to the CPU and the results back, and the back end is told so that it can count.
func On[C any, R backend.Array | []backend.Array](run func(c C, in []backend.Array) (R, error)) func(backend.Backend, []backend.Array) (R, error) {
	return func(b backend.Backend, in []backend.Array) (out R, err error) {
		if c, ok := b.(C); ok && !slices.ContainsFunc(in, isOnHost) {
			if out, err = run(c, in); !errors.Is(err, errors.ErrUnsupported) {
				return out, err
			}
		}
		c, ok := Host.(C)
		if !ok {
			return out, fmt.Errorf("backsolve: no back end is a %v", reflect.TypeFor[C]())
		}
		if in, err = ToHost(b, in); err != nil {
			return out, err
		}
		if out, err = run(c, in); err != nil {
			return out, err
		}
		switch results := any(&out).(type) {
		case *backend.Array:
			*results, err = FromHost(b, *results)
		case *[]backend.Array:
			for i := 0; i < len(*results) && err == nil; i++ {
				(*results)[i], err = FromHost(b, (*results)[i])
			}
		}
		return out, err
	}
}

// onHost is a factorization that the CPU made for a device, and that stays with the CPU.
type onHost struct{ backend.Array }

func (h onHost) Bytes() int { return h.Handle.Bytes() }

func isOnHost(a backend.Array) bool {
	_, ok := a.Handle.(onHost)
	return ok
}

// ToHost returns a primitive's operands in Go memory, and counts a fallback if b is a device.
func ToHost(b backend.Backend, in []backend.Array) (_ []backend.Array, err error) {
	if !b.OnDevice() {
		return in, nil
	}
	if counter, ok := b.(backend.FallbackCounter); ok {
		counter.CountFallback()
	}
	in = slices.Clone(in)
	for i, a := range in {
		if h, ok := a.Handle.(onHost); ok {
			in[i].Handle = h.Handle
		} else if a.Handle != nil {
			if in[i], err = b.Download(a); err != nil {
				return nil, err
			}
		}
	}
	return in, nil
}

// FromHost moves a result of the CPU into b's memory.
func FromHost(b backend.Backend, a backend.Array) (backend.Array, error) {
	switch {
	case !b.OnDevice() || a.Size() == 0:
		return a, nil
	case a.Handle != nil:
		return backend.Array{Type: a.Type, Shape: a.Shape, Handle: onHost{a}}, nil
	}
	return b.Upload(a)
}
