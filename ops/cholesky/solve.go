package cholesky

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/node"
	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/trsm"
)

// Solve is backsolve.CholeskySolve.
func Solve(factor, b *node.Expr, options ...ops.Option) *node.Expr {
	s := ops.Parse(options, ops.Upper, ops.Right, ops.Vector, ops.Matrix, ops.NoCheck)
	ops.Square(factor)
	blame := s.Blame("CholeskySolve")
	return ops.System(factor, b, s, func(b *node.Expr, op backend.Op) *node.Expr {
		if op.Transposes() { // Aᵀ is A's conjugate
			return ops.Conj(solve(factor, ops.Conj(b), s.Triangle, blame))
		}
		return solve(factor, b, s.Triangle, blame)
	})
}

// Inv is backsolve.CholeskyInv.
func Inv(factor *node.Expr, options ...ops.Option) *node.Expr {
	s := ops.Parse(options, ops.Upper, ops.NoCheck)
	_, n := ops.Square(factor)
	return solve(factor, ops.Identity(factor.Type, n), s.Triangle, s.Blame("CholeskyInv"))
}

// solve returns X = L⁻ᴴ·Y for Y = L⁻¹·B. With Z = L⁻¹·G:
//
//	dB = L⁻ᴴ·Z    dL = −tril(dB·Yᴴ + X·Zᴴ)
//
// Two triangular solves would differentiate to the same, but in two nodes of L's size and their sum.
func solve(factor, b *node.Expr, t backend.Triangle, blame string) *node.Expr {
	toLower := backend.Plain
	if t.IsUpper() {
		toLower = backend.Adjoint
	}
	y := trsm.Solver(factor, t, blame)(b, toLower)
	return node.New(&node.Kernel{
		Name: "CholeskySolve", Params: t, Roles: []node.Role{node.Ordinary, node.Unread, node.Saved},
		Run: func(be backend.Backend, in []backend.Array) (backend.Array, error) {
			return be.TriangularSolve(in[0], in[2], t, toLower^backend.Adjoint, false)
		},
		Rule: func(in []*node.Expr, x, g *node.Expr) []*node.Expr {
			factor, b, y := in[0], in[1], in[2]
			half := trsm.Solver(factor, t, "")
			z := half(g, toLower)
			db := half(z, toLower^backend.Adjoint)
			return []*node.Expr{ops.Outer(toLower, -1, t, factor.Shape, db, y, x, z), ops.SumTo(db, b.Shape), nil}
		},
	}, y.Type, y.Shape, factor, b, y)
}
