package system

import (
	"slices"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/prim"
	"github.com/backsolve/backsolve/internal/shape"
	"github.com/backsolve/backsolve/ops"
)

// A Solver is a matrix A in a form that is ready to solve with, such as its factorization.
type Solver interface {
	// Solve returns X with op(A)·X = B, for a stack of matrices B.
	Solve(b *ops.Expr, op backend.Op, check Check) *ops.Expr
}

// Solve checks a right-hand side against a and reduces every reading of it to the one that
// a Solver implements. A vector is a column, and X·op(A) = B is op(A)ᵀ·Xᵀ = Bᵀ.
func Solve(a, b *ops.Expr, s Settings, solver Solver) *ops.Expr {
	columns, vector := Columns(a, b, s)
	op := s.Op
	if s.Right {
		op ^= backend.Transpose
	}
	x := solver.Solve(columns, op, s.Check)
	switch {
	case vector:
		return x.As(x.Shape()[:x.Rank()-1]...)
	case s.Right:
		return ops.MatrixTranspose(x)
	}
	return x
}

// Columns checks a right-hand side against a. It returns it as a stack of matrices, and whether it is one of vectors.
func Columns(a, b *ops.Expr, s Settings) (columns *ops.Expr, vector bool) {
	prim.SameType(a, b)
	aBatch, rows, _ := prim.Matrices(a)
	vector = s.Vector || !s.Matrix && (b.Rank() <= 1 || slices.Equal(b.Shape(), a.Shape()[:a.Rank()-1]))

	var form string
	switch {
	case b.Rank() == 0 || !vector && b.Rank() == 1:
		formula.Failf("B must be a stack of vectors, (..., n), or under Matrix of matrices; got A %v and B %v", a, b)
	case vector:
		columns, form = b.As(shape.Join(b.Shape(), 1)...), "vectors, must be (..., %d)"
	case s.Right:
		columns, form = ops.MatrixTranspose(b), "matrices, must be (..., k, %d)"
	default:
		columns, form = b, "matrices, must be (..., %d, k)"
	}
	bBatch, length, _ := shape.Split(columns.Shape())
	if length != rows {
		formula.Failf("B, read as "+form+"; got A %v and B %v", rows, a, b)
	}
	if _, ok := shape.Broadcast(aBatch, bBatch); !ok {
		formula.Failf("the batch axes of A and B must broadcast; got A %v and B %v", a, b)
	}
	return columns, vector
}

// SolutionShape is the shape of X, with the given number of rows, for a and a stack of matrices b.
func SolutionShape(a, b *ops.Expr, rows int) []int {
	return shape.Join(prim.Batch(a, b), rows, b.Dim(-1))
}

// Rule returns the cotangents of X = op(A)⁻¹·B, where only the part t of A is read
// (Giles, "An extended collection of matrix derivative results", 2008, §2.3.1):
//
//	dB = op(A)⁻ᴴ·G    dA = op(−dB·Xᴴ), masked to t
func Rule(a, b, x, g *ops.Expr, op backend.Op, t backend.Triangle, solver Solver) (da, db *ops.Expr) {
	db = solver.Solve(g, op^backend.Adjoint, Unchecked)
	return prim.OuterSum(op, -1, t, a.Shape(), db, x), prim.SumTo(db, b.Shape())
}
