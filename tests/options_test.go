package tests

import (
	"math"
	"slices"

	bs "github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/internal/ref"
	"github.com/backsolve/backsolve/internal/shape"
)

// This file says what the options mean, in textbook terms.

type options []bs.Option

func (o options) has(option bs.Option) bool { return slices.Contains(o, option) }

// read returns a with the given values wherever an op with a triangular operand does not read it.
func (o options) read(a array, diagonal, outside complex128) array {
	if o.has(bs.UnitDiagonal) {
		return a.Half(o.has(bs.Upper), outside, diagonal)
	}
	return a.Half(o.has(bs.Upper), outside)
}

// triangle returns the matrix that a stands for as a triangular operand.
func (o options) triangle(a array) array {
	return o.read(a, 1, 0)
}

// hermitian returns the matrix that a stands for as the operand of Cholesky.
func (o options) hermitian(a array) array {
	half := o.triangle(a).Entries(func(i, j int, x complex128) complex128 { return when(i == j, x/2, x) })
	return half.Plus(half.Adjoint())
}

// gram returns the matrix whose Cholesky factor is a.
func (o options) gram(a array) array {
	l := o.triangle(a)
	if o.has(bs.Upper) {
		l = l.Adjoint()
	}
	return l.Times(l.Adjoint())
}

// stack returns a right-hand side or a solution as a stack of matrices.
func (o options) stack(x array, vector bool) array {
	switch r := len(x.Shape); {
	case vector && o.has(bs.Right):
		return x.As(shape.Join(x.Shape[:r-1], 1, x.Shape[r-1])...)
	case vector:
		return x.As(shape.Join(x.Shape, 1)...)
	}
	return x
}

func (o options) isVector(a, b array) bool {
	return o.has(bs.Vector) || !o.has(bs.Matrix) && (len(b.Shape) == 1 || slices.Equal(b.Shape, a.Shape[:len(a.Shape)-1]))
}

// residual is ‖B − op(A)·X‖/(‖A‖·‖X‖), or its mirror under Right.
func (o options) residual(a, b, x array) float64 {
	vector := o.isVector(a, b)
	b, x = o.stack(b, vector), o.stack(x, vector)
	if o.has(bs.Transpose) {
		a = a.Transposed()
	}
	if o.has(bs.Adjoint) {
		a = a.Adjoint()
	}
	if o.has(bs.Right) {
		a, b, x = a.Transposed(), b.Transposed(), x.Transposed()
	}
	if product := a.Times(x); slices.Equal(product.Shape, b.Plus(product).Shape) {
		return ref.Ratio(b.Minus(product), a, x)
	}
	return math.Inf(1)
}

// poisoned puts NaN wherever an op with options o must not look.
func (o options) poisoned(a array) array {
	return o.read(a, ref.NaN, ref.NaN)
}

func (r source) triangular(batch []int, n int, o options) array {
	a := r.Normal(shape.Join(batch, n, n)...).Scaled(0.4 / math.Sqrt(float64(max(n, 1))))
	for row := range shape.Size(batch) * n {
		a.Row(row)[row%n] = r.Unit()
	}
	return o.poisoned(a).Rounded(typeOf(r.dt))
}

func (r source) positiveDefinite(batch []int, n int, o options) array {
	a := r.General(batch, n, n)
	return o.poisoned(o.hermitian(a.Times(a.Adjoint()).Plus(ref.Identity(n)))).Rounded(typeOf(r.dt))
}
