package cpu

import (
	"errors"
	"fmt"
	"math"
	"math/cmplx"
	"testing"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
)

// eachBandRig tests the back end as a whole, so that large batches go to the lanes.
func eachBandRig(t *testing.T, body func(rig, *Backend)) {
	for _, set := range kernel.Sets() {
		c := New(set)
		for typ := range backend.Complex128 + 1 {
			t.Run(fmt.Sprint(set, "/", typ), func(t *testing.T) { body(newRig(t, c, typ), c) })
		}
	}
}

func (a dense) banded(below, above int) dense {
	return tabulate(a.m, a.n, func(i, j int) complex128 {
		if j < i-below || j > i+above {
			return 0
		}
		return a.at(i, j)
	})
}

func (a dense) strip(s backend.Strip, outside complex128) dense {
	return tabulate(s.Rows, s.Width, func(r, j int) complex128 {
		if lo, hi := s.Row(r); j < lo || j >= hi {
			return outside
		}
		return a.at(s.Top+r, s.Column(r, j))
	})
}

// strips stores the members, with NaN in the places that must not be read.
func (r rig) strips(strips []backend.Strip, members ...dense) (arrays []backend.Array) {
	for _, s := range strips {
		parts := make([]dense, len(members))
		for i, a := range members {
			parts[i] = a.strip(s, cmplx.NaN())
		}
		arrays = append(arrays, r.stack([]int{len(members)}, parts...))
	}
	return arrays
}

func byRows(n, below, above int) []backend.Strip {
	return []backend.Strip{{Order: n, Rows: n, Below: below, Width: below + 1 + above}}
}

func TestBandSolve(t *testing.T) {
	layouts := [][]backend.Strip{
		backend.Diagonals(2), backend.Diagonals(3), backend.Diagonals(17), byRows(1, 0, 0), byRows(1, 2, 1), byRows(9, 0, 0),
		byRows(16, 1, 1), byRows(7, 0, 2), byRows(7, 2, 0), byRows(11, 3, 1), byRows(5, 4, 4), byRows(3, 5, 6),
	}
	eachBandRig(t, func(r rig, c *Backend) {
		for _, strips := range layouts {
			for _, batch := range [][]int{{2}, {35}, {2, 35}} {
				band, count := backend.BandOf(strips), batch[len(batch)-1]
				_, a := r.randoms([]int{count}, band.Order, band.Order)
				for i := range a {
					a[i] = a[i].banded(band.Below, band.Above)
				}
				lu := r.must(c.BandLU(strips, r.strips(strips, a...)))
				for op := range backend.Adjoint + 1 {
					for _, k := range []int{1, 3}[:3-len(batch)] {
						array, b := r.randoms(batch, band.Order, k)
						for i, x := range r.members(c.BandSolve(lu, array, op.On(r.typ), true)) {
							r.solves(a[i%count].op(op), x, b[i], strips, batch, op, k, i)
						}
					}
				}
			}
		}
	})
}

func TestBandSolveNamesTheFirstBadPivot(t *testing.T) {
	eachBandRig(t, func(r rig, c *Backend) {
		for _, strips := range [][]backend.Strip{backend.Diagonals(6), byRows(6, 2, 1)} {
			for _, count := range []int{4, 40} {
				for _, bad := range []complex128{0, cmplx.NaN(), complex(math.Inf(1), 0)} {
					a := make([]dense, count)
					for i := range a {
						a[i] = eye(6)
					}
					a[2].data[4*6+4], a[3].data[0] = bad, 0
					lu := r.must(c.BandLU(strips, r.strips(strips, a...)))
					array, b := r.randoms([]int{count}, 6, 1)
					_, err := c.BandSolve(lu, array, backend.Plain, true)
					if e, ok := errors.AsType[*backend.PivotError](err); !ok || *e != (backend.PivotError{Member: 2, Pivot: 4}) {
						r.Fatal(strips, count, bad, err)
					}
					for i, x := range r.members(c.BandSolve(lu, array, backend.Transpose, false)) {
						if i != 2 && i != 3 {
							r.near(x, b[i], 1, i)
						} else if !cmplx.IsNaN(x.at(0, 0)) || !cmplx.IsNaN(x.at(5, 0)) {
							r.Fatal(strips, count, bad, x)
						}
					}
				}
			}
		}
	})
}

func TestStripOuter(t *testing.T) {
	eachBandRig(t, func(r rig, c *Backend) {
		for _, s := range append(backend.Diagonals(6), byRows(6, 2, 1)[0], byRows(6, 7, 8)[0], byRows(6, 0, 0)[0]) {
			for _, k := range []int{1, 3} {
				left, u := r.randoms([]int{2}, 6, k)
				right, v := r.randoms([]int{2}, 6, k)
				term := func(i int) dense { return u[i].times(v[i].op(backend.Transpose)).scaled(-1).strip(s, 0) }
				r.near(r.members(c.StripOuter(s, []int{2}, left, right))[1], term(1), 10, s, k)
				r.near(r.matrix(c.StripOuter(s, nil, left, right)), term(0).plus(1, term(1)), 10, s, k)
			}
		}
	})
}

func TestBandLogDetAndItsDerivatives(t *testing.T) {
	eachBandRig(t, func(r rig, c *Backend) {
		for _, size := range [][2]int{{1, 0}, {1, 2}, {6, 0}, {9, 1}, {12, 3}, {5, 4}, {4, 6}} {
			n, below := size[0], size[1]
			strips, a := byRows(n, below, 0), r.definite(n).banded(below, below)
			band, lu := r.strips(strips, a)[0], r.must(c.LU(r.array(a)))
			ldl := r.must(c.BandLDL(band, nil))
			r.near(square(r.elements(c.BandLogDet(ldl, true))...), square(r.elements(c.Det(lu, backend.DetLogAbs))...), float64(n), size)

			stored := func(z dense) dense { return z.plus(1, z.part(backend.Lower|backend.Strict, 0)).strip(strips[0], 0) }
			z, d := r.matrix(c.Solve(lu, r.array(eye(n)), backend.Plain, true)), r.definite(n).banded(below, below)
			r.near(r.matrix(c.BandLogDetGrad(ldl)), stored(z), z.norm(), size)
			ldl = r.must(c.BandLDL(band, r.strips(strips, d)))
			r.near(r.matrix(c.BandLogDetGrad(ldl)), stored(z.times(d).times(z).scaled(-1)), z.norm(), size)
		}
	})
}
