package schur

import (
	"flag"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
)

// threshold is LAPACK's bound on a residual in units of n·ε·‖A‖.
const threshold = 30

var rounds = flag.Int("rounds", 1, "the number of times to draw the families of matrices")

func eachType(t *testing.T, tests ...func(*testing.T)) {
	for i, test := range tests {
		t.Run(backend.Type(i).String(), test)
	}
}

// checkForm fails unless A = Z·T·Zᴴ is a Schur form.
func checkForm[T backend.Number](t *testing.T, name string, a matrix, ts, zs []T) {
	t.Helper()
	n, e := a.n, a.exponent()
	a, form, z := a.scaled(-e), widen(n, ts).scaled(-e), widen(n, zs)
	unit := float64(n) * backend.TypeOf[T]().Epsilon()
	residual, skew := a.distance(z.times(form).times(z.adjoint()))/a.norm()/unit, identity(n).distance(z.adjoint().times(z))/unit
	if !(residual < threshold && skew < threshold) {
		t.Errorf("%s, order %d: the ratios of the residual and of orthogonality are %.3g and %.3g", name, n, residual, skew)
	}
	for i := range n {
		for j := range i {
			if form.at(i, j) != 0 && (scalar.IsComplex[T]() || j < i-1 || form.at(i, i) != form.at(j, j) || form.at(j, i) == 0 ||
				math.Signbit(real(form.at(i, j))) == math.Signbit(real(form.at(j, i))) || j > 0 && form.at(j, j-1) != 0) {
				t.Fatalf("%s, order %d: element (%d, %d) is in no standard block", name, n, i, j)
			}
		}
	}
}

func TestDecompose(t *testing.T) {
	eachType(t, testDecompose[float32], testDecompose[float64], testDecompose[complex64], testDecompose[complex128])
}

func testDecompose[T backend.Number](t *testing.T) {
	rng, s := rand.New(rand.NewPCG(1, 2)), NewSolver[T](kernel.Sets()[0])
	for _, n := range slices.Repeat([]int{1, 2, 3, 4, 5, 6, 8, 13, 20}, *rounds) {
		w := s.Workspace(n)
		for _, f := range families[T](rng, n) {
			ts, form := rounded[T](f.matrix)
			zs, z := rounded[T](f.matrix)
			a := widen(n, ts)
			if fault := w.Decompose(form, z, 1); fault != 0 {
				t.Fatalf("%s, order %d: %v", f.name, n, fault)
			}
			checkForm(t, f.name, a, ts, zs)

			count, ok := w.Reorder(form, z, func(x complex128) bool { return real(x) < 0 })
			checkForm(t, f.name+", reordered", a, ts, zs)
			if f.name == "random" || f.name == "huge" {
				for i := range n {
					if !ok || scalar.Real(ts[i*n+i]) < 0 != (i < count) {
						t.Errorf("%s, order %d: eigenvalue %d is out of order", f.name, n, i)
					}
				}
			}
		}
		w.Release()
	}
}

func TestBalanceUndoesAScaling(t *testing.T) {
	const n = 6
	rng := rand.New(rand.NewPCG(3, 4))
	a := fill(n, func(i, j int) complex128 { return complex(math.Ldexp(1+rng.Float64(), 190*(i-j)), 0) })
	data, b := rounded[float64](a)
	exponents := make([]int, n)
	if !Balance(n, b, exponents) || greatest(n, b) > 32 {
		t.Errorf("the greatest element is left at %g", greatest(n, b))
	}
	for k, x := range data {
		if math.Ldexp(x, exponents[k/n]-exponents[k%n]) != real(a.data[k]) {
			t.Errorf("element %d is not scaled by its exponents", k)
		}
	}
}

// TestManyShifts lowers the order from which blocks are large. Its last order has several panels, and a window that is large too.
func TestManyShifts(t *testing.T) {
	eachType(t, testManyShifts[float32], testManyShifts[float64], testManyShifts[complex64], testManyShifts[complex128])
}

func testManyShifts[T backend.Number](t *testing.T) {
	rng, sets := rand.New(rand.NewPCG(13, 14)), kernel.Sets()
	for range *rounds {
		for i, n := range []int{9, 18, 29, 53} {
			e := newEngine[T](sets[(i+1)%len(sets)])
			e.large = 8
			var c Routines
			c.byType[backend.TypeOf[T]()] = e.run
			w := e.Workspace(n)
			for k, f := range families[T](rng, n) {
				if n > 30 && k%4 != int(backend.TypeOf[T]()) && *rounds == 1 {
					continue
				}
				ts, form := rounded[T](f.matrix)
				zs, z := rounded[T](f.matrix)
				a := widen(n, ts)
				if fault := w.Decompose(form, z, 1); fault != 0 {
					t.Fatalf("%s, order %d: %v", f.name, n, fault)
				}
				checkForm(t, f.name, a, ts, zs)
				solveAll(t, &c, batchOf[T](f.matrix))[0].check(t, f.name, backend.TypeOf[T]())
			}
			w.Release()
		}
	}
}
