package linalg

import (
	"math"
	"math/cmplx"
	"testing"

	"github.com/backsolve/backsolve/internal/backend"
)

func TestAccumulator(t *testing.T) {
	eachType(t, func(r rig) {
		for _, s := range [][]int{{1, 1, 1}, {70, 5, 1}, {2, 129, 3}, {1, 4500, 1}, {2, 260, 33}} {
			x := r.Uniform(s...)
			for _, backwards := range []bool{false, true} {
				r.agree(s, 1, func(b backend.Backend, in []array) (array, error) {
					return b.(backend.Accumulator).RunningSum(in[0], array{}, 1, backwards)
				}, x)
				if r.Type.IsComplex() {
					continue
				}
				levels := x.Edit(func(_, i, j int, _ complex128) complex128 {
					if i < 2 {
						return complex(math.Inf(-1), 0)
					}
					return complex(float64(i/3)/64+float64(j), 0)
				})
				r.agree(s, 1, func(b backend.Backend, in []array) (array, error) {
					return b.(backend.Accumulator).RunningSum(in[0], in[1], 1, backwards)
				}, r.Uniform(s...), levels)
			}
			if !r.Type.IsComplex() {
				x = r.Uniform(s...)
				x.Data[0], x.Data[len(x.Data)/2] = cmplx.NaN(), cmplx.NaN()
				r.agree(s, 0, func(b backend.Backend, in []array) (array, error) {
					return b.(backend.Accumulator).EarlierMax(in[0], 1)
				}, x)
			}
		}
	})
}
