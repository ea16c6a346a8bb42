package dense

import (
	"errors"
	"fmt"
	"math"
	"math/cmplx"
	"testing"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/host"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/ref"
)

// eachExpm runs body with a batch that is too small for lanes, and with one that is not.
func eachExpm(t *testing.T, body func(r ref.Rig, c *Routines, members int)) {
	for _, set := range kernel.Sets() {
		for _, typ := range ref.Types {
			t.Run(fmt.Sprint(set, "/", typ), func(t *testing.T) {
				body(ref.NewRig(t, typ), New(set), 5)
				body(ref.NewRig(t, typ), New(set), 37)
			})
		}
	}
}

// TestExpm uses A = S·diag(λ)·S⁻¹, for which the derivative multiplies S⁻¹·E·S by divided differences.
// Its members need from no squarings to six.
func TestExpm(t *testing.T) {
	eachExpm(t, func(r ref.Rig, c *Routines, members int) {
		orders := []int{1, 2, 3, 8, 9, 16}
		if members < 10 {
			orders = []int{1, 3, 16, 33}
		}
		for _, n := range orders {
			var as, es, wants, changes []ref.Array
			for i := range 5 {
				u, v := r.Uniform(n, 1), r.Uniform(1, n).Scaled(0.25/float64(n))
				s, inverse := ref.Identity(n).Plus(u.Times(v)), ref.Identity(n).Minus(u.Times(v).Turned(1/(1+v.Times(u).Data[0])))
				lambda, e := r.Uniform(n).Scaled([]float64{0, 1e-3, 1, 5, 30}[i]).Data, r.Normal(n, n)
				similar := func(x ref.Array, f func(i, j int) complex128) ref.Array {
					return s.Times(x.Entries(func(i, j int, x complex128) complex128 { return x * f(i, j) })).Times(inverse)
				}
				as, es = append(as, similar(ref.Identity(n), func(i, _ int) complex128 { return lambda[i] })), append(es, e)
				wants = append(wants, similar(ref.Identity(n), func(i, _ int) complex128 { return cmplx.Exp(lambda[i]) }))
				changes = append(changes, similar(inverse.Times(e).Times(s), func(i, j int) complex128 {
					if half := (lambda[i] - lambda[j]) / 2; half != 0 {
						return cmplx.Exp(lambda[j]+half) * cmplx.Sinh(half) / half
					}
					return cmplx.Exp(lambda[i])
				}))
			}
			batch := func(x []ref.Array) backend.Array {
				return r.Host(ref.Tabulate([]int{members, n, n}, func(at []int) complex128 { return x[at[0]%5].At(at[1], at[2]) }))
			}
			got := r.Read(c.Expm([]backend.Array{batch(as)}, true)).Members()
			gotChanges := r.Read(c.Expm([]backend.Array{batch(as), batch(es)}, true)).Members()
			for i := range members {
				if i >= 5 {
					if !got[i].Identical(got[i-5]) || !gotChanges[i].Identical(gotChanges[i-5]) {
						r.Fatalf("order %d: member %d differs from its equal", n, i)
					}
					continue
				}
				scale := max(1, as[i].Norm()) * wants[i].Norm()
				r.Near(got[i], wants[i], scale, "value", n, i)
				r.Near(gotChanges[i], changes[i], scale*es[i].Norm(), "derivative", n, i)
			}
		}
	})
}

func TestExpmAtExtremes(t *testing.T) {
	eachExpm(t, func(r ref.Rig, c *Routines, members int) {
		for name, test := range map[string]struct {
			a, want   ref.Array
			condition float64
		}{
			"decays to its mean": {ref.Square(-1000, 1000, 1000, -1000), ref.Square(0.5, 0.5, 0.5, 0.5), 1000},
			"nilpotent":          {ref.Square(0, 0x1p100, 0, 0), ref.Square(1, 0x1p100, 0, 1), 0},
			"far from normal":    {ref.Square(1, 1e4, 0, -1), ref.Square(math.E, complex(1e4*math.Sinh(1), 0), 0, 1/math.E), 1},
			"decays to nothing":  {ref.Square(-3e38, 1e38, 0, -3e38), ref.Zeros(2, 2), 0},
			"subnormal":          {ref.Square(0, 0x1p-140, 0, 0), ref.Square(1, 0x1p-140, 0, 1), 0},
		} {
			got := r.Read(c.Expm([]backend.Array{r.Host(test.a.Repeated([]int{members}))}, true))
			r.Near(got.Members()[members-1], test.want, test.condition*test.want.Norm(), name)
		}

		a := ref.Zeros(members, 2, 2)
		a.Row(2 * 3)[1], a.Row(2 * 4)[0] = complex(math.Inf(-1), 0), ref.NaN
		var bad *backend.MemberError
		if _, err := c.Expm([]backend.Array{r.Host(a)}, true); !errors.As(err, &bad) || *bad != (backend.MemberError{Member: 3, Fault: backend.NotFinite}) {
			r.Errorf("got %v, want member 3", err)
		}
		for i, x := range r.Read(c.Expm([]backend.Array{r.Host(a)}, false)).Members() {
			if spoiled := i == 3 || i == 4; spoiled && !cmplx.IsNaN(x.Data[3]) || !spoiled && !x.Identical(ref.Identity(2)) {
				r.Errorf("member %d is %v", i, x.Data)
			}
		}
	})
}

func BenchmarkExpm(b *testing.B) {
	c := New(kernel.Sets()[0])
	for _, s := range [][2]int{{4096, 3}, {256, 16}, {1, 128}} {
		for _, norm := range []float64{1, 100} {
			a := ref.Normals(backend.Float64, 1, s[0], s[1], s[1]).Scaled(norm / float64(s[1])).Host(backend.Float64)
			b.Run(fmt.Sprint(s[0], "x", s[1], "/norm=", norm), func(b *testing.B) {
				for b.Loop() {
					x, _ := c.Expm([]backend.Array{a}, true)
					host.Free(x)
				}
			})
		}
	}
}
