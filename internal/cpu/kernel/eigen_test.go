package kernel

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/guard"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
)

func TestPasses(t *testing.T) {
	for _, s := range Sets() {
		testPasses[float32](t, s)
		testPasses[float64](t, s)
		testPasses[complex64](t, s)
		testPasses[complex128](t, s)
	}
}

// The operands are small integers, so every set must give exactly the plain loop's answer.
func testPasses[T backend.Number](t *testing.T, s Set) {
	rng, k, lanes := rand.New(rand.NewPCG(1, 2)), PassesOf[T](s), BlocksOf[T](s).Lanes
	for m := 1; m <= 9; m++ {
		for n := lanes; n <= 3*lanes; n += lanes {
			draw := func(size int) []T {
				x := guard.Copy(t, guard.Side(m%2), make([]T, size))
				for i := range x {
					x[i] = scalar.New[T](float64(rng.IntN(7)-3), float64(rng.IntN(7)-3))
				}
				return x
			}
			a, x, w, y, alone, both := draw(m*(n+1)-1), draw(n), draw(m), draw(n), draw(m), draw(m)
			wantDots, wantY := make([]T, m), slices.Clone(y)
			for i := range m {
				for j, element := range a[i*(n+1):][:n] {
					wantDots[i] += element * scalar.Conj(x[j])
					wantY[j] += w[i] * element
				}
			}
			k.Dots(m, n, &a[0], n+1, &x[0], &alone[0])
			k.DotsAndAdd(m, n, &a[0], n+1, &x[0], &both[0], &w[0], &y[0])
			if !slices.Equal(alone, wantDots) || !slices.Equal(both, wantDots) || !slices.Equal(y, wantY) {
				t.Fatalf("%v, %T, %d×%d: got %v, %v and %v; want %v twice and %v", s, a[0], m, n, alone, both, y, wantDots, wantY)
			}
		}
	}
}

// TestSecular holds each vector set to the portable one, which the tests of package divide check.
func TestSecular(t *testing.T) {
	run := func(s Set, k, n int, squared float64) []float64 {
		kernels, size := SecularOf(s), max(k, n)
		draw := func(size int, f func(i float64) float64) []float64 {
			x := guard.Copy(t, guard.Side(k%2), make([]float64, size))
			for i := range x {
				x[i] = f(float64(i))
			}
			return x
		}
		pole, weight := func(i float64) float64 { return i / 4 }, func(i float64) float64 { return 2 + math.Sin(i) }
		d, w, tau := draw(size, pole), draw(size, weight), draw(size, func(i float64) float64 { return math.Cos(i) / 32 })
		sums, weights, columns, squares := draw(4*n, pole), draw(n, pole), draw(k*(n+1)-1, pole), draw(n, pole)
		x, y := draw(n, pole), draw(n, weight)
		kernels.Rotate(n, &x[0], &y[0], 0.5, -0.25)
		kernels.Sums(k, n, &d[0], &w[0], &d[0], &tau[0], squared, &sums[0])
		kernels.Weights(k, n, &d[0], &d[0], &d[0], &tau[0], squared, &weights[0])
		kernels.Columns(k, n, &d[0], &w[0], &d[0], &tau[0], squared, &columns[0], n+1, &squares[0])
		return slices.Concat(x, y, sums, weights, columns, squares)
	}
	for _, s := range Sets()[:len(Sets())-1] {
		for _, k := range []int{1, 2, 11, 16} {
			for _, n := range []int{Group, 2 * Group} {
				for _, squared := range []float64{0, 1} {
					want := run(Portable, k, n, squared)
					for i, got := range run(s, k, n, squared) {
						if !(math.Abs(got-want[i]) <= 30*0x1p-52*math.Abs(want[i])) {
							t.Fatalf("%v, k=%d, n=%d, squared=%v: element %d is %v, want %v", s, k, n, squared, i, got, want[i])
						}
					}
				}
			}
		}
	}
}
