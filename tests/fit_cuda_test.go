package tests

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	bs "github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/cuda"
	"github.com/backsolve/backsolve/fit"
	"github.com/backsolve/backsolve/ops"
)

// A fit on a device sends its data once, frees them, and agrees with the CPU, wherever its parameter and results lie.
func TestCUDAFit(t *testing.T) {
	const rows = 500
	x, y := make([]float64, 2*rows), make([]float64, rows)
	for i := range y {
		x[2*i], x[2*i+1], y[i] = 1, math.Sin(float64(i)), float64(i%7)
	}
	run := func(gpu *cuda.Engine, resident bool) []float64 {
		g, config := G.NewGraph(), fit.Config{}
		beta := must(bs.Input(g, "beta", []float64{0, 0}))
		loss := must(ops.Build("Poisson", func(in []*ops.Expr) *ops.Expr {
			eta := ops.MatMul(in[1], in[0])
			return ops.Sum(ops.Sub(ops.Exp(eta), ops.Mul(in[2], eta)))
		}, beta, must(bs.Input(g, "x", x, rows, 2)), must(bs.Input(g, "y", y))))
		if gpu != nil {
			config.Engine = gpu
		}
		if resident {
			must(0, G.Let(beta, must(gpu.Upload(beta.Value().(tensor.Tensor)))))
		}
		result := must(fit.Minimize(t.Context(), loss, G.Nodes{beta}, config))
		if gpu != nil && (gpu.Stats().BytesUp > 2*8*3*rows || gpu.Stats().LiveBytes > 8*rows) {
			t.Errorf("after %d evaluations: %+v", result.Evaluations, gpu.Stats())
		}
		return slices.Concat(beta.Value().Data().([]float64), must(result.StandardErrors(must(bs.Exp(beta)))))
	}
	want := run(nil, false)
	for _, keep := range []bool{false, true} {
		if got := run(openGPU(t, cuda.Config{KeepResults: keep}), keep); !floats.EqualApprox(got, want, 1e-7) {
			t.Errorf("keeping results %v: got %v, want %v", keep, got, want)
		}
	}
}
