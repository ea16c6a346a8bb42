package tests

import (
	"testing"

	G "gorgonia.org/gorgonia"

	bs "github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/cuda"
	"github.com/backsolve/backsolve/internal/ref"
)

// TestCUDAFirstSolve is the first thing to run on a new machine. A small system
// needs the driver and NVRTC, and a large one cuSOLVER and cuBLAS too.
func TestCUDAFirstSolve(t *testing.T) {
	gpu := openGPU(t, cuda.Config{})
	t.Log("opened", gpu.Name())
	for _, n := range []int{3, affordable(t, 500, 80)} {
		g, source := newGraph(f64), newSource(f64, 1)
		a, want := source.General(nil, n, n), source.Normal(n, 2)
		x := must(bs.Solve(g.input(a), g.input(a.Times(want))))
		g.run(t, G.WithEngine(gpu))
		miss := ref.Ratio(read(t, x.Value()).Minus(want), want)
		if t.Logf("order %d: the error is %.2g", n, miss); !(miss < 30*float64(n)*epsilon(f64)) {
			t.Fail()
		}
	}
}
