// Package vjp differentiates formulas, binds gradients to parameters, and checks them.
package vjp

import (
	"github.com/backsolve/backsolve/internal/check"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/reverse"
	"github.com/backsolve/backsolve/ops"
)

// Pullback is backsolve.VJP inside a formula: it returns the gradient of Σ Re(conj(cotangent)·out)
// with respect to each of wrt, with the cotangent held fixed. One that out does not depend on gets zeros.
//
// The wrt may be operands of the formula or values computed in it. The operands count as
// independent, even if the graph computes one from another.
func Pullback(out, cotangent *ops.Expr, wrt ...*ops.Expr) []*ops.Expr {
	reverse.MustMatch("cotangent", cotangent, "output", out)
	return reverse.OrZeros(reverse.Pullback([]*ops.Expr{out}, []*ops.Expr{cotangent}, wrt), wrt)
}

// Grad is [Pullback] for a real scalar cost.
func Grad(cost *ops.Expr, wrt ...*ops.Expr) []*ops.Expr {
	return Pullback(cost, reverse.Seed(cost), wrt...)
}

// JVP is backsolve.JVP inside a formula: the derivative of out as wrt moves along tangent.
func JVP(out, wrt, tangent *ops.Expr) *ops.Expr {
	reverse.MustMatch("tangent", tangent, "input", wrt)
	u := formula.Unknown(out)
	return Pullback(Pullback(out, u, wrt)[0], tangent, u)[0]
}

// A Checker is backsolve.GradChecker.
type Checker = check.Checker

// A GradError is backsolve.GradError.
type GradError = check.GradError
