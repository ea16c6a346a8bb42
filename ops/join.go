package ops

import (
	"slices"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/shape"
)

// Concat joins xs along an axis. Their other axes must agree.
func Concat(axis int, xs ...*Expr) *Expr {
	defer formula.In("ops.Concat")
	first := firstOf(xs)
	axis = formula.Axis(first, axis)
	length := 0
	for i, x := range xs {
		if x.Rank() != first.Rank() || !slices.Equal(shape.With(x.Shape(), axis, first.Dim(axis)), first.Shape()) {
			Failf("the shapes may differ only along axis %d; operand 0 has %v and operand %d has %v", axis, first, i, x)
		}
		length += x.Dim(axis)
	}
	return formula.New(concatenation{axis}, formula.Like(first, shape.With(first.Shape(), axis, length)), xs...)
}

// A concatenation's adjoint cuts its cotangent apart.
type concatenation struct{ axis int }

func (concatenation) Traits() formula.Traits {
	return formula.Traits{Name: "Concat", TakesEmpty: true, Moves: true}
}

func (c concatenation) Prepare(env *backend.Env, out, in arrays) backend.Kernel {
	in = slices.DeleteFunc(slices.Clone(in), func(a *backend.Array) bool { return a.Size() == 0 }) // Back ends take no empty arrays.
	if !backend.Placed(out...) || !backend.Placed(in...) {
		return backend.On(env, out, in, func(b backend.Indexer, in []backend.Array) (backend.Array, error) { return b.Concat(in, c.axis) })
	}
	var pieces [][]byte
	whole, outer := out[0].Host, shape.Size(out[0].Shape[:c.axis])
	for i := range outer {
		for _, x := range in {
			pieces = append(pieces, x.Host[i*len(x.Host)/outer:][:len(x.Host)/outer])
		}
	}
	return func() error {
		rest := whole
		for _, piece := range pieces {
			rest = rest[copy(rest, piece):]
		}
		return nil
	}
}

func (c concatenation) Routine(formula.Spec) backend.Routine { return backend.Joining{Axis: c.axis} }

func (c concatenation) Rule(in, _, g []*Expr) (parts []*Expr) {
	start := 0
	for _, x := range in {
		parts = append(parts, Slice(g[0], c.axis, start, start+x.Dim(c.axis)))
		start += x.Dim(c.axis)
	}
	return parts
}

// Stack joins xs, which have one shape, along a new axis. That axis is numbered as in the result.
func Stack(axis int, xs ...*Expr) *Expr {
	defer formula.In("ops.Stack")
	first := firstOf(xs)
	rank := first.Rank() + 1
	if axis < -rank || axis >= rank {
		Failf("the result has %d axes, and so no axis %d", rank, axis)
	}
	s, widened := slices.Insert(first.Shape(), (axis+rank)%rank, 1), make([]*Expr, len(xs))
	for i, x := range xs {
		if !slices.Equal(x.Shape(), first.Shape()) {
			Failf("the operands must have one shape; operand 0 has %v and operand %d has %v", first, i, x)
		}
		widened[i] = x.As(s...)
	}
	return Concat(axis, widened...)
}

func firstOf(xs []*Expr) *Expr {
	if len(xs) == 0 {
		Failf("need at least one operand")
	}
	formula.SameType(xs...)
	return xs[0]
}
