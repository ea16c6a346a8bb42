package cpu

import (
	"errors"
	"fmt"
	"math"
	"testing"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
)

func TestUpdateAndItsGradientAgreeWithFactoringAgain(t *testing.T) {
	eachRig(t, tinyBlocking, func(r rig) {
		u := r.typed.(backend.Updater)
		for _, size := range [][2]int{{1, 1}, {2, 3}, {12, 1}, {13, 2}, {37, 1}, {25, 4}} {
			for _, sign := range []complex128{1, -1} {
				n, k, down := size[0], size[1], sign == -1
				phases := r.random(n, 1)
				l := r.dominant(n).part(backend.Lower, 0).times(tabulate(n, n, func(i, j int) complex128 {
					return eye(n).at(i, j) * (phases.at(i, 0) + complex(math.Copysign(2, real(phases.at(i, 0))), 0))
				}))
				v, g := r.random(n, k).scaled(complex(0.3/math.Sqrt(float64(n*k)), 0)), r.random(n, n)
				out, err := u.CholeskyUpdate(r.array(l.part(backend.Lower, complex(math.NaN(), 0))), r.array(v), down, true)
				a := l.times(l.op(backend.Adjoint)).plus(sign, v.times(v.op(backend.Adjoint)))
				want := r.matrix(r.Cholesky(r.array(a), false, true))
				r.near(r.matrix(out[0], err), want, want.norm(), size, down)

				grads, err := u.CholeskyUpdateGrad(out[0], out[1], r.array(g), down)
				s := r.matrix(r.CholeskyGrad(out[0], r.array(g), false)).scaled(2)
				r.near(r.matrix(grads[0], err), s.times(l).part(backend.Lower, 0), s.norm()*l.norm(), size, down, "dL")
				r.near(r.matrix(grads[1], err), s.times(v).scaled(sign), s.norm()*v.norm(), size, down, "dV")
			}
		}
	})
}

func TestUpdateOfASingularFactor(t *testing.T) {
	eachRig(t, tinyBlocking, func(r rig) {
		u, v, g := r.typed.(backend.Updater), r.dominant(5), r.random(5, 5)
		out, err := u.CholeskyUpdate(r.array(eye(5).scaled(0)), r.array(v), false, true)
		l := r.matrix(out[0], err)
		r.near(l.times(l.op(backend.Adjoint)), v.times(v.op(backend.Adjoint)), v.norm())
		grads, err := u.CholeskyUpdateGrad(out[0], out[1], r.array(g), false)
		s := r.matrix(r.CholeskyGrad(out[0], r.array(g), false)).scaled(2)
		r.near(r.matrix(grads[0], err), eye(5).scaled(0), s.norm())
		r.near(r.matrix(grads[1], err), s.times(v), s.norm())
	})
}

func TestDowndateNamesTheFirstBadPivot(t *testing.T) {
	eachRig(t, tinyBlocking, func(r rig) {
		unit := func(i int, size complex128) dense {
			return tabulate(30, 1, func(j, _ int) complex128 { return size * eye(30).at(i, j) })
		}
		_, err := r.typed.(backend.Updater).CholeskyUpdate(r.array(eye(30)), r.stack([]int{3}, unit(3, 0.5), unit(17, 1), unit(2, 3)), true, true)
		if bad, ok := errors.AsType[*backend.PivotError](err); !ok || *bad != (backend.PivotError{Member: 1, Pivot: 17}) {
			r.Fatal(err)
		}
	})
}

func BenchmarkUpdate(b *testing.B) {
	for _, size := range [][3]int{{1, 1024, 1}, {1, 1024, 4}, {4096, 8, 1}} {
		c, count, n := New(kernel.Sets()[0]), size[0], size[1]
		l, v := gaussian[float64](count, n, n, float64(10*n)), gaussian[float64](count, n, size[2], 0)
		for _, down := range []bool{false, true} {
			b.Run(fmt.Sprint(size, down), func(b *testing.B) {
				for b.Loop() {
					out, _ := c.CholeskyUpdate(l, v, down, false)
					grads, _ := c.CholeskyUpdateGrad(out[0], out[1], l, down)
					for _, x := range append(out, grads...) {
						c.Free(x)
					}
				}
			})
		}
	}
}
