package lanes

import (
	"errors"
	"math"
	"math/cmplx"
	"slices"
	"testing"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/ref"
)

// limits returns the least subnormal number, the least normal one and the greatest power of two.
func (t trial) limits() (subnormal, least, greatest float64) {
	if t.typ.Real() == backend.Float32 {
		return 0x1p-149, 0x1p-126, 0x1p127
	}
	return 0x1p-1074, 0x1p-1022, 0x1p1023
}

// solvers returns every method that meets pivots, as a function of A alone.
func (t trial) solvers(b backend.Array) map[string]func(a backend.Array, check bool) (backend.Array, error) {
	return map[string]func(backend.Array, bool) (backend.Array, error){
		"Solve": func(a backend.Array, check bool) (backend.Array, error) {
			x := t.empty(b.Shape...)
			return x, t.LU(a).Solve(x, b, backend.Plain, check)
		},
		"TriangularSolve": func(a backend.Array, check bool) (backend.Array, error) {
			x := t.empty(b.Shape...)
			return x, t.TriangularSolve(x, a, b, backend.Upper, backend.Plain, check)
		},
		"Cholesky": func(a backend.Array, check bool) (backend.Array, error) {
			l := t.empty(a.Shape...)
			return l, t.Cholesky(l, a, false, check)
		},
	}
}

func TestBadMembers(t *testing.T) {
	const n = 5
	eachSolver(t, func(t trial) {
		good := make([]ref.Array, t.count)
		for i := range good {
			good[i] = t.Definite(n)
		}
		solvers := t.solvers(t.batch(t.randoms(n, 2)))
		solvers["TriangularSolve of a vector"] = t.solvers(t.batch(t.randoms(n, 1)))["TriangularSolve"]
		for name, solve := range solvers {
			want, err := solve(t.batch(good), true)
			t.must(err)
			for _, value := range []float64{0, math.NaN(), math.Inf(1), math.Inf(-1)} {
				first, last, pivot := t.IntN(t.count), t.count-1, t.IntN(n-1)
				as := slices.Clone(good)
				as[first], as[last] = ref.Identity(n), ref.Identity(n)
				as[last].Row(n - 1)[n-1], as[first].Row(n - 1)[n-1], as[first].Row(pivot)[pivot] = 0, 0, complex(value, 0)

				var bad *backend.PivotError
				if _, err := solve(t.batch(as), true); !errors.As(err, &bad) || *bad != (backend.PivotError{Member: first, Pivot: pivot}) {
					t.Errorf("%s with %v at pivot %d of member %d: %v", name, value, pivot, first, err)
				}
				got, err := solve(t.batch(as), false)
				t.must(err)
				for i := range t.count {
					if i != first && i != last {
						t.Near(member(got, i), member(want, i), 0, name, "neighbour", i)
					} else if slices.ContainsFunc(member(got, i).Data, func(x complex128) bool { return !cmplx.IsNaN(x) }) {
						t.Errorf("%s with %v: bad member %d is %v", name, value, i, member(got, i))
					}
				}
			}
		}
	})
}

// TestSingularLU checks that the factorization carries on past a zero column, as Adjugate needs.
func TestSingularLU(t *testing.T) {
	eachSolver(t, func(t trial) {
		packed := t.empty(t.count, 3, 3)
		t.LU(t.batch([]ref.Array{ref.Square(0, 1, 2, 0, 1, 5, 0, 2, 4)})).Unpack(packed)
		t.Near(t.members(packed)[0], ref.Square(0, 1, 2, 0, 2, 4, 0, 0.5, 3), 0)
	})
}

