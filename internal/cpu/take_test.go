package cpu

import (
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/shape"
)

// TestIndexerOnLargeArrays reaches the tiles and the threads, which the op table's sizes do not.
func TestIndexerOnLargeArrays(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(5))
	r := rand.New(rand.NewPCG(1, 2))
	draw := func(s ...int) ([]float64, backend.Array) {
		data := make([]float64, shape.Size(s))
		for i := range data {
			data[i] = r.Float64()
		}
		return data, backend.FromSlice(data, s)
	}
	var b backend.Indexer = &Backend{}
	for _, c := range []struct{ outer, length, count, inner int }{
		{1, 100_003, 250_001, 1}, {100_003, 1, 2, 1}, {3, 5001, 7001, 7}, {700, 30, 50, 3}, {1, 2, 300_001, 1},
	} {
		x, array := draw(c.outer, c.length, c.inner)
		y, other := draw(c.outer, c.count, c.inner)
		indices := make([]int, c.count)
		for k := range indices {
			indices[k] = r.IntN(c.length)
		}
		var joined, taken []float64
		sums := make([]float64, len(x))
		for block := range c.outer {
			xs, ys := block*c.length*c.inner, block*c.count*c.inner
			joined = append(append(joined, x[xs:][:c.length*c.inner]...), y[ys:][:c.count*c.inner]...)
			for k, i := range indices {
				for j := range c.inner {
					taken = append(taken, x[xs+i*c.inner+j])
					sums[xs+i*c.inner+j] += y[ys+k*c.inner+j]
				}
			}
		}
		is := func(name string, want []float64) func(backend.Array, error) {
			return func(got backend.Array, err error) {
				if err != nil || !slices.Equal(backend.Slice[float64](got), want) {
					t.Errorf("%s at %+v differs from the plain loop; error %v", name, c, err)
				}
			}
		}
		is("Concat", joined)(b.Concat([]backend.Array{array, other}, 1))
		is("Take", taken)(b.Take(array, 1, indices))
		is("AddAt", sums)(b.AddAt(other, 1, indices, c.length))
	}
}

func TestAddAtKeepsSmallTerms(t *testing.T) {
	x := append([]float32{1 << 24}, slices.Repeat([]float32{1}, 1000)...)
	out, err := (&Backend{}).AddAt(backend.FromSlice(x, []int{len(x)}), 0, make([]int, len(x)), 1)
	if err != nil || backend.Slice[float32](out)[0] != 1<<24+1000 {
		t.Errorf("got %v, %v; want 2²⁴ + 1000", backend.Slice[float32](out), err)
	}
}
