package divide

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/backsolve/backsolve/internal/cpu/kernel"
)

const epsilon = 0x1p-52

// draws are ways to draw element i of a diagonal of n.
var draws = []func(r *rand.Rand, i, n int) float64{
	func(r *rand.Rand, _, _ int) float64 { return r.NormFloat64() },
	func(*rand.Rand, int, int) float64 { return 1 },
	func(*rand.Rand, int, int) float64 { return 0 },
	func(r *rand.Rand, _, _ int) float64 { return float64(r.IntN(3) - 1) },
	func(r *rand.Rand, _, _ int) float64 { return 1 + epsilon*float64(r.IntN(8)) },
	func(r *rand.Rand, _, _ int) float64 { return epsilon * 8 * r.NormFloat64() },
	func(r *rand.Rand, _, _ int) float64 { return math.Ldexp(r.NormFloat64(), -r.IntN(60)) },
	func(r *rand.Rand, _, _ int) float64 { return math.Ldexp(r.NormFloat64(), -r.IntN(1075)) },
	func(r *rand.Rand, _, _ int) float64 { return math.Ldexp(1, -26*r.IntN(3)) },
	func(r *rand.Rand, i, _ int) float64 { return math.Ldexp(r.NormFloat64(), -5*i) },
	func(r *rand.Rand, i, n int) float64 { return math.Ldexp(r.NormFloat64(), -40*min(i, n-1-i)) },
	func(r *rand.Rand, i, n int) float64 { return math.Ldexp(r.NormFloat64(), -9*max(i-n/2, n/2-i)) },
	func(_ *rand.Rand, i, _ int) float64 { return math.Abs(float64(i%21 - 10)) },
	func(_ *rand.Rand, i, _ int) float64 { return math.Ldexp(1, -30*(i%7/6)) },
}

// TestHardDiagonals pairs every kind of diagonal with every kind beside it.
func TestHardDiagonals(t *testing.T) {
	r, sets := rand.New(rand.NewPCG(1, 2)), kernel.Sets()
	for trial := range 4 * len(draws) * len(draws) {
		n, kinds := 1+r.IntN(5*leafOrder), [2]int{trial % len(draws), trial / len(draws) % len(draws)}
		d, e := make([]float64, n), make([]float64, n)
		for i := range d {
			d[i], e[i] = draws[kinds[0]](r, i, n), draws[kinds[1]](r, i, n)
		}
		e[n-1] = 0
		accuracy := [...]float64{epsilon, epsilon, 0x1p-23}[r.IntN(3)]
		for _, singular := range []bool{false, true} {
			ratio, err := worstRatio(New(sets[r.IntN(len(sets))], accuracy), d, e, singular)
			if ratio /= accuracy; err != nil || !(ratio < 30) {
				t.Errorf("trial %d, kinds %v, order %d, singular %v: ratio %.3g, error %v", trial, kinds, n, singular, ratio, err)
			}
		}
	}
}

// worstRatio returns the greatest element of A·V − U·S over ‖A‖, and of Uᵀ·U − I and Vᵀ·V − I.
// Unlike LAPACK's ratios, it makes no allowance for the order.
func worstRatio(s *Solver, d, e []float64, singular bool) (worst float64, err error) {
	n, values, solve := len(d), slices.Clone(d), s.Tridiagonal
	if singular {
		solve = s.Bidiagonal
	}
	found, converged := solve(values, slices.Clone(e), true, 1)
	defer found.Release()
	if !converged {
		return 0, fmt.Errorf("no convergence")
	}
	left, norm := found.Right, max(largest(d)+2*largest(e), 0x1p-940)
	if singular {
		left = found.Left
	}
	for place, slot := range found.Order {
		if place > 0 && values[slot] < values[found.Order[place-1]] || singular && math.Signbit(values[slot]) {
			return 0, fmt.Errorf("value %d, %v, is out of order", place, values[slot])
		}
		u, v := left.Row(slot), slices.Concat(found.Right.Row(slot)[:n], []float64{0})
		for i := range n {
			residual := d[i]*v[i] + e[i]*v[i+1] - values[slot]*u[i]
			if i > 0 && !singular {
				residual += e[i-1] * v[i-1]
			}
			worst = max(worst, math.Abs(residual)/norm)
		}
		for other, otherSlot := range found.Order[:place+1] {
			for _, basis := range []Basis{left, found.Right} {
				var dot float64
				for i, x := range basis.Row(slot)[:n] {
					dot += x * basis.Row(otherSlot)[i]
				}
				if other == place {
					dot--
				}
				worst = max(worst, math.Abs(dot))
			}
		}
	}
	return worst, nil
}

func TestIterationIsBounded(t *testing.T) {
	s := New(kernel.Sets()[0], epsilon)
	s.sweeps = 1
	for _, solve := range []func(d, e []float64, vectors bool, workers int) (Result, bool){s.Tridiagonal, s.Bidiagonal} {
		if _, converged := solve(slices.Repeat([]float64{2}, 40), slices.Repeat([]float64{1}, 40), true, 1); converged {
			t.Error("one sweep for each value was reported to be enough")
		}
	}
}

// TestSmallValuesKeepTheirDigits compares the product of the values with the determinant,
// for matrices that are graded either way and small enough to be one leaf.
func TestSmallValuesKeepTheirDigits(t *testing.T) {
	s := New(kernel.Sets()[0], epsilon)
	for _, singular := range []bool{false, true} {
		for _, reversed := range []bool{false, true} {
			const n = 8
			d, e, solve, det, pivot := make([]float64, n), make([]float64, n), s.Tridiagonal, 1.0, 0.0
			for i := range n {
				d[i], e[i] = math.Pow(1e-8, float64(i)), 3e-5*math.Pow(1e-8, float64(i))
				if i > 0 && !singular {
					pivot = d[i] - e[i-1]*e[i-1]/pivot
				} else {
					pivot = d[i]
				}
				det *= pivot
			}
			if reversed {
				slices.Reverse(d)
				slices.Reverse(e[:n-1])
			}
			if singular {
				solve = s.Bidiagonal
			}
			solve(d, e, false, 1)
			for _, value := range d {
				det /= value
			}
			if !(math.Abs(det-1) < 30*epsilon) {
				t.Errorf("singular %v, reversed %v: the determinant is %v times the values' product", singular, reversed, det)
			}
		}
	}
}
