package elementwise

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/guard"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
)

// arguments mixes the special values with numbers of every size.
func arguments[T float32 | float64](n int, seed uint64) []T {
	r := rand.New(rand.NewPCG(seed, 0))
	special := []float64{
		0, math.Copysign(0, -1), 1, -1, math.Inf(1), math.Inf(-1), math.NaN(), 5e-324, 1e-310, 1e-40, 0x1p-126, 0x1p-1022,
		88.7, 88.8, -87.4, -103.9, -104.1, 709.4, 709.8, -708.5, -745.1, -745.2, 65535, 65536, 1e300, math.MaxFloat32,
	}
	x := make([]T, n)
	for i := range x {
		x[i] = T([]float64{special[r.IntN(len(special))], r.NormFloat64(), 1 + r.NormFloat64()/100, 300 * r.NormFloat64(), math.Exp(40 * r.NormFloat64())}[r.IntN(5)])
	}
	return x
}

func TestKernels(t *testing.T) {
	for _, set := range kernel.Sets() {
		t.Run(set.String(), func(t *testing.T) {
			testKernels[float32](t, set, math.SmallestNonzeroFloat32)
			testKernels[float64](t, set, math.SmallestNonzeroFloat64)
		})
	}
}

func testKernels[T float32 | float64](t *testing.T, set kernel.Set, tiny float64) {
	table, portable, eps := For[T](set), realTable[T](), backend.TypeOf[T]().Epsilon()
	for _, f := range backend.Functions(backend.TypeOf[T]()) {
		for _, n := range []int{1, 3, 4, 7, 8, 15, 16, 17, 33, 5000} {
			x, y, z := guard.Copy(t, guard.After, arguments[T](n, 1)), guard.Copy(t, guard.After, arguments[T](n, 2)), guard.Copy(t, guard.After, arguments[T](n, 3))
			got, want, alone := guard.Copy(t, guard.After, make([]T, n)), make([]T, n), make([]T, 1)
			table.Fn[f](got, x, y, z)
			portable.Fn[f](want, x, y, z)
			for i := range got {
				g, w := float64(got[i]), float64(want[i])
				allowed := 0.0
				if f.Costly() {
					allowed = 3*eps*math.Abs(w) + 4*tiny
				}
				if f >= backend.Lgamma && f <= backend.Atan2Slope { // The two sides have different formulas, and errors of their own.
					allowed *= 2
				}
				if f == backend.Sin || f == backend.Cos { // package math's own reduction loses this much
					allowed += 1e-30 * min(math.Abs(float64(x[i])), 1<<16)
				}
				if g != w && !(math.Abs(g-w) <= allowed && !math.IsInf(w, 0)) && !(math.IsNaN(g) && math.IsNaN(w)) {
					t.Fatalf("%T %v(%v, %v) = %v, want %v", got[i], f, x[i], y[i], g, w)
				}
				if g == 0 && w == 0 && math.Signbit(g) != math.Signbit(w) {
					t.Fatalf("%T %v(%v, %v) = %v, want %v", got[i], f, x[i], y[i], g, w)
				}
				if table.Fn[f](alone, x[i:], y[i:], z[i:]); alone[0] != got[i] && !math.IsNaN(g) {
					t.Fatalf("%T %v(%v) is %v alone and %v among %d", got[i], f, x[i], alone[0], g, n)
				}
			}
		}
	}
	for n := 1; n < 150; n++ {
		testRuns(t, table, n)
	}
}

// testRuns takes three runs of n elements. The middle one is spoilt by a NaN, whose place moves with n.
func testRuns[T float32 | float64](t *testing.T, table *Table[T], n int) {
	x, got := guard.Copy(t, guard.After, make([]T, 3*n)), guard.Copy(t, guard.After, make([]T, 3))
	if table.Repeat(x, []T{1, 2, 3}); !slices.Equal(x, slices.Concat(slices.Repeat([]T{1}, n), slices.Repeat([]T{2}, n), slices.Repeat([]T{3}, n))) {
		t.Fatalf("three numbers repeated %d times are %v", n, x)
	}
	for i := range x {
		x[i] = -T(1 + (i+n*5/7)%n)
	}
	x[n+n*n/151] = T(math.NaN())
	if table.Sum(got, x); got[0] != -T(n*(n+1)/2) || got[2] != got[0] || !math.IsNaN(float64(got[1])) {
		t.Fatalf("the sums of runs of %d are %v", n, got)
	}
	if table.Greatest(got, x); got[0] != -1 || got[2] != -1 || !math.IsNaN(float64(got[1])) {
		t.Fatalf("the maxima of runs of %d are %v", n, got)
	}
}

func TestExactValues(t *testing.T) {
	for _, set := range kernel.Sets() {
		for f, c := range map[backend.Fn][2]float64{
			backend.Exp: {0, 1}, backend.Log: {1, 0}, backend.Sin: {0, 0}, backend.Cos: {0, 1},
			backend.Lgamma: {2, 0}, backend.Erfc: {0, 1}, backend.Erf: {6, 1},
		} {
			got := make([]float64, 1)
			if For[float64](set).Fn[f](got, c[:1], nil, nil); got[0] != c[1] {
				t.Errorf("%v: %v(%v) = %v", set, f, c[0], got[0])
			}
		}
	}
}
