// Package trsm solves triangular systems. Programs use it through the root package.
package trsm

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/node"
	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/vjp"
)

// Solve is backsolve.TriangularSolve.
func Solve(a, b *node.Expr, options ...ops.Option) *node.Expr {
	s := ops.Parse(options, ops.Upper, ops.UnitDiagonal, ops.Transpose, ops.Adjoint, ops.Right, ops.Vector, ops.Matrix, ops.NoCheck)
	ops.Square(a)
	return ops.System(a, b, s, Solver(a, s.Triangle, s.Blame("TriangularSolve")))
}

// Solver returns the function that solves op(A)·X = B for the part t of a. A bad pivot
// is an error of the call named by blame; if that is empty, it gives NaN.
func Solver(a *node.Expr, t backend.Triangle, blame string) func(b *node.Expr, op backend.Op) *node.Expr {
	aShape := a.Shape
	return func(b *node.Expr, op backend.Op) *node.Expr {
		op = op.On(a.Type)
		return node.New(&node.Kernel{
			Name: "TriangularSolve", Params: []any{t, op, blame},
			Run: func(be backend.Backend, in []backend.Array) (backend.Array, error) {
				x, err := be.TriangularSolve(in[0], in[1], t, op, blame != "")
				return x, node.Singular(err, blame, aShape)
			},
			Rule: func(in []*node.Expr, x, g *node.Expr) []*node.Expr {
				da, db := vjp.Solve(in[0], in[1], x, g, op, t, Solver(in[0], t, ""))
				return []*node.Expr{da, db}
			},
		}, a.Type, ops.SolutionShape(a, b, aShape[len(aShape)-1]), a, b)
	}
}

// RightAdjoint returns B·A⁻ᴴ for the part t of a, unchecked.
func RightAdjoint(b, a *node.Expr, t backend.Triangle) *node.Expr {
	return ops.Transposed(Solver(a, t, "")(ops.Transposed(b), backend.Conjugate))
}
