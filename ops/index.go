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

// Take returns x at the given positions along an axis. The indices are a vector of [Int].
func Take(x *Expr, axis int, indices *Expr) *Expr {
	defer formula.In("ops.Take")
	axis = formula.Axis(x, axis)
	if indices.Type() != Int || indices.Rank() != 1 {
		Failf("the indices must be a vector of int; got %v of shape %v", indices.Type(), indices)
	}
	if x.Dim(axis) == 0 && indices.Size() > 0 {
		Failf("every index is out of range for axis %d of length 0, in shape %v", axis, x)
	}
	return formula.New(take{axis}, formula.Like(x, shape.With(x.Shape(), axis, indices.Size())), x, indices)
}

// A take picks slices. It and an addAt are each other's adjoints.
type take struct{ axis int }

var indexed = []formula.Role{formula.Ordinary, formula.Indices}

func (take) Traits() formula.Traits { return formula.Traits{Name: "Take", Roles: indexed} }

func (t take) Prepare(env *backend.Env, out, in arrays) backend.Kernel {
	return backend.On(env, out, in, func(b backend.Indexer, in []backend.Array) (backend.Array, error) {
		return b.Take(in[0], t.axis, backend.Slice[int](in[1]))
	})
}

func (t take) Rule(in, _, g []*Expr) []*Expr {
	return list(addAt{t.axis, in[0].Dim(t.axis)}.of(g[0], in[1]), nil)
}

// An addAt adds up the slices that have equal indices.
type addAt struct{ axis, length int }

func (a addAt) of(x, indices *Expr) *Expr {
	return formula.New(a, formula.Like(x, shape.With(x.Shape(), a.axis, a.length)), x, indices)
}

func (addAt) Traits() formula.Traits { return formula.Traits{Name: "TakeGrad", Roles: indexed} }

func (a addAt) Prepare(env *backend.Env, out, in arrays) backend.Kernel {
	return backend.On(env, out, in, func(b backend.Indexer, in []backend.Array) (backend.Array, error) {
		return b.AddAt(in[0], a.axis, backend.Slice[int](in[1]), a.length)
	})
}

func (a addAt) Rule(in, _, g []*Expr) []*Expr { return list(Take(g[0], a.axis, in[1]), nil) }

// SumOverSteps returns the sum of the results for each step of a loop, given the operands of all the steps along their first axis.
func (a addAt) SumOverSteps(xs, indices *Expr) *Expr {
	order := make([]int, xs.Rank()-1)
	for i := range order {
		order[i] = i + 1
	}
	xs = Permute(xs, slices.Insert(order, a.axis, 0)...)
	joined := slices.Replace(xs.Shape(), a.axis, a.axis+2, indices.Size())
	return a.of(xs.As(joined...), indices.As(indices.Size()))
}
