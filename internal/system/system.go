package system

import (
	"slices"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/shape"
	"github.com/backsolve/backsolve/ops"
)

// A Solver returns X with op(A)·X = B, for a stack of matrices B.
type Solver func(b *ops.Expr, op backend.Op) *ops.Expr

// A Matrix is what a right-hand side is read against.
type Matrix struct {
	Type   ops.Type
	Shape  []int // has the batch axes, and then two
	Length int   // is what each column of a right-hand side must have
}

// Solve checks a right-hand side against a and reduces every reading of it to the one that
// a Solver implements. A vector is a column, and X·op(A) = B is op(A)ᵀ·Xᵀ = Bᵀ.
func Solve(a, b *ops.Expr, s Settings, solver Solver) *ops.Expr { return Dense(a).Solve(b, s, solver) }

// Dense describes a stack of matrices.
func Dense(a *ops.Expr) Matrix {
	_, rows, _ := formula.Matrices(a)
	return Matrix{a.Type(), a.Shape(), rows}
}

// String gives the shape, for messages.
func (a Matrix) String() string { return shape.String(a.Shape) }

// Solve is the function of that name for a matrix that may not be dense.
func (a Matrix) Solve(b *ops.Expr, s Settings, solver Solver) *ops.Expr {
	columns, vector := a.Columns(b, s)
	op := s.Op
	if s.Right {
		op ^= backend.Transpose
	}
	x := solver(columns, op)
	switch {
	case vector:
		return x.As(x.Shape()[:x.Rank()-1]...)
	case s.Right:
		return ops.MatrixTranspose(x)
	}
	return x
}

// Columns checks a right-hand side against a. It returns it as a stack of matrices, and whether it is one of vectors.
func (a Matrix) Columns(b *ops.Expr, s Settings) (columns *ops.Expr, vector bool) {
	if a.Type != b.Type() {
		ops.Failf("the operands must have one type; got %v and %v", a.Type, b.Type())
	}
	aBatch, _, _ := shape.Split(a.Shape)
	vector = s.Vector || !s.Matrix && (b.Rank() <= 1 || slices.Equal(b.Shape(), shape.Join(aBatch, a.Length)))

	var form string
	switch {
	case b.Rank() == 0 || !vector && b.Rank() == 1:
		ops.Failf("B must be a stack of vectors, (..., n), or under Matrix of matrices; got A %v and B %v", a, b)
	case vector:
		columns, form = b.As(shape.Join(b.Shape(), 1)...), "vectors, must be (..., %d)"
	case s.Right:
		columns, form = ops.MatrixTranspose(b), "matrices, must be (..., k, %d)"
	default:
		columns, form = b, "matrices, must be (..., %d, k)"
	}
	bBatch, length, _ := shape.Split(columns.Shape())
	if length != a.Length {
		ops.Failf("B, read as "+form+"; got A %v and B %v", a.Length, a, b)
	}
	if _, ok := shape.Broadcast(aBatch, bBatch); !ok {
		ops.Failf("the batch axes of A and B must broadcast; got A %v and B %v", a, b)
	}
	return columns, vector
}

// Solution is the type and shape of X, with the given number of rows, for a and a stack of matrices b.
func Solution(a, b *ops.Expr, rows int) formula.Spec {
	return formula.Like(b, shape.Join(formula.Batch(a, b), rows, b.Dim(-1)))
}

// Simplest returns the simplest op that does what op does to matrices of x's type, so that equal solves merge.
func Simplest(op backend.Op, x *ops.Expr) backend.Op { return op.On(backend.Type(x.Type())) }
