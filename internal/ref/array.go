// Package ref is the tests' reference: textbook arithmetic on arrays, seeded random matrices,
// and LAPACK's measure of error. It shares no arithmetic with the code that it checks.
package ref

import (
	"bytes"
	"cmp"
	"math"
	"math/cmplx"
	"slices"

	"github.com/backsolve/backsolve/internal/backend"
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

// Tabulate returns the array with f(index) at each index. f may change the index, but not keep it.
func Tabulate(s []int, f func(index []int) complex128) Array {
	a, index, lent := Zeros(s...), make([]int, len(s)), make([]int, len(s))
	for i := range a.Data {
		copy(lent, index)
		a.Data[i] = f(lent)
		advance(index, s)
	}
	return a
}

// advance moves to the next index of shape s, in row-major order.
func advance(index, s []int) {
	for axis := len(s) - 1; axis >= 0; axis-- {
		if index[axis]++; index[axis] < s[axis] {
			return
		}
		index[axis] = 0
	}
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
	c, b := spread(a, b)
	for i, y := range b.Data {
		c.Data[i] = f(c.Data[i], y)
	}
	return c
}

// spread broadcasts two arrays to one shape. The first result has memory of its own.
func spread(a, b Array) (Array, Array) {
	if slices.Equal(a.Shape, b.Shape) {
		return Array{a.Shape, slices.Clone(a.Data)}, b
	}
	s, ok := shape.Broadcast(a.Shape, b.Shape)
	if !ok {
		panic("ref: shapes " + shape.String(a.Shape) + " and " + shape.String(b.Shape) + " do not broadcast")
	}
	return a.broadcast(s), b.broadcast(s)
}

func (a Array) broadcast(s []int) Array {
	if slices.Equal(a.Shape, s[len(s)-len(a.Shape):]) {
		return Array{s, slices.Repeat(a.Data, shape.Size(s[:len(s)-len(a.Shape)]))}
	}
	return Tabulate(s, func(i []int) complex128 { return a.At(i...) })
}

// Plus returns a + b.
func (a Array) Plus(b Array) Array {
	c, b := spread(a, b)
	for i, y := range b.Data {
		c.Data[i] += y
	}
	return c
}

// Minus returns a − b.
func (a Array) Minus(b Array) Array {
	c, b := spread(a, b)
	for i, y := range b.Data {
		c.Data[i] -= y
	}
	return c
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
		m = max(m, modulus(x))
	}
	return m
}

// modulus is cmplx.Abs, without the square root for a real number.
func modulus(x complex128) float64 {
	if imag(x) == 0 {
		return math.Abs(real(x))
	}
	return cmplx.Abs(x)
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
		return x == y || cmplx.IsNaN(x) && cmplx.IsNaN(y) || cmp.Compare(real(x), real(y)) == 0 && cmp.Compare(imag(x), imag(y)) == 0
	})
}

// SameBits is stricter than Identical: it tells shapes apart, and zeros and NaNs of either sign.
func (a Array) SameBits(b Array) bool {
	return slices.Equal(a.Shape, b.Shape) && bytes.Equal(backend.FromSlice(a.Data, a.Shape).Host, backend.FromSlice(b.Data, b.Shape).Host)
}
