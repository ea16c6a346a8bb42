// Package trsm solves triangular systems in formulas. See package ops.
package trsm

import (
	"github.com/backsolve/backsolve/internal/prim"
	"github.com/backsolve/backsolve/internal/system"
	"github.com/backsolve/backsolve/ops"
)

// Solve is backsolve.TriangularSolve.
func Solve(a, b *ops.Expr, options ...ops.Option) *ops.Expr {
	s := system.Parse("TriangularSolve", options, ops.Upper, ops.UnitDiagonal, ops.Transpose, ops.Adjoint, ops.Right, ops.Vector, ops.Matrix, ops.NoCheck)
	prim.Square(a)
	return system.Solve(a, b, s, system.Triangular{A: a, Part: s.Triangle})
}
