package dense

import (
	"math"
	"math/cmplx"
	"testing"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/exact"
	"github.com/backsolve/backsolve/internal/ref"
)

// wideExpm returns exp(A) and its derivative along E, by a short series and many squarings of very long numbers.
func wideExpm(a, e ref.Array) (value, change ref.Array) {
	n, squarings := a.Cols(), 24+max(0, math.Ilogb(a.Largest()))
	type matrix = []exact.Number
	plusProduct := func(identity complex128, x, y matrix, c complex128) matrix {
		z := make(matrix, n*n)
		for at := range z {
			z[at] = exact.Constant(0)
			for k := range n {
				z[at] = z[at].Add(x[at/n*n+k].Mul(y[k*n+at%n]))
			}
			if z[at] = z[at].Scale(c); at/n == at%n {
				z[at] = z[at].Shift(identity)
			}
		}
		return z
	}
	small, x := make(matrix, n*n), make(matrix, n*n)
	for at := range small {
		small[at], x[at] = exact.Variable(a.Data[at], e.Data[at], 0).Scale(complex(math.Ldexp(1, -squarings), 0)), exact.Constant(0)
	}
	for k := 6; k > 0; k-- {
		x = plusProduct(1, small, x, complex(1/float64(k), 0))
	}
	for range squarings {
		x = plusProduct(0, x, x, 1)
	}
	return ref.Matrix(n, n, func(i, j int) complex128 { return x[i*n+j].Value() }), ref.Matrix(n, n, func(i, j int) complex128 { return x[i*n+j].First() })
}

// TestExpmOverAHump has a dense matrix far from normal, whose diagonal grows large and negative on the way.
func TestExpmOverAHump(t *testing.T) {
	a := ref.Square(-4096, 4097, -4096, 4096)
	const condition = 8192 * 8192 / (2 * 64) // is ‖A‖²/2ω, for eigenvalues ±iω.
	want, _ := wideExpm(a, a)
	eachExpm(t, func(r ref.Rig, c *Routines, members int) {
		got := r.Read(c.Expm([]backend.Array{r.Host(a.Repeated([]int{members}))}, true))
		r.Near(got.Members()[0], want, condition*want.Norm(), "of", members)
	})
}

// TestExpmKeepsSlowModes measures each element by its own size, and the derivative by its greatest. An ordinary
// matrix shares the batch, and must come out as it does without stiff neighbours.
func TestExpmKeepsSlowModes(t *testing.T) {
	type stiff struct{ a, e, value, change ref.Array }
	cases := map[backend.Type]map[string]stiff{}
	for _, typ := range ref.Types {
		turn := complex128(1)
		if cases[typ] = map[string]stiff{}; typ.IsComplex() {
			turn = 1 + 2i
		}
		for name, a := range map[string]ref.Array{
			"a fast decay into a slow one": ref.Square(-1e17, 0, 1e17, -turn),
			"diagonal":                     ref.Square(-1e8, 0, 0, -turn),
			"growth beside decay":          ref.Square(3*turn, 1, 0, -1e30),
			"a chain of decays":            ref.Square(-1e12, 0, 0, 1e12, -20, 0, 0, 20, -1e-3*turn),
			"a slow rotation, coupled":     ref.Square(-0.5, 2, 1, -2, -turn, 1, 1e9, 3e9, -1e10),
			"far from normal":              ref.Square(turn, 1e20, 0, -1),
			"in different units":           ref.Square(-1, 1e12, 2e-12, -turn),
		} {
			a = a.Rounded(typ)
			e := ref.Zip(a, ref.Normals(typ, 1, a.Shape...), func(a, e complex128) complex128 { return e * complex(min(1, cmplx.Abs(a))*0x1p-50, 0) }).Rounded(typ)
			value, change := wideExpm(a, e)
			cases[typ][name] = stiff{a, e, value, change}
		}
	}
	eachExpm(t, func(r ref.Rig, c *Routines, members int) {
		for name, s := range cases[r.Type] {
			ordinary := r.Normal(s.a.Shape...).Repeated([]int{members})
			a := ordinary.Edit(func(member, i, j int, x complex128) complex128 { return [...]complex128{s.a.At(i, j), x}[member%2] })
			e, tolerance := r.Host(s.e.Repeated([]int{members})), 64*r.Type.Epsilon()
			got, changes := r.Read(c.Expm([]backend.Array{r.Host(a)}, true)).Members(), r.Read(c.Expm([]backend.Array{r.Host(a), e}, true)).Members()
			for at, want := range s.value.Data {
				if x := got[members-1].Data[at]; !(cmplx.Abs(x-want) <= tolerance*cmplx.Abs(want)) {
					r.Errorf("%s, of %d: element %d is %v, want %v", name, members, at, x, want)
				}
			}
			if miss := changes[members-1].Minus(s.change).Largest() / s.change.Largest(); !(miss <= tolerance) {
				r.Errorf("%s, of %d: the derivative is off by %v", name, members, miss)
			}
			if !got[1].Identical(r.Read(c.Expm([]backend.Array{r.Host(ordinary)}, true)).Members()[1]) {
				r.Errorf("%s, of %d: a member depends on its neighbours", name, members)
			}
		}
	})
}
