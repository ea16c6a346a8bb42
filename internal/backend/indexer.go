package backend

import (
	"fmt"
	"slices"

	"github.com/backsolve/backsolve/internal/shape"
)

// An Indexer picks and joins the slices of arrays along one axis. Indices are in
// Go's memory on every back end, and one that is out of range is an *IndexError.
type Indexer interface {
	// Concat joins arrays whose shapes differ only along the axis.
	Concat(xs []Array, axis int) (Array, error)
	// Take returns the array whose slice k is slice indices[k] of x.
	Take(x Array, axis int, indices []int) (Array, error)
	// AddAt is the adjoint of Take. Slice i of its result, which has length of them, is the
	// sum of the slices k of x with indices[k] = i. It adds in a fixed order, and long sums in double precision.
	AddAt(x Array, axis int, indices []int, length int) (Array, error)
}

// CheckIndices reports the first index that is not a position along an axis of the given length.
func CheckIndices(indices []int, axis, length int) error {
	k := slices.IndexFunc(indices, func(i int) bool { return i < 0 || i >= length })
	if k < 0 {
		return nil
	}
	return &IndexError{Index: indices[k], Position: k, Axis: axis, Length: length}
}

// An IndexError is an index that is out of range. Its position counts in row-major order.
type IndexError struct{ Index, Position, Axis, Length int }

func (e *IndexError) Error() string {
	return fmt.Sprintf("index %d, at position %d of the indices, is out of range for axis %d of length %d", e.Index, e.Position, e.Axis, e.Length)
}

// SortTerms returns a table in which table[table[i]:table[i+1]] lists the positions of i among the indices.
func SortTerms(indices []int, length int) []int {
	table := make([]int, length+1+len(indices))
	for _, i := range indices {
		table[i]++
	}
	end := length + 1
	for i, count := range table[:length+1] {
		end += count
		table[i] = end
	}
	for k, i := range slices.Backward(indices) {
		table[i]--
		table[table[i]] = k
	}
	return table
}

// Joined returns the shape of the concatenation of xs.
func Joined(xs []Array, axis int) []int {
	length := 0
	for _, x := range xs {
		length += x.Shape[axis]
	}
	return shape.With(xs[0].Shape, axis, length)
}