// TestExtremeScales uses systems whose every step is exact, so no scale is an excuse for error.
func TestExtremeScales(t *testing.T) {
	eachSolver(t, func(t trial) {
		subnormal, least, greatest := t.limits()
		phase := complex128(1)
		if t.typ.IsComplex() {
			phase = 1 - 1i
		}
		turn := func(a ref.Array) ref.Array {
			return a.Entries(func(_, _ int, x complex128) complex128 { return x * phase })
		}
		want := ref.Of([]int{2, 1}, 1, -1)
		for _, s := range []float64{subnormal, least / 8, least, greatest / 4} {
			for name, a := range map[string]ref.Array{"Solve": turn(ref.Square(2, 3, 4, 2)), "TriangularSolve": turn(ref.Square(4, 1, 0, 3))} {
				x, err := t.solvers(t.batch([]ref.Array{a.Times(want).Scaled(s)}))[name](t.batch([]ref.Array{a.Scaled(s)}), true)
				t.must(err)
				t.Near(t.members(x)[0], want, 1, name, s)
			}
			l := t.empty(t.count, 2, 2)
			t.must(t.Cholesky(l, t.batch([]ref.Array{ref.Square(4, 2, 2, 5).Scaled(s)}), false, true))
			if s >= least {
				t.Near(t.members(l)[0].Scaled(1/math.Sqrt(s)), ref.Square(2, 0, 1, 2), 1, "Cholesky", s)
			}
		}
		t.checkQR(several(func(int) ref.Array { return t.Normal(5, 3).Scaled(least * 4) }), least*4)
		t.checkQR(several(func(int) ref.Array { return t.Normal(5, 3).Scaled(greatest / 16) }), greatest/16)
	})
}

func TestDet(t *testing.T) {
	eachSolver(t, func(t trial) {
		subnormal, _, greatest := t.limits()
		phase, inf := complex128(-1), complex(math.Inf(1), 0)
		if t.typ.IsComplex() {
			phase = 1i
		}
		tiny, huge := complex(subnormal, 0), complex(greatest, 0)
		logTiny, logHuge := math.Log2(subnormal)*math.Ln2, math.Log2(greatest)*math.Ln2
		for _, c := range []struct {
			a    ref.Array
			want [3]complex128 // by DetPart
		}{
			{ref.Square(3 * phase), [3]complex128{3 * phase, phase, complex(math.Log(3), 0)}},
			{ref.Square(0, 0, 2, phase, 0, 0, 0, 4, 0), [3]complex128{8 * phase, phase, 3 * math.Ln2}},
			{ref.Square(0, phase, 1, 0), [3]complex128{-phase, -phase, 0}},
			{ref.Square(huge, 0, 0, 0, huge, 0, 0, 0, tiny), [3]complex128{huge * tiny * huge, 1, complex(2*logHuge+logTiny, 0)}},
			{ref.Square(tiny, 0, 0, tiny*phase), [3]complex128{0, phase, complex(2*logTiny, 0)}},
			{ref.Square(tiny), [3]complex128{tiny, 1, complex(logTiny, 0)}},
			{ref.Square(huge, 0, 0, huge), [3]complex128{inf, 1, complex(2*logHuge, 0)}},
			{ref.Square(0, 0, 0, inf), [3]complex128{0, 0, -inf}},
			{ref.Square(inf, 0, 0, 0), [3]complex128{ref.NaN, ref.NaN, ref.NaN}},
			{ref.Square(1, 0, 0, inf), [3]complex128{ref.NaN, ref.NaN, ref.NaN}},
			{ref.Square(0, 1, ref.NaN, 1), [3]complex128{ref.NaN, ref.NaN, ref.NaN}},
		} {
			f := t.LU(t.batch([]ref.Array{c.a}))
			for part, want := range c.want {
				out := t.empty(t.count, 1, 1)
				if backend.DetPart(part) == backend.DetLogAbs {
					out.Type = t.typ.Real()
					out.Host = out.Host[len(out.Host)-t.count*out.Type.Size():]
				}
				f.Det(out, backend.DetPart(part))
				got := t.members(out)[0].Row(0)[0]
				same := got == want || cmplx.IsNaN(got) && cmplx.IsNaN(want)
				if !same && !(cmplx.Abs(got-want)/cmplx.Abs(want) < 4*t.typ.Epsilon()) {
					t.Errorf("part %d of det %v is %v, want %v", part, c.a, got, want)
				}
			}
		}
	})
}
