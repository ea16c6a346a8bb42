package ops_test

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"testing"

	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/solve"
)

func repeated(value float64, n int) *tensor.Dense {
	return tensor.New(tensor.WithShape(n), tensor.WithBacking(slices.Repeat([]float64{value}, n)))
}

func heap() uint64 {
	var stats runtime.MemStats
	for range 3 { // Pools let go on the second collection.
		runtime.GC()
	}
	runtime.ReadMemStats(&stats)
	return stats.HeapAlloc
}

// TestManyGoroutinesAtMixedShapes uses more shapes than the cache holds. Each program keeps 80 kB.
func TestManyGoroutinesAtMixedShapes(t *testing.T) {
	traces := 0 // The race detector watches over the promise that tracing is never concurrent.
	f := ops.Compile("Halve", func(in exprs) exprs {
		traces++
		twos := ops.Literal(slices.Repeat([]float64{2}, 10_000))
		return exprs{solve.Solve(ops.DiagEmbed(ops.Slice(twos, 0, 0, 2)), ops.Stack(0, in[0], in[0]), ops.Matrix), ops.Sum(in[0])}
	})
	round := func(first, shapes int) {
		var wg sync.WaitGroup
		for worker := range 16 {
			wg.Go(func() {
				var kept [][]*tensor.Dense
				for i := range shapes {
					kept = append(kept, must(f.Call(repeated(float64(worker), first+(i+worker)%shapes))))
				}
				for i, results := range kept {
					n, x := first+(i+worker)%shapes, float64(worker)
					if !slices.Equal(results[0].Float64s(), slices.Repeat([]float64{x / 2}, 2*n)) || results[1].ScalarValue() != x*float64(n) {
						t.Errorf("worker %d got %v for length %d", worker, results, n)
					}
				}
			})
		}
		wg.Wait()
	}
	if round(480, 64); traces != 64 {
		t.Errorf("64 shapes were traced %d times", traces)
	}
	before := heap()
	for first := 1; first < 300; first += 50 {
		round(first, 50)
	}
	if after := heap(); after > before+4<<20 {
		t.Errorf("300 more shapes took the heap from %d bytes to %d", before, after)
	}
	runtime.KeepAlive(f)
}

func TestCallTakesAnyValueAndSharesNothing(t *testing.T) {
	f := ops.Compile("Echo", func(in exprs) exprs { return exprs{in[0], in[0], ops.Literal([]float64{7, 8})} })
	transposed := tensor.New(tensor.WithShape(2, 2), tensor.WithBacking([]float32{1, 2, 3, 4}))
	must(0, transposed.T())
	for want, arg := range map[string]G.Value{
		"[1 3 2 4] [7 8]":       transposed,
		"5 [7 8]":               G.NewF64(5),
		"[(0+1i) (2+0i)] [7 8]": tensor.New(tensor.WithBacking([]complex128{1i, 2})),
	} {
		for range 2 {
			results := must(f.Call(arg))
			results[0].Zero()
			if got := fmt.Sprint(results[1].Data(), results[2].Data()); got != want {
				t.Errorf("got %s; want %s", got, want)
			}
			results[2].Zero()
		}
	}
}

func TestCallErrors(t *testing.T) {
	f := ops.Compile("Model", func(in exprs) exprs { return exprs{solve.Solve(ops.DiagEmbed(in[0]), in[1])} })
	for want, args := range map[string][]G.Value{
		"Model: solve.Solve: B, read as vectors, must be (..., 2)": {repeated(1, 2), repeated(1, 3)},
		"Model: argument 2 is nil":                                 {repeated(1, 2), (*tensor.Dense)(nil)},
		"Model: argument 1 has type bool":                          {tensor.New(tensor.WithBacking([]bool{true}))},
		"Model: too few arguments: got 1":                          {repeated(1, 2)},
	} {
		_, err := f.Call(args...)
		wantError(t, err, want)
	}
	_, err := f.Call(repeated(0, 2), repeated(1, 2))
	if _, typed := errors.AsType[*backsolve.SingularError](err); !typed {
		t.Errorf("got %v", err)
	}
	if got := fmt.Sprint(must(f.Call(repeated(4, 2), repeated(1, 2)))[0].Data()); got != "[0.25 0.25]" {
		t.Errorf("after the errors, got %s", got)
	}
}
