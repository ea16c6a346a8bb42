package ops

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
)

// Cast returns x in another precision, so that a delicate part of a float32 model can be
// computed in float64. A real x stays real, and a complex one complex.
func Cast(x *Expr, to Type) *Expr {
	from := x.Type()
	formula.CheckNumbers(x)
	if to >= Int || to.IsComplex() != from.IsComplex() {
		Failf("only the precision of %v can change (see Real and Complex)", from)
	}
	if to == from {
		return x
	}
	return formula.New(&formula.Primitive{
		Name: "Cast",
		Run:  formula.On(func(b backend.Caster, in []backend.Array) (backend.Array, error) { return b.Cast(in[0], to) }),
		Rule: func(_ []*Expr, _, g *Expr) []*Expr { return []*Expr{Cast(g, from)} },
	}, to, x.Shape(), x)
}
