package linalg

import (
	"testing"

	"github.com/backsolve/backsolve/internal/backend"
)

func TestMinors(t *testing.T) {
	eachType(t, func(r rig) {
		for _, n := range []int{2, 5, 35} {
			a := r.Shuffled(r.Dominant(3, n, n)).Edit(func(member, i, _ int, v complex128) complex128 {
				return v * complex(float64(flag(i >= member)*(1+i))/float64(n), 0) // rank n, n − 1 and n − 2
			})
			r.agree(n, n, func(b backend.Backend, in []array) (array, error) { return b.(backend.Minors).Diagonalize(in[0]) }, a)
		}
		d := r.Uniform(4, 4).Edit(func(_, i, j int, v complex128) complex128 { return v * complex(float64(flag(j >= i)), 0) })
		for count := 2; count <= 4; count++ {
			r.agree(count, 4, func(b backend.Backend, in []array) (array, error) {
				return b.(backend.Minors).ProductsWithout(in[0], count)
			}, d)
		}
	})
}
