// Package vjp differentiates formulas, to any order, and checks gradients against central differences.
// Every derivative comes from the one reverse pass, in package [reverse].
package vjp

import (
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/vjp/reverse"
)

// Pullback returns the gradient of Σ Re(conj(cotangent)·out) with respect to each of wrt, with the cotangent,
// which has out's type and shape, held fixed. One that out does not depend on gets zeros.
//
// The wrt may be operands of the formula or values computed in it. The operands count as
// independent, even if the graph computes one from another.
func Pullback(out, cotangent *ops.Expr, wrt ...*ops.Expr) []*ops.Expr {
	defer formula.In("vjp.Pullback")
	formula.MustMatch("cotangent", cotangent, "output", out)
	return formula.OrZeros(reverse.Pullback([]*ops.Expr{out}, []*ops.Expr{cotangent}, wrt), wrt)
}

// Grad is [Pullback] for a real scalar cost, whose cotangent is 1.
func Grad(cost *ops.Expr, wrt ...*ops.Expr) []*ops.Expr {
	defer formula.In("vjp.Grad")
	if cost.Size() != 1 || cost.Type().IsComplex() {
		ops.Failf("the cost must be a real scalar; got %v of shape %v (see Sum, Real, Abs2 and VJP)", cost.Type(), cost)
	}
	return Pullback(cost, ops.Constant(cost.Type(), 1).As(cost.Shape()...), wrt...)
}

// JVP returns the derivative of out as wrt moves along tangent, which has wrt's type and shape.
func JVP(out, wrt, tangent *ops.Expr) *ops.Expr {
	defer formula.In("vjp.JVP")
	formula.MustMatch("tangent", tangent, "input", wrt)
	return linearize(out, wrt).along(tangent)
}

// A linearization is a pullback of an unknown cotangent.
type linearization struct{ cotangent, pulled *ops.Expr }

func linearize(out, wrt *ops.Expr) linearization {
	cotangent := formula.Unknown(out)
	return linearization{cotangent, Pullback(out, cotangent, wrt)[0]}
}

// along returns a JVP. A pullback is linear in its cotangent, and the JVP is the transpose of that
// linear map. The transpose never reads the cotangent, so nothing computes the pullback itself.
func (l linearization) along(tangent *ops.Expr) *ops.Expr {
	return Pullback(l.pulled, tangent, l.cotangent)[0]
}
