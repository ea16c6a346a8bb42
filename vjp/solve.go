package vjp

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/node"
	"github.com/backsolve/backsolve/ops"
)

// Solve returns the cotangents of X = op(A)⁻¹·B, where only the part t of A is read:
//
//	dB = op(A)⁻ᴴ·G    dA = op(−dB·Xᴴ), masked to t
//
// The caller's solve applies its factorization of A under another op.
func Solve(a, b, x, g *node.Expr, op backend.Op, t backend.Triangle, solve func(b *node.Expr, op backend.Op) *node.Expr) (da, db *node.Expr) {
	db = solve(g, op^backend.Adjoint)
	return ops.Outer(op, -1, t, a.Shape, db, x), ops.SumTo(db, b.Shape)
}
