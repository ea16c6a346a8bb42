package spectral

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/prim"
	"github.com/backsolve/backsolve/internal/system"
	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/vjp"
)

// A Pseudoinverse is the system.Solver for least squares at any rank. Singular values up to
// Tolerance times the greatest count as 0. A Tolerance of 0 stands for max(m, n)·ε.
type Pseudoinverse struct {
	A         *ops.Expr
	Tolerance float64
}

// Solve returns op(A)⁺·B, where op is Plain or Adjoint.
func (p Pseudoinverse) Solve(b *ops.Expr, op backend.Op, check system.Check) *ops.Expr {
	u, s, v := Singular(p.A, check)
	roundoffs := p.Tolerance / s.Type().Epsilon()
	if p.Tolerance == 0 {
		roundoffs = float64(max(p.A.Dim(-2), p.A.Dim(-1)))
	}
	inverses := ops.Where(ops.Less(Roundoffs(s, roundoffs), s), Reciprocal(s), Number(s, 0))
	return truncated{p.A, u, v, prim.Convert(Column(inverses), u.Type())}.times(op, b)
}

// truncated is A with constant factors, for which A⁺ = V·diag(inverses)·Uᴴ.
type truncated struct{ a, u, v, inverses *ops.Expr }

// times returns X = M⁺·B for M = op(A). Its rule holds at constant rank (Golub and Pereyra, "The
// differentiation of pseudo-inverses and nonlinear least squares problems", 1973):
//
//	dB = M⁺ᴴ·G    dM = (B − M·X)·(M⁺·dB)ᴴ − dB·Xᴴ + M⁺ᴴ·X·(G − Mᴴ·dB)ᴴ
func (f truncated) times(op backend.Op, b *ops.Expr) *ops.Expr {
	name, from, to := "Pinv", f.u, f.v
	if op.Transposes() {
		name, from, to = "PinvAdjoint", f.v, f.u
	}
	x := ops.MatMul(to, ops.Mul(f.inverses, prim.Times(from, backend.Adjoint, b, backend.Plain)))
	return vjp.WithRule(name, x, func(in []*ops.Expr, x, g *ops.Expr) []*ops.Expr {
		f, b, adjoint := truncated{in[0], in[1], in[2], in[3]}, in[4], op^backend.Adjoint
		db := f.times(adjoint, g)
		residual, null := ops.Sub(prim.Times(f.a, op, x, backend.Plain), b), ops.Sub(g, prim.Times(f.a, adjoint, db, backend.Plain))
		da := ops.Add(
			prim.OuterSum(op, -1, backend.Full, f.a.Shape(), residual, f.times(op, db), db, x),
			prim.OuterSum(op, 1, backend.Full, f.a.Shape(), f.times(adjoint, x), null))
		return []*ops.Expr{da, nil, nil, nil, prim.SumTo(db, b.Shape())}
	}, f.a, f.u, f.v, f.inverses, b)
}
