// Package cholesky factors positive definite matrices and applies the factors.
// Programs use it through the root package.
package cholesky

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/node"
	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/trsm"
)

// Factor is backsolve.Cholesky.
func Factor(a *node.Expr, options ...ops.Option) *node.Expr {
	s := ops.Parse(options, ops.Upper, ops.NoCheck)
	ops.Square(a)
	upper, aShape := s.Triangle.IsUpper(), a.Shape
	return node.New(&node.Kernel{
		Name: "Cholesky", Params: s,
		Run: func(b backend.Backend, in []backend.Array) (backend.Array, error) {
			l, err := b.Cholesky(in[0], upper, s.Check)
			return l, node.NotPositiveDefinite(err, "Cholesky", aShape)
		},
		Rule: func(_ []*node.Expr, l, g *node.Expr) []*node.Expr { return []*node.Expr{gradient(l, g, upper)} },
	}, a.Type, a.Shape, a)
}

// gradient returns the Hermitian part of L⁻ᴴ·Φ(Lᴴ·tril(G))·L⁻¹, where Φ keeps the lower
// triangle and halves the diagonal. Back ends find it in about twice the factorization's work.
//
// For that result S, the Hermitian part H of its cotangent, W = H·L⁻ᴴ and P = Φ(L⁻¹·W):
//
//	dL = tril(tril(G)·Pᴴ − 2·S·W)    dG = L·P
func gradient(factor, g *node.Expr, upper bool) *node.Expr {
	lower := func(x *node.Expr) *node.Expr {
		if upper {
			return ops.ConjTransposed(x)
		}
		return x
	}
	return node.New(&node.Kernel{
		Name: "CholeskyGrad", Params: upper,
		Run: func(b backend.Backend, in []backend.Array) (backend.Array, error) {
			return b.CholeskyGrad(in[0], in[1], upper)
		},
		Rule: func(in []*node.Expr, s, h *node.Expr) []*node.Expr {
			l, g := lower(in[0]), ops.Tril(lower(in[1]), 0)
			w := trsm.RightAdjoint(ops.Scale(ops.Add(h, ops.ConjTransposed(h)), 0.5), l, backend.Lower)
			p := ops.HalfTril(trsm.Solver(l, backend.Lower, "")(w, backend.Plain))
			dl := ops.Sub(ops.Times(g, backend.Plain, p, backend.Adjoint), ops.Scale(ops.MatMul(s, w), 2))
			return []*node.Expr{lower(ops.Tril(dl, 0)), lower(ops.MatMul(l, p))}
		},
	}, factor.Type, factor.Shape, factor, g)
}

// LogDet is backsolve.CholeskyLogDet.
func LogDet(factor *node.Expr) *node.Expr {
	ops.Square(factor)
	return ops.Sum(ops.Scale(ops.Log(ops.Real(ops.Abs(ops.Diagonal(factor)))), 2), -1)
}
