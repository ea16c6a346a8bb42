package ops

import (
	"errors"
	"fmt"
	"slices"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/shape"
)

// Take returns x at the given positions along an axis, which the axes of the indices replace. The indices have type [Int].
func Take(x *Expr, axis int, indices *Expr) *Expr {
	defer formula.In("ops.Take")
	axis = formula.Axis(x, axis)
	checkIndices(indices, axis, x.Shape())
	s := slices.Replace(x.Shape(), axis, axis+1, indices.Shape()...)
	formula.CheckShape(s)
	return take{axis, "Take"}.of(x, indices.As(indices.Size())).As(s...)
}

// SegmentSum adds slice i of x, along an axis, into place indices[i] of n. It is the adjoint of [Take].
// Indices of another rank than 1 stand for as many axes of x, which become one; that axis is numbered as in the result.
func SegmentSum(x *Expr, axis int, indices *Expr, n int) *Expr {
	defer formula.In("ops.SegmentSum")
	s, first := x.Shape(), axis
	if axis < 0 {
		first += x.Rank() - indices.Rank() + 1
	}
	end := first + indices.Rank()
	if first < 0 || first > len(s)-indices.Rank() || !slices.Equal(s[first:end], indices.Shape()) {
		Failf("indices of shape %v must match shape %v from axis %d", indices, x, axis)
	}
	s = slices.Replace(s, first, end, indices.Size())
	checkIndices(indices, first, shape.With(s, first, n))
	return addAt{take{first, "SegmentSum"}, n}.of(x.As(s...), indices.As(indices.Size()))
}

// checkIndices refuses indices that cannot be positions along an axis of the shape s.
func checkIndices(indices *Expr, axis int, s []int) {
	if indices.Type() != Int {
		Failf("the indices must be integers; got %v of shape %v", indices.Type(), indices)
	}
	if s[axis] == 0 && indices.Size() > 0 {
		Failf("every index is out of range for axis %d of length 0, in shape %s", axis, shape.String(s))
	}
}

// A take picks slices by a vector of indices. It and an addAt are each other's adjoints.
type take struct {
	axis int
	call string // is the op that was given the indices
}

func (t take) of(x, indices *Expr) *Expr {
	return formula.New(t, formula.Like(x, shape.With(x.Shape(), t.axis, indices.Size())), x, indices)
}

var indexed = []formula.Role{formula.Ordinary, formula.Indices}

func (take) Traits() formula.Traits { return formula.Traits{Name: "Take", Roles: indexed, Moves: true} }

func (t take) Prepare(env *backend.Env, out, in arrays) backend.Kernel {
	return backend.On(env, out, in, func(b backend.Indexer, in []backend.Array) (backend.Array, error) {
		return t.named(b.Take(in[0], t.axis, backend.Slice[int](in[1])))
	})
}

// named puts the call's name on the error for an index.
func (t take) named(a backend.Array, err error) (backend.Array, error) {
	if _, ok := errors.AsType[*backend.IndexError](err); ok {
		err = fmt.Errorf("backsolve: %s: %w", t.call, err)
	}
	return a, err
}

func (t take) Rule(in, _, g []*Expr) []*Expr {
	return list(addAt{t, in[0].Dim(t.axis)}.of(g[0], in[1]), nil)
}

// An addAt adds up the slices that have equal indices.
type addAt struct {
	adjoint take
	length  int
}

func (a addAt) of(x, indices *Expr) *Expr {
	return formula.New(a, formula.Like(x, shape.With(x.Shape(), a.adjoint.axis, a.length)), x, indices)
}

func (addAt) Traits() formula.Traits { return formula.Traits{Name: "SegmentSum", Roles: indexed} }

func (a addAt) Prepare(env *backend.Env, out, in arrays) backend.Kernel {
	return backend.On(env, out, in, func(b backend.Indexer, in []backend.Array) (backend.Array, error) {
		return a.adjoint.named(b.AddAt(in[0], a.adjoint.axis, backend.Slice[int](in[1]), a.length))
	})
}

func (a addAt) Rule(in, _, g []*Expr) []*Expr { return list(a.adjoint.of(g[0], in[1]), nil) }

// SumOverSteps returns the sum of the results for each step of a loop, given the operands of all the steps along their first axis.
func (a addAt) SumOverSteps(xs, indices *Expr) *Expr {
	axis, order := a.adjoint.axis, make([]int, xs.Rank()-1)
	for i := range order {
		order[i] = i + 1
	}
	xs = Permute(xs, slices.Insert(order, axis, 0)...)
	joined := slices.Replace(xs.Shape(), axis, axis+2, indices.Size())
	return a.of(xs.As(joined...), indices.As(indices.Size()))
}
