// Package ref is the tests' reference: textbook arithmetic on arrays, seeded random matrices,
// and LAPACK's measure of error. It shares no arithmetic with the code that it checks.
package ref

import (
	"cmp"
	"math"
	"math/cmplx"
	"slices"

	"github.com/backsolve/backsolve/internal/shape"
)

// NaN is not a number in either part.
var NaN = complex(math.NaN(), math.NaN())

// An Array is a row-major array of any of the four types, held in the widest.
type Array struct {
	Shape []int
	Data  []complex128
}

// Zeros returns an array of shape s.
func Zeros(s ...int) Array { return Array{s, make([]complex128, shape.Size(s))} }

// Of returns the array of shape s that holds data.
func Of(s []int, data ...complex128) Array { return Array{s, data} }

// Tabulate returns the array with f(index) at each index.
func Tabulate(s []int, f func(index []int) complex128) Array {
	a := Zeros(s...)
	for i := range a.Data {
		a.Data[i] = f(shape.Unravel(i, s))
	}
	return a
}

// At returns an element, broadcasting a to the index.
func (a Array) At(index ...int) complex128 { return a.Data[offset(a.Shape, index)] }

func offset(s, index []int) (position int) {
	for i, n := range s {
		position = position*n + index[len(index)-len(s)+i]%n
	}
	return position
}

// As returns the same memory in another shape.
func (a Array) As(s ...int) Array { return Array{s, a.Data} }

// Apply returns f of each element.
func (a Array) Apply(f func(complex128) complex128) Array {
	return Array{a.Shape, convert(a.Data, f)}
}

// Zip returns f of each pair of elements, with broadcasting.
func Zip(a, b Array, f func(x, y complex128) complex128) Array {
	if slices.Equal(a.Shape, b.Shape) {
		c := Zeros(a.Shape...)
		for i := range c.Data {
			c.Data[i] = f(a.Data[i], b.Data[i])
		}
		return c
	}
	s, ok := shape.Broadcast(a.Shape, b.Shape)
	if !ok {
		panic("ref: shapes " + shape.String(a.Shape) + " and " + shape.String(b.Shape) + " do not broadcast")
	}
	return Tabulate(s, func(i []int) complex128 { return f(a.At(i...), b.At(i...)) })
}

// Plus returns a + b.
func (a Array) Plus(b Array) Array {
	return Zip(a, b, func(x, y complex128) complex128 { return x + y })
}

// Minus returns a − b.
func (a Array) Minus(b Array) Array {
	return Zip(a, b, func(x, y complex128) complex128 { return x - y })
}

// Scaled returns c·a. It scales each part by itself, so that an infinite part leaves the other alone.
func (a Array) Scaled(c float64) Array {
	return a.Apply(func(x complex128) complex128 { return complex(real(x)*c, imag(x)*c) })
}

// Turned returns c·a for a complex c.
func (a Array) Turned(c complex128) Array {
	return a.Apply(func(x complex128) complex128 { return c * x })
}

// Sum adds along an axis, by Kahan's compensated summation.
func (a Array) Sum(axis int) Array {
	inner := shape.Size(a.Shape[axis+1:])
	b := Zeros(slices.Delete(slices.Clone(a.Shape), axis, axis+1)...)
	lost := make([]complex128, len(b.Data))
	for p, x := range a.Data {
		i := p/(inner*a.Shape[axis])*inner + p%inner
		x -= lost[i]
		next := b.Data[i] + x
		lost[i], b.Data[i] = next-b.Data[i]-x, next
	}
	return b
}

// Largest is the greatest magnitude, or NaN if there is one.
func (a Array) Largest() (m float64) {
	for _, x := range a.Data {
		m = max(m, cmplx.Abs(x))
	}
	return m
}

// Dot is Σ Re(conj(a)·b).
func (a Array) Dot(b Array) (sum float64) {
	for i, x := range a.Data {
		sum += real(cmplx.Conj(x) * b.Data[i])
	}
	return sum
}

// Identical allows no error, but takes any two NaNs as equal.
func (a Array) Identical(b Array) bool {
	return slices.EqualFunc(a.Data, b.Data, func(x, y complex128) bool {
		return cmp.Compare(real(x), real(y)) == 0 && cmp.Compare(imag(x), imag(y)) == 0 || cmplx.IsNaN(x) && cmplx.IsNaN(y)
	})
}
