package spectral

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/program"
	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/vjp/reverse"
)

// Cotangents is backend.SpectralCotangents on formulas. Nil is absent.
type Cotangents struct{ Values, Diagonal, U, VH, DU, DVH *ops.Expr }

// A Routine is a back end's way to a whole rule.
type Routine func(backend.SpectralGrads, backend.SpectralCotangents) (backend.Array, error)

// WithShortcut returns rule(c). Each step of a rule is a pass over memory, which for a batch of small
// matrices costs more than the decomposition did. So a back end may take the rule whole. Where it does
// not, the formula runs after all, and the formula is also what higher derivatives are taken of.
// The name must tell the rule from all others.
func WithShortcut(name string, c Cotangents, rule func(Cotangents) *ops.Expr, routine Routine) *ops.Expr {
	if n := c.U.Dim(-1); c.U.Size() <= n*n || c.U.Dim(-2) != n || c.VH != nil && c.VH.Dim(-1) != n {
		return rule(c)
	}
	s := shortcut{name: name, rule: rule, routine: routine}
	var operands []*ops.Expr
	for i, x := range []*ops.Expr{c.Values, c.Diagonal, c.U, c.VH, c.DU, c.DVH} {
		if s.present[i] = x != nil; x != nil {
			operands = append(operands, x)
		}
	}
	s.steps = program.Nest(operands, s.formula)
	return formula.New(s, formula.SpecOf(c.U), operands...)
}

type shortcut struct {
	name    string
	present [6]bool                    // marks the fields of Cotangents that are operands
	rule    func(Cotangents) *ops.Expr `key:"-"`
	routine Routine                    `key:"-"`
	steps   *program.Nested            `key:"-"`
}

// spread puts xs, in order, where there are operands.
func spread[T any](xs []T, present [6]bool) (all [6]T) {
	for i, is := range present {
		if is {
			all[i], xs = xs[0], xs[1:]
		}
	}
	return all
}

func (s shortcut) formula(in []*ops.Expr) []*ops.Expr {
	x := spread(in, s.present)
	return []*ops.Expr{s.rule(Cotangents{x[0], x[1], x[2], x[3], x[4], x[5]})}
}

func (s shortcut) Traits() formula.Traits { return formula.Traits{Name: s.name} }

func (s shortcut) Prepare(env *backend.Env, out, in []*backend.Array) backend.Kernel {
	return program.Unless(s.steps, env, out, in, func(b backend.SpectralGrads, in []backend.Array) ([]backend.Array, error) {
		x := spread(in, s.present)
		a, err := s.routine(b, backend.SpectralCotangents{Values: x[0], Diagonal: x[1], U: x[2], VH: x[3], DU: x[4], DVH: x[5]})
		return []backend.Array{a}, err
	})
}

func (s shortcut) Rule(in, _, g []*ops.Expr) []*ops.Expr {
	in = formula.Aliases(in)
	return reverse.Pullback(s.formula(in), g, in)
}
