package kernel

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/guard"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
)

func TestPeaks(t *testing.T) {
	for _, set := range Sets() {
		testPeaks[float32](t, set)
		testPeaks[float64](t, set)
		testPeaks[complex64](t, set)
		testPeaks[complex128](t, set)
	}
}

func testPeaks[T backend.Number](t *testing.T, set Set) {
	k, random := BlocksOf[T](set), rand.New(rand.NewPCG(1, 2))
	for n := 1; n < 40; n++ {
		stride := (n + k.Lanes - 1) / k.Lanes * k.Lanes
		a := guard.Copy(t, guard.After, make([]T, n*stride))
		for i := range a {
			a[i] = scalar.New[T](random.NormFloat64(), random.NormFloat64())
		}
		for skew := range 2 {
			got, want := guard.Copy(t, guard.After, make([]T, n+stride)), make([]T, n+stride)
			k.Peaks(n, &a[0], stride, skew, &got[0], &got[n])
			if peaks(n, &a[0], stride, skew, &want[0], &want[n]); !slices.Equal(got, want) {
				t.Fatalf("%v, %T, order %d, skew %d: got %v, want %v", set, a, n, skew, got, want)
			}
		}
	}
}
