package ops

import (
	"slices"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/prim"
	"github.com/backsolve/backsolve/internal/shape"
)

// Concat joins xs along an axis. Their other axes must agree.
func Concat(axis int, xs ...*Expr) *Expr {
	first := firstOf(xs)
	axis = formula.Axis(first, axis)
	length := 0
	for i, x := range xs {
		if x.Rank() != first.Rank() || !slices.Equal(shape.With(x.Shape(), axis, first.Dim(axis)), first.Shape()) {
			Failf("the shapes may differ only along axis %d; operand 0 has %v and operand %d has %v", axis, first, i, x)
		}
		length += x.Dim(axis)
	}
	return formula.New(&formula.Primitive{
		Name: "Concat", Params: axis, TakesEmpty: true,
		Bind: func(_ backend.Binder, in []backend.Array, out *backend.Array) func() error {
			return bindConcat(*out, in, axis)
		},
		Run: formula.On(func(b backend.Indexer, in []backend.Array) (backend.Array, error) {
			if slices.ContainsFunc(in, isEmpty) { // Back ends take no empty arrays.
				in = slices.DeleteFunc(slices.Clone(in), isEmpty)
			}
			return b.Concat(in, axis)
		}),
		Rule: func(in []*Expr, _, g *Expr) (parts []*Expr) {
			start := 0
			for _, x := range in {
				parts = append(parts, Slice(g, axis, start, start+x.Dim(axis)))
				start += x.Dim(axis)
			}
			return parts
		},
	}, first.Type(), shape.With(first.Shape(), axis, length), xs...)
}

// bindConcat lists the copies that join small arrays.
func bindConcat(out backend.Array, in []backend.Array, axis int) func() error {
	var from [][]byte
	outer := shape.Size(out.Shape[:axis])
	for i := range outer {
		for _, x := range in {
			from = append(from, x.Host[i*len(x.Host)/outer:][:len(x.Host)/outer])
		}
	}
	return func() error {
		rest := out.Host
		for _, piece := range from {
			rest = rest[copy(rest, piece):]
		}
		return nil
	}
}

func isEmpty(a backend.Array) bool { return a.Size() == 0 }

// Stack joins xs, which have one shape, along a new axis. That axis is numbered as in the result.
func Stack(axis int, xs ...*Expr) *Expr {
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
	for _, x := range xs {
		formula.CheckNumbers(x)
	}
	prim.SameType(xs...)
	return xs[0]
}
