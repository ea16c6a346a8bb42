package array

import (
	"errors"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/shape"
)

// TestIndexerOnLargeArrays reaches the tiles and the threads, which the op table's sizes do not.
func TestIndexerOnLargeArrays(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(5))
	r := rand.New(rand.NewPCG(1, 2))
	draw := func(s ...int) ([]float64, backend.Array) {
		data := make([]float64, shape.Size(s))
		for i := range data {
			data[i] = float64(r.IntN(1 << 20)) // Sums of these are exact in any order.
		}
		return data, backend.FromSlice(data, s)
	}
	var b backend.Indexer = New(kernel.Sets()[0])
	for _, c := range []struct{ outer, length, count, inner int }{
		{1, 100_003, 250_001, 1}, {100_003, 1, 2, 1}, {3, 5001, 7001, 7}, {700, 30, 50, 3}, {1, 2, 300_001, 1}, {2, 900, 1100, 33}, {2, 5, 300, 17},
		{3, 11, 40_001, 3}, {2, 7, 4001, 19}, {1, 3, 9, bucketSums + 1},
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
		for _, bad := range []int{-1, c.length} {
			indices[c.count-1] = bad
			_, err := b.AddAt(other, 1, indices, c.length)
			if e, ok := errors.AsType[*backend.IndexError](err); !ok || e.Position != c.count-1 {
				t.Errorf("AddAt at %+v with the index %d: got %v", c, bad, err)
			}
		}
	}
}

func TestAddAtKeepsSmallTerms(t *testing.T) {
	const terms = 1 << 12
	for _, cols := range []int{1, 2, 20} {
		x := append(slices.Repeat([]float32{1 << 30}, cols), slices.Repeat([]float32{1}, terms*cols)...)
		out, err := New(kernel.Sets()[0]).AddAt(backend.FromSlice(x, []int{1 + terms, cols}), 0, make([]int, 1+terms), 1)
		if err != nil || backend.Slice[float32](out)[cols-1] != 1<<30+terms {
			t.Errorf("got %v, %v; want 2³⁰ + 2¹²", backend.Slice[float32](out), err)
		}
	}
}

// TestAddAtKeepsTheOrderOfTheIndices has sums that round, in buckets whose size depends on the threads.
func TestAddAtKeepsTheOrderOfTheIndices(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	r := rand.New(rand.NewPCG(3, 4))
	for _, c := range []struct{ length, count, cols int }{{5000, 100_000, 1}, {500, 20_000, 13}, {5000, 9000, 3}} {
		x, indices, sums := make([]float32, c.count*c.cols), make([]int, c.count), make([]float64, c.length*c.cols)
		for k := range indices {
			indices[k] = r.IntN(c.length/7) * 7
			for j := range c.cols {
				x[k*c.cols+j] = [...]float32{0x1p60, -0x1p60, r.Float32()}[r.IntN(3)]
				sums[indices[k]*c.cols+j] += float64(x[k*c.cols+j])
			}
		}
		for _, threads := range []int{1, 5} {
			runtime.GOMAXPROCS(threads)
			out, err := New(kernel.Sets()[0]).AddAt(backend.FromSlice(x, []int{c.count, c.cols}), 0, indices, c.length)
			if err != nil || !slices.EqualFunc(backend.Slice[float32](out), sums, func(x float32, y float64) bool { return x == float32(y) }) {
				t.Errorf("%+v on %d threads differs from the plain loop; error %v", c, threads, err)
			}
		}
	}
}
