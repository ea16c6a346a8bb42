package ops_test

import (
	"runtime"
	"slices"
	"testing"

	"gorgonia.org/tensor"

	"github.com/backsolve/backsolve/ops"
)

func ramp(n int) *tensor.Dense {
	data := make([]float64, n)
	for i := range data {
		data[i] = float64(i)
	}
	return tensor.New(tensor.WithShape(n), tensor.WithBacking(data))
}

// TestSlicesOutliveTheirOperands reads slices, and slices of those, after other arrays have
// had the chance to take their operand's memory. The lengths lie on both sides of the placed arrays' limit.
func TestSlicesOutliveTheirOperands(t *testing.T) {
	for _, n := range []int{8, 512, 600, 1400, 4096} {
		f := ops.Compile("Slices", func(in exprs) exprs {
			tail := ops.Slice(ops.Flip(in[0], 0), 0, n/4, n)
			inner := ops.Slice(tail, 0, n/4, 3*n/4)
			later := ops.Flip(ops.Concat(0, inner, ops.Slice(in[0], 0, 0, n/2)), 0)
			last := ops.Flip(ops.Shift(ops.Flip(later, 0), 0.5), 0)
			return exprs{ops.Concat(0, last, inner, ops.Slice(last, 0, 1, 3))}
		})
		x := ramp(n).Float64s()
		inner := slices.Clone(x[:n/2])
		slices.Reverse(inner)
		last := slices.Concat(inner, x[:n/2])
		slices.Reverse(last)
		for i := range last {
			last[i] += 0.5
		}
		for range 2 {
			if got := must(f.Call(ramp(n)))[0].Float64s(); !slices.Equal(got, slices.Concat(last, inner, last[1:3])) {
				t.Fatalf("length %d: got %v", n, got)
			}
		}
	}
}

func TestSlicesThatAreResultsShareNothing(t *testing.T) {
	for _, n := range []int{8, 4096} {
		f := ops.Compile("Slices", func(in exprs) exprs {
			flipped := ops.Flip(in[0], 0)
			return exprs{ops.Slice(in[0], 0, 1, n), flipped, ops.Slice(flipped, 0, 0, n-1), ops.Slice(ops.Slice(flipped, 0, 0, n-2), 0, 0, n-3)}
		})
		x := ramp(n)
		arrays := append(must(f.Call(x)), x)
		for i, a := range arrays {
			if err := a.Memset(float64(i)); err != nil {
				t.Fatal(err)
			}
		}
		must(f.Call(ramp(n)))
		for i, a := range arrays {
			if !slices.Equal(a.Float64s(), repeated(float64(i), a.Size()).Float64s()) {
				t.Errorf("length %d: array %d was overwritten", n, i)
			}
		}
	}
}

func TestContiguousSlicesAreNotCopied(t *testing.T) {
	const n = 1 << 20
	x, f := ramp(n), ops.Compile("Tail", func(in exprs) exprs { return exprs{ops.Max(ops.Slice(in[0], 0, 1, n))} })
	before := heap()
	must(f.Call(x))
	var after runtime.MemStats
	if runtime.ReadMemStats(&after); after.HeapAlloc > before+4*n {
		t.Errorf("the call took %d bytes", after.HeapAlloc-before)
	}
}
