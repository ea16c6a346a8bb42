package array

import (
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/shape"
)

// outerSum is the program x + y.
var outerSum = []backend.Step{{Fn: backend.Load}, {Fn: backend.Load, Args: [3]int{1}}, {Fn: backend.Add, Args: [3]int{0, 1}}}

// integers have sums that are exact in any order.
func integers(r *rand.Rand, s []int) backend.Array {
	x := make([]float32, shape.Size(s))
	for i := range x {
		x[i] = float32(r.IntN(61) - 40)
	}
	return backend.FromSlice(x, s)
}

func TestMapFolds(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for _, c := range [][4][]int{ // over, result, operands
		{{300, 7}, {300, 7}, {300, 7}, {300, 1}},
		{{3, 5, 700}, {3, 5, 700}, {3, 1, 1}, {5, 700}},
		{{70, 5, 3, 7}, {70, 5, 3, 7}, {70, 1, 1, 7}, {70, 5, 3, 1}},
		{{500, 3, 2}, {500, 1, 2}, {500, 3, 1}, {3, 2}},
		{{300, 10}, {300, 1}, {300, 10}, {300, 1}},
		{{3, 5000}, {3, 1}, {3, 1}, {5000}},
		{{partialResults / 2, 1025}, {partialResults / 2, 1}, {partialResults / 2, 1}, {1025}},
		{{5000, 3}, {3}, {5000, 3}, {}},
		{{5000, 40}, {40}, {5000, 1}, {40}},
		{{200, partialResults/2 + 5}, {partialResults/2 + 5}, {200, 1}, {partialResults/2 + 5}},
	} {
		x, y := integers(r, c[2]), integers(r, c[3])
		loop, size := shape.NewLoop(c[0], c[1], c[2], c[3]), shape.Size(c[1])
		want := map[bool][]float32{false: make([]float32, size), true: slices.Repeat([]float32{float32(math.Inf(-1))}, size)}
		sums, greatest, length := want[false], want[true], loop.Dims[len(loop.Dims)-1]
		xs, ys, inner := backend.Slice[float32](x), backend.Slice[float32](y), len(loop.Dims)-1
		for start := 0; start < loop.Size(); start += length {
			to, i, j := loop.Offset(0, start), loop.Offset(1, start), loop.Offset(2, start)
			for range length {
				sums[to], greatest[to] = sums[to]+xs[i]+ys[j], max(greatest[to], xs[i]+ys[j])
				to, i, j = to+loop.Strides[0][inner], i+loop.Strides[1][inner], j+loop.Strides[2][inner]
			}
		}
		for _, set := range kernel.Sets() {
			for greatest, want := range want {
				got, err := New(set).Map(&backend.Program{Steps: outerSum, Over: c[0], Shape: c[1], Greatest: greatest}, x, y)
				if err != nil || !slices.Equal(backend.Slice[float32](got), want) {
					t.Errorf("%v, %v, greatest %v: wrong result, or %v", set, c, greatest, err)
				}
			}
		}
	}
}

// TestMapScratchIsBounded sums a broadcast both ways. A partial sum for each run of
// rows, or for each strip of a row, would take 4 MB or 0.5 MB.
func TestMapScratchIsBounded(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1)) // each thread has strips of its own
	const n, terms = 1 << 13, 1 << 13
	r, b := rand.New(rand.NewPCG(1, 2)), New(kernel.Sets()[0])
	for _, c := range [][4][]int{{{terms, n}, {n}, {terms, 1}, {n}}, {{n, 2 * terms}, {n, 1}, {n, 1}, {2 * terms}}} {
		x, y := integers(r, c[2]), integers(r, c[3])
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := b.Map(&backend.Program{Steps: outerSum, Over: c[0], Shape: c[1]}, x, y)
		runtime.ReadMemStats(&after)
		if bytes := after.TotalAlloc - before.TotalAlloc; err != nil || bytes > 300e3 {
			t.Errorf("%v: allocated %d bytes; error %v", c, bytes, err)
		}
	}
}
