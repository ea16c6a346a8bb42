package linalg

import (
	"testing"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/ref"
)

func bandSolve(strips []backend.Strip, op backend.Op, check bool) call {
	return func(b backend.Backend, in []array) (array, error) {
		lu, err := b.(backend.BandSolver).BandLU(strips, in[1:])
		if err != nil {
			return lu, err
		}
		return b.(backend.BandSolver).BandSolve(lu, in[0], op, check)
	}
}

func TestTridiagonal(t *testing.T) {
	eachType(t, func(r rig) {
		for _, op := range ref.Ops {
			// Small diagonal elements force exchanges, and an even order keeps the matrix well conditioned.
			for _, n := range []int{2, 6} {
				diag := r.Uniform(300, n, 1).Scaled(0.1)
				r.agree(op, 16*n, bandSolve(backend.Diagonals(n), op.On(r.Type), true), r.Normal(2, 1, n, 2), r.Positive(n-1, 1), diag, r.Positive(300, n-1, 1))
			}
			band := r.Uniform(3, 9, 3).Entries(func(i, j int, x complex128) complex128 {
				if i+j == 0 || i+j == 10 {
					return ref.NaN
				}
				return x + []complex128{0, 4, 0}[j]
			})
			byRows := []backend.Strip{{Order: 9, Rows: 9, Below: 1, Width: 3}}
			r.agree(op, 9, bandSolve(byRows, op.On(r.Type), true), r.Normal(3, 9, 1), band)
			clear(band.Row(9 + 8))
			for _, check := range []bool{true, false} {
				r.agree("singular", 9, bandSolve(byRows, op.On(r.Type), check), r.Normal(3, 9, 1), band)
			}
		}
	})
}

func TestStripOuter(t *testing.T) {
	eachType(t, func(r rig) {
		for _, s := range append(backend.Diagonals(5), backend.Strip{Order: 5, Rows: 5, Below: 2, Width: 9}) {
			for _, batch := range [][]int{nil, {3, 1}, {4}, {3, 4}} {
				r.agree(s, 24, func(b backend.Backend, in []array) (array, error) {
					return b.(backend.BandSolver).StripOuter(s, batch, in[0], in[1])
				}, r.Normal(3, 4, 5, 2), r.Normal(3, 4, 5, 2))
			}
		}
	})
}
