package spectral

import (
	"errors"
	"slices"
	"sync"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/program"
	"github.com/backsolve/backsolve/internal/reverse"
	"github.com/backsolve/backsolve/ops"
)

// cotangents is backend.SpectralCotangents on formulas. Nil is absent.
type cotangents struct{ values, diagonal, u, vh, du, dvh *ops.Expr }

func (c cotangents) list() []*ops.Expr {
	return []*ops.Expr{c.values, c.diagonal, c.u, c.vh, c.du, c.dvh}
}

// spread puts xs, in order, where like has an operand.
func spread[T any](xs []T, like []bool) (all [6]T) {
	for i, present := range like {
		if present {
			all[i], xs = xs[0], xs[1:]
		}
	}
	return all
}

// withShortcut returns rule(c). Each step of a rule is a pass over memory, which for a batch of small
// matrices costs more than the decomposition did. So a back end may take the rule whole. Where it does
// not, the formula runs after all, and the formula is also what higher derivatives are taken of.
func withShortcut(name string, c cotangents, rule func(cotangents) *ops.Expr, whole func(backend.SpectralGrads, backend.SpectralCotangents) (backend.Array, error)) *ops.Expr {
	if n := c.u.Dim(-1); c.u.Size() <= n*n || c.u.Dim(-2) != n || c.vh != nil && c.vh.Dim(-1) != n {
		return rule(c)
	}
	var present []bool
	var inputs []*ops.Expr
	for _, x := range c.list() {
		if present = append(present, x != nil); x != nil {
			inputs = append(inputs, formula.Input(x.Type(), x.Shape()))
		}
	}
	on := func(in []*ops.Expr) []*ops.Expr {
		x := spread(in, present)
		return []*ops.Expr{rule(cotangents{x[0], x[1], x[2], x[3], x[4], x[5]})}
	}
	steps := sync.OnceValue(func() *program.Pool { return &program.Pool{Program: program.Compile(inputs, on(inputs))} })
	return formula.New(&formula.Primitive{
		Name: name, Params: present,
		Run: func(b backend.Backend, in []backend.Array) (backend.Array, error) {
			if grads, ok := b.(backend.SpectralGrads); ok {
				x := spread(in, present)
				out, err := whole(grads, backend.SpectralCotangents{Values: x[0], Diagonal: x[1], U: x[2], VH: x[3], DU: x[4], DVH: x[5]})
				if !errors.Is(err, errors.ErrUnsupported) {
					return out, err
				}
			}
			instance := steps().Get(b)
			defer steps().Put(instance)
			if err := instance.Run(in); err != nil {
				return backend.Array{}, err
			}
			return instance.Take(0), nil
		},
		Rule: func(in []*ops.Expr, _, g *ops.Expr) []*ops.Expr {
			in = formula.Aliases(in)
			return reverse.Pullback(on(in), []*ops.Expr{g}, in)
		},
	}, c.u.Type(), c.u.Shape(), slices.DeleteFunc(c.list(), func(x *ops.Expr) bool { return x == nil })...)
}
