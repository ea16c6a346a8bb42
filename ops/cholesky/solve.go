package cholesky

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/prim"
	"github.com/backsolve/backsolve/internal/system"
	"github.com/backsolve/backsolve/ops"
)

// Solve is backsolve.CholeskySolve.
func Solve(factor, b *ops.Expr, options ...ops.Option) *ops.Expr {
	s := system.Parse("CholeskySolve", options, ops.Upper, ops.Right, ops.Vector, ops.Matrix, ops.NoCheck)
	prim.Square(factor)
	return system.Solve(factor, b, s, factored{A: factor, Part: s.Triangle})
}

// Inv is backsolve.CholeskyInv.
func Inv(factor *ops.Expr, options ...ops.Option) *ops.Expr {
	s := system.Parse("CholeskyInv", options, ops.Upper, ops.NoCheck)
	_, n := prim.Square(factor)
	return factored{A: factor, Part: s.Triangle}.Solve(ops.Identity(factor.Type(), n), backend.Plain, s.Check)
}

// factored is a positive definite matrix, given by its triangular factor.
type factored system.Triangular

// Solve returns X = L⁻ᴴ·Y for Y = L⁻¹·B. The rule of a solve, applied twice, gives for Z = L⁻¹·G:
//
//	dB = L⁻ᴴ·Z    dL = −tril(dB·Yᴴ + X·Zᴴ)
//
// Two triangular solves would differentiate to the same, but in two nodes of L's size and their sum.
func (f factored) Solve(b *ops.Expr, op backend.Op, check system.Check) *ops.Expr {
	if op.Transposes() { // Aᵀ is A's conjugate.
		return ops.Conj(f.Solve(ops.Conj(b), backend.Plain, check))
	}
	factor, t, toLower := f.A, f.Part, backend.Plain
	if t.IsUpper() {
		toLower = backend.Adjoint
	}
	y := system.Triangular(f).Solve(b, toLower, check)
	return formula.New(&formula.Primitive{
		Name: "CholeskySolve", Params: t, Roles: []formula.Role{formula.Ordinary, formula.Unread, formula.Saved},
		Bind: func(b backend.Binder, in []backend.Array, out *backend.Array) func() error {
			return b.TriangularSolve(*out, in[0], in[2], t, toLower^backend.Adjoint, false)
		},
		Run: func(be backend.Backend, in []backend.Array) (backend.Array, error) {
			return be.TriangularSolve(in[0], in[2], t, toLower^backend.Adjoint, false)
		},
		Rule: func(in []*ops.Expr, x, g *ops.Expr) []*ops.Expr {
			factor, b, y := in[0], in[1], in[2]
			half := system.Triangular{A: factor, Part: t}
			z := half.Solve(g, toLower, system.Unchecked)
			db := half.Solve(z, toLower^backend.Adjoint, system.Unchecked)
			return []*ops.Expr{prim.OuterSum(toLower, -1, t, factor.Shape(), db, y, x, z), prim.SumTo(db, b.Shape()), nil}
		},
	}, y.Type(), y.Shape(), factor, b, y)
}
