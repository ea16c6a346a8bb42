package formula

import (
	"math"
	"slices"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/shape"
)

// maxElements keeps byte counts and sums of offsets far from overflow.
const maxElements = min(1<<40, math.MaxInt/32)

// CheckShape refuses a shape that is negative or past the library's limits.
func CheckShape(s []int) {
	if len(s) > shape.MaxRank {
		Failf("an array may have %d axes at most; got %d", shape.MaxRank, len(s))
	}
	size := 1
	for _, n := range s {
		if n < 0 {
			Failf("shape %s has a negative length", shape.String(s))
		}
		if n > maxElements/size {
			Failf("shape %s is too large: an array may have %d elements at most", shape.String(s), maxElements)
		}
		size *= max(n, 1)
	}
}

// CheckNumbers refuses indices where numbers are needed.
func CheckNumbers[E Alike](x *E) {
	if TermOf(x).typ == backend.Int {
		Failf("an operand of shape %v has type int; need float32, float64, complex64 or complex128", Unwrap(x))
	}
}

// CheckResults refuses what a user's function may not return.
func CheckResults[E Alike](results []*E) {
	for i, x := range UnwrapAll(results) {
		if x == nil || x.term == nil {
			Failf("result %d is nil", i+1)
		}
	}
}

// Axis returns the number of one of x's axes, which may be given counting from the end.
func Axis[E Alike](x *E, axis int) int {
	rank := Unwrap(x).Rank()
	if axis < -rank || axis >= rank {
		Failf("shape %v has no axis %d", Unwrap(x), axis)
	}
	return (axis + rank) % rank
}

// Matrices refuses an x that is not a stack of matrices, and takes its shape apart.
func Matrices[E Alike](x *E) (batch []int, rows, cols int) {
	if Unwrap(x).Rank() < 2 {
		Failf("need a matrix or a stack of them, (..., m, n); got shape %v", Unwrap(x))
	}
	return shape.Split(Unwrap(x).Shape())
}

// Square is Matrices for square matrices.
func Square[E Alike](x *E) (batch []int, n int) {
	if e := Unwrap(x); e.Rank() < 2 || e.Dim(-2) != e.Dim(-1) {
		Failf("need a square matrix or a stack of them, (..., n, n); got shape %v", e)
	}
	batch, n, _ = Matrices(x)
	return batch, n
}

// SameType refuses operands of different types.
func SameType[E Alike](xs ...*E) {
	for _, x := range xs[1:] {
		if first, other := TermOf(xs[0]).typ, TermOf(x).typ; other != first {
			Failf("the operands must have one type; got %v and %v", first, other)
		}
	}
}

// Batch returns the batch shape that two stacks of matrices of one type broadcast to.
func Batch[E Alike](a, b *E) []int {
	SameType(a, b)
	aBatch, _, _ := Matrices(a)
	bBatch, _, _ := Matrices(b)
	batch, ok := shape.Broadcast(aBatch, bBatch)
	if !ok {
		Failf("the batch axes must broadcast; got shapes %v and %v", Unwrap(a), Unwrap(b))
	}
	return batch
}

// MustMatch refuses an x whose type or shape is not other's.
func MustMatch[E Alike](name string, x *E, otherName string, other *E) {
	if got, want := Unwrap(x), Unwrap(other); got.Type() != want.Type() || !slices.Equal(got.shape, want.shape) {
		Failf("the %s must have the %s's type and shape, %v %v; got %v %v", name, otherName, want.Type(), want, got.Type(), got)
	}
}
