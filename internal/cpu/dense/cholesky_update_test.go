package dense

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"runtime"
	"testing"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/host"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/ref"
)

func eachUpdater(t *testing.T, body func(rig, *Routines)) {
	c := New(kernel.Sets()[0])
	for _, typ := range ref.Types {
		t.Run(typ.String(), func(t *testing.T) { body(newRig(t, c.byType[typ], typ), c) })
	}
}

func TestUpdateKeepsItsBitsOnAnyNumberOfThreads(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	c, l, v := New(kernel.Sets()[0]), ref.Gaussian[float64](1, 500, 500, 500), ref.Gaussian[float64](1, 500, 2, 0)
	results := func() []backend.Array {
		out, _ := c.CholeskyUpdate(l, v, false, false)
		grads, _ := c.CholeskyUpdateGrad(out[0], out[1], l, false)
		return append(out, grads...)
	}
	want := results()
	if runtime.GOMAXPROCS(7); !reflect.DeepEqual(results(), want) {
		t.Fatal("seven threads differ from one")
	}
}

func TestUpdateAndItsGradientAgreeWithFactoringAgain(t *testing.T) {
	eachUpdater(t, func(r rig, u *Routines) {
		for _, size := range [][2]int{{1, 1}, {2, 3}, {16, 1}, {17, 4}, {65, 2}, {99, 1}} {
			for _, sign := range []complex128{1, -1} {
				n, k, down := size[0], size[1], sign == -1
				phases := ref.Matrix(1, n, func(int, int) complex128 { return r.Unit() })
				l := ref.Zip(r.Dominant(n, n).Part(backend.Lower, 0), phases, func(x, phase complex128) complex128 { return x * phase })
				v, g := r.Normal(n, k).Scaled(0.3/math.Sqrt(float64(n*k))), r.Normal(n, n)
				out, err := u.CholeskyUpdate(r.Host(l.Part(backend.Lower, complex(math.NaN(), 0))), r.Host(v), down, true)
				a := l.Times(l.Adjoint()).Plus(v.Times(v.Adjoint()).Turned(sign))
				want := r.Read(r.Cholesky(r.Host(a), false, true))
				r.Near(r.Read(out[0], err), want, want.Norm(), size, down)

				grads, err := u.CholeskyUpdateGrad(out[0], out[1], r.Host(g), down)
				s := r.Read(r.CholeskyGrad(out[0], r.Host(g), false)).Scaled(2)
				r.Near(r.Read(grads[0], err), s.Times(l).Part(backend.Lower, 0), s.Norm()*l.Norm(), size, down, "dL")
				r.Near(r.Read(grads[1], err), s.Times(v).Turned(sign), s.Norm()*v.Norm(), size, down, "dV")
			}
		}
	})
}

func TestUpdateOfASingularFactor(t *testing.T) {
	eachUpdater(t, func(r rig, u *Routines) {
		v, g := r.Dominant(5, 5), r.Normal(5, 5)
		out, err := u.CholeskyUpdate(r.Host(ref.Identity(5).Scaled(0)), r.Host(v), false, true)
		l := r.Read(out[0], err)
		r.Near(l.Times(l.Adjoint()), v.Times(v.Adjoint()), v.Norm())
		grads, err := u.CholeskyUpdateGrad(out[0], out[1], r.Host(g), false)
		s := r.Read(r.CholeskyGrad(out[0], r.Host(g), false)).Scaled(2)
		r.Near(r.Read(grads[0], err), ref.Identity(5).Scaled(0), s.Norm())
		r.Near(r.Read(grads[1], err), s.Times(v), s.Norm())
	})
}

func TestDowndateNamesTheFirstBadPivot(t *testing.T) {
	eachUpdater(t, func(r rig, u *Routines) {
		unit := func(i int, size complex128) ref.Array {
			return ref.Matrix(30, 1, func(j, _ int) complex128 { return size * ref.Identity(30).At(i, j) })
		}
		_, err := u.CholeskyUpdate(r.Host(ref.Identity(30)), r.Host(ref.Stack([]int{3}, unit(3, 0.5), unit(17, 1), unit(2, 3))), true, true)
		if bad, ok := errors.AsType[*backend.PivotError](err); !ok || *bad != (backend.PivotError{Member: 1, Pivot: 17}) {
			r.Fatal(err)
		}
	})
}

func BenchmarkUpdate(b *testing.B) {
	for _, size := range [][3]int{{1, 1024, 1}, {1, 1024, 4}, {4096, 8, 1}} {
		c, count, n := New(kernel.Sets()[0]), size[0], size[1]
		l, v := ref.Gaussian[float64](count, n, n, float64(10*n)), ref.Gaussian[float64](count, n, size[2], 0)
		for _, down := range []bool{false, true} {
			b.Run(fmt.Sprint(size, down), func(b *testing.B) {
				for b.Loop() {
					out, _ := c.CholeskyUpdate(l, v, down, false)
					grads, _ := c.CholeskyUpdateGrad(out[0], out[1], l, down)
					for _, x := range append(out, grads...) {
						host.Free(x)
					}
				}
			})
		}
	}
}
