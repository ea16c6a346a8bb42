package ref

import (
	"slices"

	"github.com/backsolve/backsolve/internal/backend"
)

// Every type, op and triangle, for tests to range over.
var (
	Types     = []backend.Type{backend.Float32, backend.Float64, backend.Complex64, backend.Complex128}
	Ops       = []backend.Op{backend.Plain, backend.Transpose, backend.Conjugate, backend.Adjoint}
	Triangles = []backend.Triangle{backend.Lower, backend.Upper, backend.Lower | backend.Strict, backend.Upper | backend.Strict}
)

// Host returns a copy of a in type t, as back ends take it.
func (a Array) Host(t backend.Type) backend.Array {
	switch t {
	case backend.Float32:
		return backend.FromSlice(convert(a.Data, func(x complex128) float32 { return float32(real(x)) }), a.Shape)
	case backend.Float64:
		return backend.FromSlice(convert(a.Data, func(x complex128) float64 { return real(x) }), a.Shape)
	case backend.Complex64:
		return backend.FromSlice(convert(a.Data, func(x complex128) complex64 { return complex64(x) }), a.Shape)
	case backend.Complex128:
		return backend.FromSlice(slices.Clone(a.Data), a.Shape)
	}
	panic("ref: no arrays of type " + t.String())
}

// FromHost returns a copy of a host array.
func FromHost(a backend.Array) Array {
	watch(a.Host)
	switch a.Type {
	case backend.Float32:
		return Array{a.Shape, convert(backend.Slice[float32](a), func(x float32) complex128 { return complex(float64(x), 0) })}
	case backend.Float64:
		return Array{a.Shape, convert(backend.Slice[float64](a), func(x float64) complex128 { return complex(x, 0) })}
	case backend.Complex64:
		return Array{a.Shape, convert(backend.Slice[complex64](a), func(x complex64) complex128 { return complex128(x) })}
	case backend.Complex128:
		return Array{a.Shape, slices.Clone(backend.Slice[complex128](a))}
	}
	panic("ref: no arrays of type " + a.Type.String())
}

// Rounded returns the array that a becomes in type t.
func (a Array) Rounded(t backend.Type) Array { return a.Apply(rounding(t)) }

func rounding(t backend.Type) func(complex128) complex128 {
	switch t {
	case backend.Float32:
		return func(x complex128) complex128 { return complex(float64(float32(real(x))), 0) }
	case backend.Float64:
		return func(x complex128) complex128 { return complex(real(x), 0) }
	case backend.Complex64:
		return func(x complex128) complex128 { return complex128(complex64(x)) }
	case backend.Complex128:
		return func(x complex128) complex128 { return x }
	}
	panic("ref: no arrays of type " + t.String())
}

func convert[From, To any](in []From, f func(From) To) []To {
	out := make([]To, len(in))
	for i, x := range in {
		out[i] = f(x)
	}
	return out
}
