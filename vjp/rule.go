package vjp

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/reverse"
	"github.com/backsolve/backsolve/ops"
)

// WithRule returns value, but differentiates it by rule and not through the steps that made it. Use
// it where a derivative is known in a form that is cheaper, or that does not cancel or divide by zero.
//
// The operands are all that value is to be differentiated in. The rule gets them, the result and its
// cotangent g, and returns the cotangent of each, or nil for zero. It must be linear in g, and use
// no formula from outside. To a [Pullback] in the rule, the operands are independent.
// Higher derivatives are those of the rule, which may call WithRule again.
// The name tells the rule from others for the same value.
func WithRule(name string, value *ops.Expr, rule func(in []*ops.Expr, out, g *ops.Expr) []*ops.Expr, operands ...*ops.Expr) *ops.Expr {
	// The operands count as read, since LispMachine's rules have only the values of its forward pass.
	roles := append([]formula.Role{formula.Saved}, make([]formula.Role, len(operands))...)
	for i, x := range operands {
		if x.Type() == ops.Int {
			roles[1+i] = formula.Indices
		}
	}
	return formula.New(&formula.Primitive{
		Name: name, Params: "WithRule", Roles: roles, Identity: true, TakesEmpty: true,
		Run: func(b backend.Backend, in []backend.Array) (backend.Array, error) { return formula.Duplicate(b, in[0]) },
		Rule: func(in []*ops.Expr, out, g *ops.Expr) []*ops.Expr {
			cotangents := rule(formula.Aliases(in[1:]), out, g)
			if len(cotangents) != len(in)-1 {
				ops.Failf("the rule of %s must return a cotangent for each of its %d operands; got %d", name, len(in)-1, len(cotangents))
			}
			for i, c := range cotangents {
				if c != nil {
					reverse.MustMatch("cotangent from the rule of "+name, c, "operand", in[1+i])
				}
			}
			return append([]*ops.Expr{nil}, cotangents...)
		},
	}, value.Type(), value.Shape(), append([]*ops.Expr{value}, operands...)...)
}
