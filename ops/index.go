package ops

import (
	"slices"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/shape"
)

// Slice returns x at the positions from start up to but not including end along an axis.
func Slice(x *Expr, axis, start, end int) *Expr {
	defer formula.In("ops.Slice")
	axis = formula.Axis(x, axis)
	s := x.Shape()
	if start < 0 || start > end || end > s[axis] {
		Failf("the range [%d, %d) is not within axis %d of length %d, in shape %v", start, end, axis, s[axis], x)
	}
	if end-start == s[axis] {
		return x
	}
	strides := shape.Strides(s, s)
	return gathered(x, backend.View{Offset: start * strides[axis], Shape: shape.With(s, axis, end-start), Strides: strides})
}

// Index returns x at position i along an axis, which the result lacks.
func Index(x *Expr, axis, i int) *Expr {
	defer formula.In("ops.Index")
	axis = formula.Axis(x, axis)
	if i < 0 || i >= x.Dim(axis) {
		Failf("index %d is out of range for axis %d of length %d, in shape %v", i, axis, x.Dim(axis), x)
	}
	return Slice(x, axis, i, i+1).As(slices.Delete(x.Shape(), axis, axis+1)...)
}
