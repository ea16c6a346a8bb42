// Package jacobian builds whole matrices of derivatives, a row or a column at each step of a loop.
package jacobian

import (
	"slices"

	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/reverse"
	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/loop"
)

// A Pullback returns the cotangent of each of wrt, given out's. Graphs and formulas each have their own.
type Pullback func(out, cotangent *ops.Expr, wrt ...*ops.Expr) []*ops.Expr

// Of returns the derivative of each element of out in each of wrt, by whichever mode takes fewer passes.
func Of(out, wrt *ops.Expr, pull Pullback) *ops.Expr {
	formula.CheckNumbers(out)
	formula.CheckNumbers(wrt)
	if wrt.Type().IsComplex() {
		formula.Failf("the variable must be real; got %v (see VJP and JVP)", wrt.Type())
	}
	s := slices.Concat(out.Shape(), wrt.Shape())
	formula.CheckShape(s)
	cotangent := []*ops.Expr{formula.Unknown(out)}
	pulled := pull(out, cotangent[0], wrt)
	refuseForeign(pulled, cotangent[0])
	if out.Size() <= wrt.Size() && !out.Type().IsComplex() {
		return forUnits(out, func(unit *ops.Expr) *ops.Expr { return pull(out, unit, wrt)[0] }).As(s...)
	}
	// A pullback is linear in its cotangent, and the transpose of that map gives a column.
	return ops.MatrixTranspose(forUnits(wrt, func(unit *ops.Expr) *ops.Expr {
		return reverse.OrZeros(reverse.Pullback(pulled, []*ops.Expr{unit}, cotangent), cotangent)[0]
	})).As(s...)
}

// Hessian returns the Jacobian of a cost's gradient.
func Hessian(cost, wrt *ops.Expr, pull Pullback) *ops.Expr {
	return Of(pull(cost, reverse.Seed(cost), wrt)[0], wrt, pull)
}

// refuseForeign refuses a pullback that hands its cotangent to another library's op, which a loop cannot run.
func refuseForeign(pulled []*ops.Expr, cotangent *ops.Expr) {
	varies := map[*formula.Term]bool{formula.TermOf(cotangent): true}
	for _, t := range formula.Sorted(pulled, func(*formula.Term) bool { return true }) {
		if slices.ContainsFunc(t.Operands(), func(x *ops.Expr) bool { return x != nil && varies[formula.TermOf(x)] }) {
			if varies[t] = true; t.Primitive() == nil {
				formula.Failf("a loop cannot run the ops that another library's SymDiff builds; define that op with ops.Custom, or use VJP")
			}
		}
	}
}

// forUnits returns a matrix whose row i is f of the array like x that has 1 at position i and 0 elsewhere.
func forUnits(x *ops.Expr, f func(unit *ops.Expr) *ops.Expr) *ops.Expr {
	_, rows := loop.Scan(func(_, unit []*ops.Expr) (_, row []*ops.Expr) {
		y := f(unit[0].As(x.Shape()...))
		return nil, []*ops.Expr{y.As(y.Size())}
	}, nil, []*ops.Expr{ops.Identity(x.Type(), x.Size())})
	return rows[0]
}
