package ops

import (
	"slices"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/prim"
	"github.com/backsolve/backsolve/internal/shape"
)

// Slice returns x at the positions from start up to but not including end along an axis.
func Slice(x *Expr, axis, start, end int) *Expr {
	axis = formula.Axis(x, axis)
	s := x.Shape()
	if start < 0 || start > end || end > s[axis] {
		Failf("the range [%d, %d) is not within axis %d of length %d, in shape %v", start, end, axis, s[axis], x)
	}
	if end-start == s[axis] {
		return x
	}
	strides := shape.Strides(s, s)
	return prim.Select(s, backend.View{Offset: start * strides[axis], Shape: shape.With(s, axis, end-start), Strides: strides}).Gather(x)
}

// Index returns x at position i along an axis, which the result lacks.
func Index(x *Expr, axis, i int) *Expr {
	axis = formula.Axis(x, axis)
	if i < 0 || i >= x.Dim(axis) {
		Failf("index %d is out of range for axis %d of length %d, in shape %v", i, axis, x.Dim(axis), x)
	}
	return Slice(x, axis, i, i+1).As(slices.Delete(x.Shape(), axis, axis+1)...)
}

// Take returns x at the given positions along an axis. The indices are a vector of [Int].
func Take(x *Expr, axis int, indices *Expr) *Expr {
	axis = formula.Axis(x, axis)
	length := x.Dim(axis)
	if indices.Type() != Int || indices.Rank() != 1 {
		Failf("the indices must be a vector of int; got %v of shape %v", indices.Type(), indices)
	}
	if length == 0 && indices.Size() > 0 {
		Failf("every index is out of range for axis %d of length 0, in shape %v", axis, x)
	}
	return formula.New(&formula.Primitive{
		Name: "Take", Params: axis, Roles: indexed,
		Run: formula.On(func(b backend.Indexer, in []backend.Array) (backend.Array, error) {
			return b.Take(in[0], axis, backend.Slice[int](in[1]))
		}),
		Rule: func(in []*Expr, _, g *Expr) []*Expr { return []*Expr{addAt(g, axis, in[1], length), nil} },
	}, x.Type(), shape.With(x.Shape(), axis, indices.Size()), x, indices)
}

var indexed = []formula.Role{formula.Ordinary, formula.Indices}

// addAt adds up the slices of x that have equal indices. It and Take are each other's adjoints.
func addAt(x *Expr, axis int, indices *Expr, length int) *Expr {
	return formula.New(&formula.Primitive{
		Name: "TakeGrad", Params: axis, Roles: indexed,
		Run: formula.On(func(b backend.Indexer, in []backend.Array) (backend.Array, error) {
			return b.AddAt(in[0], axis, backend.Slice[int](in[1]), length)
		}),
		Rule: func(in []*Expr, _, g *Expr) []*Expr { return []*Expr{Take(g, axis, in[1]), nil} },
	}, x.Type(), shape.With(x.Shape(), axis, length), x, indices)
}

// Permute reorders the axes of x: axis i of the result is axes[i] of x.
func Permute(x *Expr, axes ...int) *Expr {
	order := make([]int, len(axes))
	for i, axis := range axes {
		order[i] = formula.Axis(x, axis)
	}
	if len(order) != x.Rank() || len(slices.Compact(slices.Sorted(slices.Values(order)))) != x.Rank() {
		Failf("need each axis of shape %v once; got %v", x, axes)
	}
	return prim.Permute(x, order...)
}
