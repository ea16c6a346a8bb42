package band

import (
	"errors"
	"fmt"
	"math"
	"math/cmplx"
	"reflect"
	"testing"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/dense"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/ref"
	"github.com/backsolve/backsolve/internal/shape"
)

type rig struct{ ref.Rig }

// eachWholeRig tests the routines as a whole, so that large batches go to the lanes.
func eachWholeRig(t *testing.T, body func(rig, *Routines)) {
	for _, set := range kernel.Sets() {
		c := New(set)
		for _, typ := range ref.Types {
			t.Run(fmt.Sprint(set, "/", typ), func(t *testing.T) { body(rig{ref.NewRig(t, typ)}, c) })
		}
	}
}

func strip(a ref.Array, s backend.Strip, outside complex128) ref.Array {
	return ref.Matrix(s.Rows, s.Width, func(r, j int) complex128 {
		if lo, hi := s.Row(r); j < lo || j >= hi {
			return outside
		}
		return a.At(s.Top+r, s.Column(r, j))
	})
}

// strips stores the members, with NaN in the places that must not be read.
func (r rig) strips(strips []backend.Strip, members ...ref.Array) (arrays []backend.Array) {
	for _, s := range strips {
		parts := make([]ref.Array, len(members))
		for i, a := range members {
			parts[i] = strip(a, s, cmplx.NaN())
		}
		arrays = append(arrays, r.Host(ref.Stack([]int{len(members)}, parts...)))
	}
	return arrays
}

// sides returns a batch of random matrices, as an array and one by one.
func (r rig) sides(s ...int) (backend.Array, []ref.Array) {
	b := r.Normal(s...)
	return r.Host(b), b.Members()
}

func byRows(n, below, above int) []backend.Strip {
	return []backend.Strip{{Order: n, Rows: n, Below: below, Width: below + 1 + above}}
}

func TestBandSolve(t *testing.T) {
	layouts := [][]backend.Strip{
		backend.Diagonals(2), backend.Diagonals(3), backend.Diagonals(17), byRows(1, 0, 0), byRows(1, 2, 1), byRows(9, 0, 0),
		byRows(16, 1, 1), byRows(7, 0, 2), byRows(7, 2, 0), byRows(11, 3, 1), byRows(5, 4, 4), byRows(3, 5, 6),
	}
	eachWholeRig(t, func(r rig, c *Routines) {
		for _, strips := range layouts {
			for _, batch := range [][]int{{2}, {35}, {2, 35}} {
				band, count := backend.BandOf(strips), batch[len(batch)-1]
				a := r.Normal(count, band.Order, band.Order).Members()
				for i := range a {
					a[i] = ref.Banded(a[i], band.Below, band.Above)
				}
				lu := r.Must(c.BandLU(strips, r.strips(strips, a...)))
				for op := range backend.Adjoint + 1 {
					for _, k := range []int{1, 3}[:3-len(batch)] {
						array, b := r.sides(shape.Join(batch, band.Order, k)...)
						all := r.Read(c.BandSolve(lu, array, op.On(r.Type), true))
						r.Near(r.Read(c.BandSolveOnce(strips, r.strips(strips, a...), array, op.On(r.Type), true)), all, 0, strips, batch, op, k)
						for i, x := range all.Members() {
							r.Solves(a[i%count].Op(op), x, b[i], strips, batch, op, k, i)
						}
					}
				}
			}
		}
	})
}

func TestBandSolveNamesTheFirstBadPivot(t *testing.T) {
	eachWholeRig(t, func(r rig, c *Routines) {
		for _, strips := range [][]backend.Strip{backend.Diagonals(6), byRows(6, 2, 1)} {
			for _, count := range []int{4, 40} {
				for _, bad := range []complex128{0, cmplx.NaN(), complex(math.Inf(1), 0)} {
					a := make([]ref.Array, count)
					for i := range a {
						a[i] = ref.Identity(6)
					}
					a[2].Data[4*6+4], a[3].Data[0] = bad, 0
					lu := r.Must(c.BandLU(strips, r.strips(strips, a...)))
					array, b := r.sides(count, 6, 1)
					_, err := c.BandSolve(lu, array, backend.Plain, true)
					if e, ok := errors.AsType[*backend.PivotError](err); !ok || *e != (backend.PivotError{Member: 2, Pivot: 4}) {
						r.Fatal(strips, count, bad, err)
					}
					if _, once := c.BandSolveOnce(strips, r.strips(strips, a...), array, backend.Plain, true); !reflect.DeepEqual(once, err) {
						r.Fatal(strips, count, bad, once)
					}
					unchecked := r.Read(c.BandSolve(lu, array, backend.Transpose, false))
					if !r.Read(c.BandSolveOnce(strips, r.strips(strips, a...), array, backend.Transpose, false)).Identical(unchecked) {
						r.Fatal(strips, count, bad)
					}
					for i, x := range unchecked.Members() {
						if i != 2 && i != 3 {
							r.Near(x, b[i], 1, i)
						} else if !cmplx.IsNaN(x.At(0, 0)) || !cmplx.IsNaN(x.At(5, 0)) {
							r.Fatal(strips, count, bad, x)
						}
					}
				}
			}
		}
	})
}

func TestStripOuter(t *testing.T) {
	eachWholeRig(t, func(r rig, c *Routines) {
		for _, s := range append(backend.Diagonals(6), byRows(6, 2, 1)[0], byRows(6, 7, 8)[0], byRows(6, 0, 0)[0]) {
			for _, k := range []int{1, 3} {
				left, u := r.sides(2, 6, k)
				right, v := r.sides(2, 6, k)
				term := func(i int) ref.Array { return strip(u[i].Times(v[i].Transposed()).Scaled(-1), s, 0) }
				r.Near(r.Read(c.StripOuter(s, []int{2}, left, right)).Members()[1], term(1), 10, s, k)
				r.Near(r.Read(c.StripOuter(s, nil, left, right)), term(0).Plus(term(1)), 10, s, k)
			}
		}
	})
}

func TestBandLogDetAndItsDerivatives(t *testing.T) {
	full := dense.New(kernel.Portable)
	eachWholeRig(t, func(r rig, c *Routines) {
		for _, size := range [][2]int{{1, 0}, {1, 2}, {6, 0}, {9, 1}, {12, 3}, {5, 4}, {4, 6}} {
			n, below := size[0], size[1]
			strips, a := byRows(n, below, 0), ref.Banded(r.Definite(n), below, below)
			band, lu := r.Host(strip(a, strips[0], ref.NaN)), r.Must(full.LU(r.Host(a)))
			ldl := r.Must(c.BandLDL(band, nil))
			r.Near(r.Read(c.BandLogDet(ldl, true)).As(1, 1), r.Read(full.Det(lu, backend.DetLogAbs)).As(1, 1), float64(n), size)

			stored := func(z ref.Array) ref.Array {
				return strip(z.Plus(z.Part(backend.Lower|backend.Strict, 0)), strips[0], 0)
			}
			z, d := r.Read(full.Solve(lu, r.Host(ref.Identity(n)), backend.Plain, true)), ref.Banded(r.Definite(n), below, below)
			r.Near(r.Read(c.BandLogDetGrad(ldl)), stored(z), z.Norm(), size)
			ldl = r.Must(c.BandLDL(band, []backend.Array{r.Host(strip(d, strips[0], ref.NaN))}))
			r.Near(r.Read(c.BandLogDetGrad(ldl)), stored(z.Times(d).Times(z).Scaled(-1)), z.Norm(), size)
		}
	})
}
