// Package cholesky factors positive definite matrices and applies the factors, in formulas.
// See package ops.
package cholesky

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/prim"
	"github.com/backsolve/backsolve/internal/system"
	"github.com/backsolve/backsolve/ops"
)

// Factor is backsolve.Cholesky.
func Factor(a *ops.Expr, options ...ops.Option) *ops.Expr {
	s := system.Parse("Cholesky", options, ops.Upper, ops.NoCheck)
	prim.Square(a)
	upper, aShape := s.Triangle.IsUpper(), a.Shape()
	return formula.New(&formula.Primitive{
		Name: "Cholesky", Params: s,
		Bind: func(b backend.Binder, in []backend.Array, out *backend.Array) func() error {
			return formula.Reporting(b.Cholesky(*out, in[0], upper, s.Check.On), formula.NotPositiveDefinite, "Cholesky", aShape)
		},
		Run: func(b backend.Backend, in []backend.Array) (backend.Array, error) {
			l, err := b.Cholesky(in[0], upper, s.Check.On)
			return l, formula.NotPositiveDefinite(err, "Cholesky", aShape)
		},
		Rule: func(_ []*ops.Expr, l, g *ops.Expr) []*ops.Expr { return []*ops.Expr{gradient(l, g, upper)} },
	}, a.Type(), a.Shape(), a)
}

// gradient returns the Hermitian part of L⁻ᴴ·Φ(Lᴴ·tril(G))·L⁻¹, where Φ keeps the lower
// triangle and halves the diagonal (Murray, "Differentiation of the Cholesky decomposition", 2016).
// Back ends find it in about twice the factorization's work.
//
// For that result S, the Hermitian part H of its cotangent, W = H·L⁻ᴴ and P = Φ(L⁻¹·W):
//
//	dL = tril(tril(G)·Pᴴ − 2·S·W)    dG = L·P
func gradient(factor, g *ops.Expr, upper bool) *ops.Expr {
	lower := func(x *ops.Expr) *ops.Expr {
		if upper {
			return ops.ConjTranspose(x)
		}
		return x
	}
	return formula.New(&formula.Primitive{
		Name: "CholeskyGrad", Params: upper,
		Bind: func(b backend.Binder, in []backend.Array, out *backend.Array) func() error {
			return b.CholeskyGrad(*out, in[0], in[1], upper)
		},
		Run: func(b backend.Backend, in []backend.Array) (backend.Array, error) {
			return b.CholeskyGrad(in[0], in[1], upper)
		},
		Rule: func(in []*ops.Expr, s, h *ops.Expr) []*ops.Expr {
			l, g := lower(in[0]), ops.Tril(lower(in[1]), 0)
			solver := system.Triangular{A: l, Part: backend.Lower}
			w := solver.RightAdjoint(ops.Scale(ops.Add(h, ops.ConjTranspose(h)), 0.5))
			p := prim.HalfTril(solver.Solve(w, backend.Plain, system.Unchecked))
			dl := ops.Sub(prim.Times(g, backend.Plain, p, backend.Adjoint), ops.Scale(ops.MatMul(s, w), 2))
			return []*ops.Expr{lower(ops.Tril(dl, 0)), lower(ops.MatMul(l, p))}
		},
	}, factor.Type(), factor.Shape(), factor, g)
}

// LogDet is backsolve.CholeskyLogDet.
func LogDet(factor *ops.Expr) *ops.Expr {
	prim.Square(factor)
	return ops.Sum(ops.Scale(ops.Log(ops.Abs(ops.Diagonal(factor))), 2), -1)
}
