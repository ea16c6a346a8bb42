package graphs_test

import (
	"fmt"
	"strings"
	"testing"

	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/cuda"
	"github.com/backsolve/backsolve/graphs"
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cudatest"
)

func newGPU(t *testing.T) *cuda.Engine {
	t.Helper()
	target := cudatest.Find(t)
	gpu, err := cuda.NewEngine(cuda.Config{LibraryDir: target.LibraryDir, CacheDir: target.CacheDir})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = gpu.Close() }) // Nothing is left to check.
	return gpu
}

// With the data uploaded, a training step sends up its parameter and brings back that one's gradient and the loss.
func TestOnlyParametersCrossTheBus(t *testing.T) {
	gpu := newGPU(t)
	for _, c := range models() {
		switch c.name {
		case "NormalKL", "NormalSample", "RidgeLeaveOneOut per feature", "LocalLinearLeaveOneOut shared", "GP.LogLikelihood", "SparseGP.LowerBound":
		default:
			continue
		}
		t.Run(c.name, func(t *testing.T) {
			out, in, _ := c.instance(t, tensor.Float64, unbatched)
			param, loss := in[2], G.Must(backsolve.Sum(out))
			grads, err := backsolve.Grad(loss, param)
			if err != nil {
				t.Fatal(err)
			}
			wantLoss, wantGrad := valueOf(loss), valueOf(grads[0])
			for _, n := range in {
				if data, ok := n.Value().(tensor.Tensor); ok && n != param {
					resident, err := gpu.Upload(data)
					if err == nil {
						err = G.Let(n, resident)
					}
					if err != nil {
						t.Fatal(err)
					}
				}
			}
			before := gpu.Stats()
			if err := G.NewTapeMachine(loss.Graph(), G.WithEngine(gpu)).RunAll(); err != nil {
				t.Fatal(err)
			}
			after := gpu.Stats()
			expect(t, "loss", elements(loss.Value()), wantLoss, 1e-10)
			expect(t, "gradient", elements(grads[0].Value()), wantGrad, 1e-10)

			size := int64(8 * len(wantGrad)) // the GP's amplitude, a scalar, goes up too
			if up, down := after.BytesUp-before.BytesUp, after.BytesDown-before.BytesDown; up > size+8 || down != size+8 {
				t.Errorf("%d bytes went up and %d came down, for a parameter of %d", up, down, size)
			}
		})
	}
}

// The loops of a filter and of a wide ridge regression agree with the CPU's, and never fall back to it.
func TestCUDARunsModelsWithLoops(t *testing.T) {
	gpu := newGPU(t)
	in := gappy(0).nodes(backend.Float32)
	likelihood := G.Must(stateSpace(in).LogLikelihood(in[0]))
	weights := G.Must(graphs.Ridge(in[3], G.Must(backsolve.Diagonal(in[4])), G.Must(backsolve.Diagonal(in[2]))))
	outputs := G.Nodes{likelihood, gradient(t, likelihood, in[1]), weights}
	var want [][]float64
	for _, n := range outputs {
		want = append(want, valueOf(n))
	}
	vm, err := backsolve.NewMachine(likelihood.Graph(), backsolve.MachineConfig{Outputs: outputs, Engine: gpu})
	if err == nil {
		err = vm.RunAll()
	}
	if err != nil || gpu.Stats().Fallbacks != 0 {
		t.Fatalf("got error %v and %d fallbacks", err, gpu.Stats().Fallbacks)
	}
	for i, n := range outputs {
		expect(t, n.Name(), elements(n.Value()), want[i], 1e-5)
	}

	in[2].Value().Data().([]float32)[0] = -1
	if err := vm.RunAll(); err == nil || !strings.Contains(err.Error(), "StateSpace: TransitionCov must be") {
		t.Errorf("for a negative variance, got %v", err)
	}
}

func TestCUDARunsADiffuseStartAndVaryingMatrices(t *testing.T) {
	gpu := newGPU(t)
	model, in := moving(0, 2, 1, 2, 3, 4).model(backend.Float64)
	outputs := results(model, in[0])
	outputs = append(outputs, gradient(t, outputs[6], in[1]))
	want := computed(t, outputs...)
	vm, err := backsolve.NewMachine(in[0].Graph(), backsolve.MachineConfig{Outputs: outputs, Engine: gpu})
	if err == nil {
		err = vm.RunAll()
	}
	if err != nil || gpu.Stats().Fallbacks != 0 {
		t.Fatalf("got error %v and %d fallbacks", err, gpu.Stats().Fallbacks)
	}
	for i, n := range outputs {
		expectInfinite(t, fmt.Sprint("result ", i), elements(n.Value()), want[i], 1e-10)
	}
}
