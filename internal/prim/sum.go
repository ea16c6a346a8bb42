package prim

import (
	"slices"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/shape"
)

// Accumulate is Add for cotangents, among which nil is zero.
func Accumulate(x, y *Expr) *Expr {
	switch {
	case x == nil:
		return y
	case y == nil:
		return x
	}
	return Add(x, y)
}

// SumTo sums x over the axes along which an array of shape s would be broadcast to match it.
func SumTo(x *Expr, s []int) *Expr { return reduce(x, x.Shape(), s) }

// MaxTo is [SumTo] for the greatest of real elements.
func MaxTo(x *Expr, s []int) *Expr {
	checkTakes(backend.Maximum, x)
	if x.Size() == shape.Size(s) {
		return x.As(s...)
	}
	f := fusion{Program: backend.Program{Type: x.Type(), Over: x.Shape(), Shape: slices.Clone(s), Greatest: true}}
	f.load(x)
	return f.expr()
}

// BroadcastTo repeats x up to the shape s.
func BroadcastTo(x *Expr, s ...int) *Expr {
	formula.CheckShape(s)
	if common, ok := shape.Broadcast(x.Shape(), s); !ok || !slices.Equal(common, s) {
		formula.Failf("cannot broadcast shape %v to %s", x, shape.String(s))
	}
	return reduce(x, s, s)
}

// Sum adds x up along the given axes, or along all. Negative axes count from the end.
func Sum(x *Expr, axes ...int) *Expr {
	kept, left := Reduced(x, axes)
	return SumTo(x, kept).As(left...)
}

// Reduced returns x's shape with the given axes, or all if none is given, of length 1 and left out.
func Reduced(x *Expr, axes []int) (kept, left []int) {
	summed := slices.Repeat([]bool{len(axes) == 0}, x.Rank())
	for _, axis := range axes {
		if axis < 0 {
			axis += x.Rank()
		}
		if axis < 0 || axis >= x.Rank() || summed[axis] {
			formula.Failf("the axes must be distinct axes of the operand; got %v for shape %v", axes, x)
		}
		summed[axis] = true
	}
	kept, left = x.Shape(), []int{}
	for axis, n := range x.Shape() {
		if summed[axis] {
			kept[axis] = 1
		} else {
			left = append(left, n)
		}
	}
	return kept, left
}

// SquaredDistances returns Σₖ |xᵢₖ − yⱼₖ|² for the rows of x and y. It subtracts first:
// |x|² + |y|² − 2x·y cancels for near points, and is not zero for equal ones.
func SquaredDistances(x, y *Expr) *Expr {
	Batch(x, y)
	xBatch, n, d := shape.Split(x.Shape())
	yBatch, m, features := shape.Split(y.Shape())
	if d != features {
		formula.Failf("the rows must have one length; got shapes %v and %v", x, y)
	}
	// Features go outermost, so that the fused loop runs along rows of the result.
	diff := Sub(MatrixTranspose(x).As(shape.Join(xBatch, d, n, 1)...), MatrixTranspose(y).As(shape.Join(yBatch, d, 1, m)...))
	return Real(Sum(Mul(diff, Conj(diff)), -3))
}
