package vjp

import (
	"slices"

	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/ops"
)

// WithRule returns value, but differentiates it by rule and not through the steps that made it. Use
// it where a derivative is known in a form that is cheaper, or that does not cancel or divide by zero.
//
// The operands are all that value is to be differentiated in. The rule gets them, the result and its
// cotangent g, and returns the cotangent of each, or nil for zero. It must be linear in g, and use
// no formula from outside. To a [Pullback] in the rule, the operands are independent.
// Higher derivatives are those of the rule, which may call WithRule again.
// The name stands in errors.
func WithRule(name string, value *ops.Expr, rule func(in []*ops.Expr, out, g *ops.Expr) []*ops.Expr, operands ...*ops.Expr) *ops.Expr {
	return formula.WithRule(name, value, func(in []*ops.Expr, out, g *ops.Expr) (cotangents []*ops.Expr) {
		formula.Trace(func() { cotangents = rule(slices.Clone(in), out, g) })
		if len(cotangents) != len(in) {
			ops.Failf("the rule of %s must return a cotangent for each of its %d operands; got %d", name, len(in), len(cotangents))
		}
		for i, c := range cotangents {
			if c != nil {
				formula.MustMatch("cotangent from the rule of "+name, c, "operand", in[i])
			}
		}
		return cotangents
	}, operands...)
}
