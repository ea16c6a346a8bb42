package ops

import (
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/shape"
)

// Kron returns the Kronecker product A ⊗ B, whose block (i, j) is Aᵢⱼ·B. The batch axes broadcast.
// A vector is a row, and two vectors give a vector.
func Kron(a, b *Expr) *Expr {
	defer formula.In("ops.Kron")
	if a.Rank() == 0 || b.Rank() == 0 {
		Failf("need vectors or matrices; got shapes %v and %v", a, b)
	}
	left, right := a.As(shape.Pad(a.Shape(), 2)...), b.As(shape.Pad(b.Shape(), 2)...)
	batch := formula.Batch(left, right)
	aBatch, m, n := shape.Split(left.Shape())
	bBatch, p, q := shape.Split(right.Shape())
	blocks := Mul(a.As(shape.Join(aBatch, m, 1, n, 1)...), b.As(shape.Join(bBatch, 1, p, 1, q)...))
	if a.Rank() == 1 && b.Rank() == 1 {
		return blocks.As(n * q)
	}
	return blocks.As(shape.Join(batch, m*p, n*q)...)
}

// Cross returns a × b for vectors of length 3 along the last axis, without conjugation. The other axes broadcast.
func Cross(a, b *Expr) *Expr {
	defer formula.In("ops.Cross")
	formula.SameType(a, b)
	if _, ok := shape.Broadcast(a.Shape(), b.Shape()); !ok || a.Rank() == 0 || b.Rank() == 0 || a.Dim(-1) != 3 || b.Dim(-1) != 3 {
		Failf("need stacks of vectors, (..., 3), that broadcast; got shapes %v and %v", a, b)
	}
	minor := func(i, j int) *Expr {
		return Sub(Mul(Index(a, -1, i), Index(b, -1, j)), Mul(Index(a, -1, j), Index(b, -1, i)))
	}
	return Stack(-1, minor(1, 2), minor(2, 0), minor(0, 1))
}
