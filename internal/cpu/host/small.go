package host

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/pool"
	"github.com/backsolve/backsolve/internal/shape"
)

// Scratch is the working memory of kernels for small arrays, which run one at a time.
type Scratch[T backend.Number] struct{ spare []T }

// Take returns n elements that any other of the kernels may overwrite.
func (s *Scratch[T]) Take(n int) []T {
	if len(s.spare) < n {
		s.spare = pool.Get[T](2 * n)
	}
	return s.spare[:n]
}

// OutsideBand lists the positions in a stack of matrices where column − row is outside [lo, hi].
func OutsideBand(s []int, lo, hi int) (list []int32) {
	_, rows, cols := shape.Split(s)
	for i := range shape.Size(s) {
		if offset := i%cols - i/cols%rows; offset < lo || offset > hi {
			list = append(list, int32(i))
		}
	}
	return list
}

// Zero clears the listed elements of x.
func Zero[T backend.Number](x []T, list []int32) {
	for _, position := range list {
		x[position] = 0
	}
}
