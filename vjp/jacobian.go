package vjp

import (
	"slices"

	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/loop"
)

// Jacobian returns the derivative of each element of out with respect to each element of a real wrt, which it takes as [Pullback] does.
// Its shape is out's followed by wrt's. It loops over pullbacks or over JVPs, whichever are fewer.
func Jacobian(out, wrt *ops.Expr) *ops.Expr {
	defer formula.In("vjp.Jacobian")
	formula.CheckNumbers(out)
	formula.CheckNumbers(wrt)
	if wrt.Type().IsComplex() {
		ops.Failf("the variable must be real; got %v (see VJP and JVP)", wrt.Type())
	}
	s := slices.Concat(out.Shape(), wrt.Shape())
	formula.CheckShape(s)
	l := linearize(out, wrt)
	l.refuseForeign()
	row := func(unit *ops.Expr) *ops.Expr { return Pullback(out, unit, wrt)[0] }
	switch {
	case !out.Type().IsComplex() && out.Size() <= wrt.Size():
		return forUnits(out, row).As(s...)
	case out.Type().IsComplex() && 2*out.Size() <= wrt.Size(): // The cotangent 1 gives a row's real part, and i its imaginary part.
		i := ops.Cast(ops.Literal([]complex128{1i}).As(), out.Type())
		return forUnits(out, func(unit *ops.Expr) *ops.Expr {
			return ops.Add(ops.Complex(row(unit)), ops.Mul(i, ops.Complex(row(ops.Mul(i, unit)))))
		}).As(s...)
	}
	return ops.MatrixTranspose(forUnits(wrt, l.along)).As(s...)
}

// Hessian returns the [Jacobian] of a real scalar cost's gradient. Its shape is wrt's, twice.
func Hessian(cost, wrt *ops.Expr) *ops.Expr {
	defer formula.In("vjp.Hessian")
	return Jacobian(Grad(cost, wrt)[0], wrt)
}

// refuseForeign refuses a pullback that hands its cotangent to another library's op, which a loop cannot run.
func (l linearization) refuseForeign() {
	cotangent := formula.TermOf(l.cotangent)
	varies := map[*formula.Term]bool{cotangent: true}
	later := func(t *formula.Term) bool { return !t.Before(cotangent) }
	for _, t := range formula.Sorted([]*ops.Expr{l.pulled}, later) {
		if later(t) && slices.ContainsFunc(t.Operands(), func(x *formula.Expr) bool { return x != nil && varies[formula.TermOf(x)] }) {
			if varies[t] = true; t.Primitive() == nil {
				ops.Failf("a loop cannot run the ops that another library's SymDiff builds; define that op with ops.Custom, or use VJP")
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
