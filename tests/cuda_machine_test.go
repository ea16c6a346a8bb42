package tests

import (
	"errors"
	"fmt"
	"testing"

	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	bs "github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/cuda"
	"github.com/backsolve/backsolve/internal/cudatest"
	"github.com/backsolve/backsolve/internal/ref"
	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/loop"
	"github.com/backsolve/backsolve/ops/solve"
)

// The graph has checks before, inside and after a loop, uploads every input, and downloads every gradient.
// A download waits again for each 4 MB that it has filled, so that Go can copy one piece while the next is on the bus.
func TestCUDAMachineWaitsOnce(t *testing.T) {
	for _, n := range []int{3, affordable(t, 300, 70)} {
		gpu, g, source := openGPU(t, cuda.Config{}), newGraph(f64), newSource(f64, 1)
		good := []array{source.Definite(n).Repeated(dims(2)), source.Dominant(3, 2, n, n), source.Dominant(2, n, n), source.Normal(2, n, 1)}
		in, wantWaits := g.inputs(good...), int64(1+8*(10*n*n+2*n)/(4<<20))
		x := must(ops.Build("steps", func(in []*ops.Expr) *ops.Expr {
			final, _ := loop.Scan(func(carry, x []*ops.Expr) (next, y []*ops.Expr) {
				return []*ops.Expr{solve.Solve(x[0], carry[0])}, nil
			}, in[1:], in[:1])
			return final[0]
		}, in[1], must(bs.CholeskySolve(must(bs.Cholesky(in[0])), in[3]))))
		cost := must(bs.Sum(must(bs.Solve(in[2], x))))
		must(0, bs.BindGrads(in, must(bs.Grad(cost, in...))))
		config := bs.MachineConfig{Outputs: G.Nodes{cost}, Params: in}
		onCPU := must(bs.NewMachine(g.ExprGraph, config))
		config.Engine = gpu
		onGPU := must(bs.NewMachine(g.ExprGraph, config))
		must(0, onGPU.RunAll()) // loads the libraries

		for _, spoilt := range []int{0, 1, 2, -1} {
			for i, a := range good {
				last := len(a.Members()) - 1
				a = a.Edit(func(member, _, j int, x complex128) complex128 {
					return when(i == spoilt && member == last && j == n-2, 0, x)
				})
				must(0, G.Let(in[i], valueOf(a, f64)))
			}
			wantErr, before := onCPU.RunAll(), gpu.Stats().Waits
			var want []array
			if wantErr == nil {
				want = gradsOf(t, in)
			}
			err := onGPU.RunAll()
			if (err == nil) != (spoilt < 0) || fmt.Sprint(err) != fmt.Sprint(wantErr) {
				t.Fatalf("order %d, input %d spoilt: got %v, want %v", n, spoilt, err, wantErr)
			}
			if waits := gpu.Stats().Waits - before; waits != wantWaits {
				t.Errorf("order %d, input %d spoilt: %d waits, want %d", n, spoilt, waits, wantWaits)
			}
			for i := range want {
				near(t, "a gradient", gradsOf(t, in)[i], want[i], 1e-10)
			}
		}
	}
}

// BenchmarkCUDAHost is the host's share of a small solve with its gradients, on a driver that does nothing.
func BenchmarkCUDAHost(b *testing.B) {
	emulator := cudatest.Emulator(b)
	for _, resident := range []bool{true, false} {
		b.Run(fmt.Sprint("resident=", resident), func(b *testing.B) {
			gpu := must(cuda.NewEngine(cuda.Config{Device: cudatest.Idle, KeepResults: resident, LibraryDir: emulator.LibraryDir, CacheDir: emulator.CacheDir}))
			g := newGraph(f64)
			in := g.inputs(ref.Identity(8), ref.Zeros(8, 1), ref.Zeros(8, 1))
			for i := 0; i < len(in) && resident; i++ {
				must(0, G.Let(in[i], must(gpu.Upload(in[i].Value().(tensor.Tensor)))))
			}
			x := must(bs.Solve(in[0], in[1]))
			vm := must(bs.NewMachine(g.ExprGraph, bs.MachineConfig{Outputs: append(must(bs.VJP(x, in[2], in[:2]...)), x), Engine: gpu}))
			must(0, vm.RunAll())
			for b.Loop() {
				must(0, vm.RunAll())
			}
			must(0, errors.Join(vm.Close(), gpu.Close()))
		})
	}
}
