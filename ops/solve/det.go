package solve

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/node"
	"github.com/backsolve/backsolve/internal/shape"
	"github.com/backsolve/backsolve/ops"
)

// Det is backsolve.Det. dA = g·adj(A)ᴴ, which holds at a singular matrix too.
func Det(a *node.Expr) *node.Expr {
	return factor(a).det(backend.DetValue, func(f factored, _, g *node.Expr) *node.Expr {
		return ops.Mul(g, ops.ConjTransposed(f.adjugate()))
	})
}

// SlogDet is backsolve.SlogDet. For the logarithm dA = g·A⁻ᴴ. A real sign is constant;
// for a complex sign s, dA = i·Im(s̄·g)·A⁻ᴴ.
func SlogDet(a *node.Expr) (sign, logAbs *node.Expr) {
	f := factor(a)
	sign = f.det(backend.DetSign, func(f factored, s, g *node.Expr) *node.Expr {
		if !s.Type.IsComplex() {
			return nil
		}
		w := ops.Mul(ops.Conj(s), g)
		return ops.Mul(ops.Scale(ops.Sub(w, ops.Conj(w)), 0.5), f.inverse(backend.Adjoint, ""))
	})
	logAbs = f.det(backend.DetLogAbs, func(f factored, _, g *node.Expr) *node.Expr {
		return ops.Mul(ops.Convert(g, f.a.Type), f.inverse(backend.Adjoint, ""))
	})
	return sign, logAbs
}

// det returns a part of the determinant. The rule gets it and its cotangent as 1×1 matrices.
func (f factored) det(part backend.DetPart, rule func(f factored, out, g *node.Expr) *node.Expr) *node.Expr {
	batch, _ := ops.Square(f.a)
	t, ofNothing := f.a.Type, 1.0
	if part == backend.DetLogAbs {
		t, ofNothing = t.Real(), 0
	}
	return node.New(&node.Kernel{
		Name: "Det", Params: part, Roles: roles, Empty: ofNothing,
		Run: func(b backend.Backend, in []backend.Array) (backend.Array, error) { return b.Det(in[1], part) },
		Rule: func(in []*node.Expr, out, g *node.Expr) []*node.Expr {
			s := shape.Join(batch, 1, 1)
			return []*node.Expr{rule(factored{in[0], in[1]}, out.As(s...), g.As(s...)), nil}
		},
	}, t, batch, f.a, f.lu)
}

// adjugate returns J = adj(A). With K = Jᴴ·G, dA = (tr(K)·I − K)·A⁻ᴴ, so the second
// derivative of a determinant is NaN at a singular matrix.
func (f factored) adjugate() *node.Expr {
	return node.New(&node.Kernel{
		Name: "Adjugate", Roles: roles,
		Run: func(b backend.Backend, in []backend.Array) (backend.Array, error) { return b.Adjugate(in[1]) },
		Rule: func(in []*node.Expr, j, g *node.Expr) []*node.Expr {
			k := ops.Times(j, backend.Adjoint, g, backend.Plain)
			trace := ops.Trace(k)
			m := ops.AddDiagonal(ops.Neg(k), trace.As(shape.Join(trace.Shape, 1)...))
			return []*node.Expr{ops.Transposed(factored{in[0], in[1]}.solver("")(ops.Transposed(m), backend.Conjugate)), nil}
		},
	}, f.a.Type, f.a.Shape, f.a, f.lu)
}
