package iterative

import (
	"math"

	"github.com/backsolve/backsolve/internal/matrix"
	"github.com/backsolve/backsolve/internal/shape"
	"github.com/backsolve/backsolve/ops"
)

// systems reads an array as a batch of vectors. A flag is 1 or 0 for each of them.
type systems struct {
	batch    []int
	each     []int // is the shape of one number for each system
	unknowns int
}

func systemsOf(x *ops.Expr, batchAxes int) systems {
	if batchAxes < 0 || batchAxes > x.Rank() {
		ops.Failf("BatchAxes must be from 0 to the rank of the unknowns; got %d and shape %v", batchAxes, x)
	}
	s := systems{x.Shape()[:batchAxes:batchAxes], x.Shape(), shape.Size(x.Shape()[batchAxes:])}
	for axis := batchAxes; axis < x.Rank(); axis++ {
		s.each[axis] = 1
	}
	return s
}

// dot returns the real part of each xᴴ·y.
func (s systems) dot(x, y *ops.Expr) *ops.Expr {
	return ops.SumTo(ops.Real(ops.Mul(ops.Conj(x), y)), s.each)
}

// largest returns the greatest modulus in each system's vector, or 1 in place of 0.
func (s systems) largest(v *ops.Expr) *ops.Expr {
	largest := matrix.MaxTo(ops.Abs(v), s.each)
	return ops.Where(largest, largest, like(largest, 1))
}

// norm returns each ‖v‖.
func (s systems) norm(v *ops.Expr) *ops.Expr {
	return ops.Norm(v.As(shape.Size(s.batch), s.unknowns), 1).As(s.each...)
}

// times multiplies each system's vector by its real number.
func times(c, v *ops.Expr) *ops.Expr { return ops.Mul(matrix.Convert(c, v.Type()), v) }

// over divides instead.
func over(v, c *ops.Expr) *ops.Expr { return ops.Div(v, matrix.Convert(c, v.Type())) }

func timesI(v *ops.Expr) *ops.Expr { return ops.Mul(ops.Sqrt(like(v, -1)), v) }

func like(x *ops.Expr, value float64) *ops.Expr { return ops.Constant(x.Type(), value) }

func not(flag *ops.Expr) *ops.Expr { return ops.Sub(like(flag, 1), flag) }

func all(flag *ops.Expr, more ...*ops.Expr) *ops.Expr {
	for _, other := range more {
		flag = ops.Mul(flag, other)
	}
	return flag
}

// finite flags the sizes that are neither Inf nor NaN.
func finite(size *ops.Expr) *ops.Expr { return ops.Less(size, like(size, math.Inf(1))) }

// anyOf returns the condition that a flag, which is one of a loop's carries, is set for some system.
func anyOf(flag int) func([]*ops.Expr) *ops.Expr {
	return func(carry []*ops.Expr) *ops.Expr { return ops.Sum(carry[flag]) }
}

// limits checks an iteration's settings. It returns as many of the iterations as type t can count.
func limits(t ops.Type, tolerance float64, iterations int) int {
	if !(tolerance >= 0 && tolerance < 1) || iterations < 0 {
		ops.Failf("need 0 ≤ Tolerance < 1 and MaxIterations ≥ 0; got %v and %d", tolerance, iterations)
	}
	return int(min(float64(iterations), 2/t.Epsilon()))
}
