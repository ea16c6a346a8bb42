package prim

import (
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/shape"
)

// Matrices refuses an x that is not a stack of matrices, and takes its shape apart.
func Matrices(x *Expr) (batch []int, rows, cols int) {
	if x.Rank() < 2 {
		formula.Failf("need a matrix or a stack of them, (..., m, n); got shape %v", x)
	}
	return shape.Split(x.Shape())
}

// Square is Matrices for square matrices.
func Square(x *Expr) (batch []int, n int) {
	if r := x.Rank(); r < 2 || x.Shape()[r-2] != x.Shape()[r-1] {
		formula.Failf("need a square matrix or a stack of them, (..., n, n); got shape %v", x)
	}
	batch, n, _ = shape.Split(x.Shape())
	return batch, n
}

// SameType refuses operands of different types.
func SameType(xs ...*Expr) {
	for _, x := range xs[1:] {
		if x.Type() != xs[0].Type() {
			formula.Failf("the operands must have one type; got %v and %v", xs[0].Type(), x.Type())
		}
	}
}

// Batch returns the batch shape that two stacks of matrices of one type broadcast to.
func Batch(a, b *Expr) []int {
	SameType(a, b)
	aBatch, _, _ := Matrices(a)
	bBatch, _, _ := Matrices(b)
	batch, ok := shape.Broadcast(aBatch, bBatch)
	if !ok {
		formula.Failf("the batch axes must broadcast; got shapes %v and %v", a, b)
	}
	return batch
}
