package linalg

import (
	"testing"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/shape"
)

func TestIndexer(t *testing.T) {
	eachType(t, func(r rig) {
		for _, c := range []struct {
			shape       []int
			axis, count int
		}{{[]int{1}, 0, 1}, {[]int{300}, 0, 70}, {[]int{3, 5, 7}, 1, 9}, {[]int{2, 3}, 1, 400}, {[]int{2, 3}, 0, 3000}} {
			length, indices := c.shape[c.axis], make([]int, c.count)
			for k := range indices {
				indices[k] = r.IntN(length)
			}
			x, taken := r.Uniform(c.shape...), r.Uniform(shape.With(c.shape, c.axis, c.count)...)
			r.agree(c, 0, func(b backend.Backend, in []array) (array, error) {
				return b.(backend.Indexer).Concat(in, c.axis)
			}, x, taken, x)
			for _, last := range []int{indices[0], -1, length} {
				indices[c.count-1] = last
				r.agree(c, 0, func(b backend.Backend, in []array) (array, error) {
					return b.(backend.Indexer).Take(in[0], c.axis, indices)
				}, x)
				r.agree(c, 1, func(b backend.Backend, in []array) (array, error) {
					return b.(backend.Indexer).AddAt(in[0], c.axis, indices, length)
				}, taken)
			}
		}
	})
}

func TestCast(t *testing.T) {
	eachType(t, func(r rig) {
		r.agree("cast", 0, func(b backend.Backend, in []array) (array, error) {
			return b.(backend.Caster).Cast(in[0], r.Type^backend.Float64)
		}, r.Uniform(3, 100))
	})
}
