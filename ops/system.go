package ops

import (
	"slices"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/node"
	"github.com/backsolve/backsolve/internal/shape"
)

// System checks a right-hand side against a and reduces every reading of it to the one
// that solvers implement: solve(b, op) finds X with op(A)·X = B for a stack of matrices B.
// A vector is a column, and X·op(A) = B is op(A)ᵀ·Xᵀ = Bᵀ.
func System(a, b *node.Expr, s Settings, solve func(b *node.Expr, op backend.Op) *node.Expr) *node.Expr {
	sameType(a, b)
	aBatch, rows, _ := Matrices(a)
	vector := s.Vector || !s.Matrix && (b.Rank() <= 1 || slices.Equal(b.Shape, a.Shape[:a.Rank()-1]))
	op := s.Op
	if s.Right {
		op ^= backend.Transpose
	}

	var columns *node.Expr
	var form string
	switch {
	case b.Rank() == 0 || !vector && b.Rank() == 1:
		node.Failf("B must be a stack of vectors, (..., n), or under Matrix of matrices; got A %v and B %v", a, b)
	case vector:
		columns, form = b.As(shape.Join(b.Shape, 1)...), "vectors, must be (..., %d)"
	case s.Right:
		columns, form = Transposed(b), "matrices, must be (..., k, %d)"
	default:
		columns, form = b, "matrices, must be (..., %d, k)"
	}
	bBatch, length, _ := shape.Split(columns.Shape)
	if length != rows {
		node.Failf("B, read as "+form+"; got A %v and B %v", rows, a, b)
	}
	if _, ok := shape.Broadcast(aBatch, bBatch); !ok {
		node.Failf("the batch axes of A and B must broadcast; got A %v and B %v", a, b)
	}

	x := solve(columns, op)
	switch {
	case vector:
		return x.As(x.Shape[:x.Rank()-1]...)
	case s.Right:
		return Transposed(x)
	}
	return x
}

// SolutionShape is the shape of X, with the given number of rows, for a and a stack of matrices b.
func SolutionShape(a, b *node.Expr, rows int) []int {
	return shape.Join(Batch(a, b), rows, b.Shape[b.Rank()-1])
}
