package solve

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/prim"
	"github.com/backsolve/backsolve/internal/shape"
	"github.com/backsolve/backsolve/internal/system"
	"github.com/backsolve/backsolve/ops"
)

// Det is backsolve.Det. dA = g·adj(A)ᴴ, which holds at a singular matrix too (Jacobi's formula).
func Det(a *ops.Expr) *ops.Expr {
	return factor(a).det(backend.DetValue, func(f factored, _, g *ops.Expr) *ops.Expr {
		return ops.Mul(g, ops.ConjTranspose(f.adjugate()))
	})
}

// SlogDet is backsolve.SlogDet. For the logarithm dA = g·A⁻ᴴ (Giles 2008, §2.2.4). A real sign
// is constant; for a complex sign s, dA = i·Im(s̄·g)·A⁻ᴴ.
func SlogDet(a *ops.Expr) (sign, logAbs *ops.Expr) {
	f := factor(a)
	sign = f.det(backend.DetSign, func(f factored, s, g *ops.Expr) *ops.Expr {
		if !s.Type().IsComplex() {
			return nil
		}
		w := ops.Mul(ops.Conj(s), g)
		return ops.Mul(ops.Scale(ops.Sub(w, ops.Conj(w)), 0.5), f.inverse(backend.Adjoint, system.Unchecked))
	})
	logAbs = f.det(backend.DetLogAbs, func(f factored, _, g *ops.Expr) *ops.Expr {
		return ops.Mul(prim.Convert(g, f.a.Type()), f.inverse(backend.Adjoint, system.Unchecked))
	})
	return sign, logAbs
}

// det returns a part of the determinant. The rule gets it and its cotangent as 1×1 matrices.
func (f factored) det(part backend.DetPart, rule func(f factored, out, g *ops.Expr) *ops.Expr) *ops.Expr {
	batch, _ := prim.Square(f.a)
	t, ofNothing := f.a.Type(), 1.0
	if part == backend.DetLogAbs {
		t, ofNothing = t.Real(), 0
	}
	return formula.New(&formula.Primitive{
		Name: "Det", Params: part, Roles: roles, Empty: ofNothing,
		Run: formula.On(func(b backend.Solvers, in []backend.Array) (backend.Array, error) { return b.Det(in[1], part) }),
		Rule: func(in []*ops.Expr, out, g *ops.Expr) []*ops.Expr {
			s := shape.Join(batch, 1, 1)
			return []*ops.Expr{rule(factored{in[0], in[1]}, out.As(s...), g.As(s...)), nil}
		},
	}, t, batch, f.a, f.lu)
}

// adjugate returns adj(A).
func (f factored) adjugate() *ops.Expr {
	return formula.New(&formula.Primitive{
		Name: "Adjugate", Roles: roles,
		Run:  formula.On(func(b backend.Solvers, in []backend.Array) (backend.Array, error) { return b.Adjugate(in[1]) }),
		Rule: func(in []*ops.Expr, _, g *ops.Expr) []*ops.Expr { return []*ops.Expr{adjugateCotangent(in[0], g), nil} },
	}, f.a.Type(), f.a.Shape(), f.a, f.lu)
}
