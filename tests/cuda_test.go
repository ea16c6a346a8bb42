package tests

import (
	"errors"
	"math"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	bs "github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/cuda"
	"github.com/backsolve/backsolve/internal/cudatest"
	"github.com/backsolve/backsolve/internal/ref"
)

// openGPU returns an engine on the GPU or else on the emulator, or skips the test.
func openGPU(t *testing.T, c cuda.Config) *cuda.Engine {
	t.Helper()
	found := cudatest.Find(t)
	c.LibraryDir, c.CacheDir = found.LibraryDir, found.CacheDir
	gpu, err := cuda.NewEngine(c)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := gpu.Close(); err != nil {
			t.Error(err)
		}
	})
	return gpu
}

// affordable is full on a GPU, and less on the cramped emulator.
func affordable(t *testing.T, full, less int) int {
	t.Helper()
	if cudatest.Find(t).Reduced() {
		return less
	}
	return full
}

func TestCUDAOps(t *testing.T) {
	if cudatest.Find(t).Unpooled() {
		t.Setenv("BACKSOLVE_CUDA_UNPOOLED", "1")
	}
	tg := target{name: "cuda", engine: openGPU(t, cuda.Config{}), maxOrder: affordable(t, 0, 129)}
	for name, run := range map[string]func(*testing.T, target){
		"element-wise": runElementwiseCases, "extremes": runExtremes, "special values": testSpecialValues, "special orders": testSpecialHighOrders,
		"table": func(t *testing.T, tg target) { runTable(t, tg) }, "cases": runCases, "VM options": runVMOptions,
		"spectral answers": testSpectralAnswers, "spectral errors": testSpectralErrors, "ties": testKnownGradientsAtTies,
		"integers": runIntsMove, "sorting": runArgOps, "running sums": runLogCumSumExpLimits,
		"determinants": testDetHessian, "hard numbers": runHardNumbers, "rank": runRankDeficiency, "least squares": runLeastSquares,
	} {
		t.Run(name, func(t *testing.T) { run(t, tg) })
	}
}

func TestCUDAStepsMoveNoIntermediateAndKeepMemoryFlat(t *testing.T) {
	const inputs, scalar = (36 + 6) * 8, 8
	gpu, g := openGPU(t, cuda.Config{}), newGraph(f64)
	cost, in := choleskyStep(g)
	must(0, bs.BindGrads(in, must(bs.Grad(cost, in...))))
	vm := G.NewTapeMachine(g.ExprGraph, G.WithEngine(gpu), G.BindDualValues(in...))
	var settled cuda.Stats
	for step := int64(1); step <= 10000; step++ {
		must(0, vm.RunAll())
		vm.Reset()
		s := gpu.Stats()
		if step <= 2 {
			settled = s
		}
		if s.BytesUp != step*inputs || s.BytesDown != step*(inputs+scalar) || s.Launches < step ||
			s.LiveBytes != settled.LiveBytes || s.HeldBytes != settled.HeldBytes {
			t.Fatalf("%+v after step %d, and %+v after the second", s, step, settled)
		}
	}
	runtime.KeepAlive(g)
}

func TestCUDAKeepsResultsUntilClosed(t *testing.T) {
	gpu, g := openGPU(t, cuda.Config{KeepResults: true}), newGraph(f64)
	x := must(bs.Solve(g.bind(must(gpu.Upload(denseOf(caseP, f64)))), g.bind(must(gpu.Upload(denseOf(caseB, f64))))))
	vm := G.NewTapeMachine(g.ExprGraph, G.WithEngine(gpu))
	must(0, errors.Join(vm.RunAll(), gpu.Sync()))
	vm.Reset()
	if s := gpu.Stats(); s.BytesUp != 48 || s.BytesDown != 0 {
		t.Errorf("got %+v", s)
	}
	result := x.Value()
	near(t, "x", read(t, must(gpu.Download(result))), vector(.0625, .375), 0)

	must(0, gpu.Close())
	_, down := gpu.Download(result)
	_, up := gpu.Upload(denseOf(caseB, f64))
	for i, err := range []error{down, up, gpu.Sync(), bs.Cause(vm.RunAll())} {
		if !errors.Is(err, cuda.ErrClosed) {
			t.Errorf("call %d after Close: %v", i, err)
		}
	}
}

func TestCUDAOutOfMemory(t *testing.T) {
	gpu, g := openGPU(t, cuda.Config{MemoryLimit: 1 << 20}), newGraph(f64)
	must(bs.MatMul(g.input(filled(1, 1000, 1)), g.input(filled(1, 1, 1000))))
	err := bs.Cause(G.NewTapeMachine(g.ExprGraph, G.WithEngine(gpu)).RunAll())
	if !errors.Is(err, cuda.ErrOutOfMemory) || !strings.Contains(err.Error(), "8000000 bytes") {
		t.Errorf("got %v", err)
	}
	// Each graph is dropped with its uploads, which come to many times the limit.
	for range 50 {
		g := newGraph(f64)
		sum := must(bs.Sum(g.bind(must(gpu.Upload(denseOf(filled(1, 40000), f64))))))
		g.run(t, G.WithEngine(gpu))
		near(t, "the sum", read(t, sum.Value()), ref.Of(nil, 40000), 0)
	}
}

func TestCUDASharedByGoroutines(t *testing.T) {
	gpu := openGPU(t, cuda.Config{})
	var running sync.WaitGroup
	for _, dt := range []tensor.Dtype{f32, f64} {
		g := newGraph(dt)
		cost, in := model(g)
		grads := must(bs.Grad(cost, in...))
		g.run(t)
		want := values(t, grads)
		running.Go(func() {
			vm := G.NewTapeMachine(g.ExprGraph, G.WithEngine(gpu))
			for range 50 {
				if err := vm.RunAll(); err != nil {
					t.Error(err)
					return
				}
				vm.Reset()
				for i, got := range values(t, grads) {
					if miss := got.Minus(want[i]).Largest() / want[i].Largest() / epsilon(dt); !(miss < 100) {
						t.Errorf("%v: gradient %d is %.3g ε from the CPU's", dt, i, miss)
					}
				}
			}
		})
	}
	running.Wait()
}

// scaledIdentities binds float32 matrices that are too many to hold as an array.
func (g graph) scaledIdentities(count, n int, scale func(member int) float32) *G.Node {
	data := make([]float32, count*n*n)
	for i := range count * n {
		data[i*n+i%n] = scale(i / n)
	}
	return g.bind(tensor.New(tensor.WithShape(count, n, n), tensor.WithBacking(data)))
}

func (g graph) ones32(count, n int) *G.Node {
	return g.bind(tensor.New(tensor.WithShape(count, n, 1), tensor.WithBacking(slices.Repeat([]float32{1}, count*n))))
}

// wantEach runs g on a new engine and checks each element of a result. It skips a card that is too small.
func wantEach(t *testing.T, g graph, result *G.Node, tolerance float64, want func(i int) float64) cuda.Stats {
	t.Helper()
	gpu := openGPU(t, cuda.Config{})
	if err := bs.Cause(G.NewTapeMachine(g.ExprGraph, G.WithEngine(gpu)).RunAll()); errors.Is(err, cuda.ErrOutOfMemory) {
		t.Skip(err)
	} else if err != nil {
		t.Fatal(err)
	}
	for i, got := range read(t, result.Value()).Data {
		if !(math.Abs(real(got)-want(i)) <= tolerance*math.Abs(want(i))) {
			t.Fatalf("element %d is %v, want %v", i, real(got), want(i))
		}
	}
	return gpu.Stats()
}

func TestCUDAGridLimit(t *testing.T) {
	cudatest.Find(t)
	for _, count := range []int{65536, 524281} {
		g := newGraph(f32)
		x := must(bs.Solve(g.scaledIdentities(count, 2, func(i int) float32 { return float32(i + 1) }), g.ones32(count, 2)))
		wantEach(t, g, x, epsilon(f32), func(i int) float64 { return 1 / float64(i/2+1) })
	}
}

// The emulator has too little memory, so there these run at small sizes, which checks only the tests themselves.
func TestCUDAHugeArrays(t *testing.T) {
	if testing.Short() {
		t.Skip("needs 20 GB on the host and on the device")
	}
	emulated := cudatest.Find(t).Emulated
	sized := func(full, less int) int {
		if emulated {
			return less
		}
		return full
	}
	two := func(int) float32 { return 2 }
	t.Run("over 2³¹ bytes of matrices", func(t *testing.T) {
		g := newGraph(f32)
		_, logAbs, err := bs.SlogDet(g.scaledIdentities(sized(1500000, 150), 20, two))
		wantEach(t, g, must(logAbs, err), epsilon(f32), func(int) float64 { return 20 * math.Ln2 })
	})
	t.Run("over 2³¹ elements in a matrix", func(t *testing.T) {
		g, n := newGraph(f32), sized(46341, 101)
		wantEach(t, g, must(bs.Solve(g.scaledIdentities(1, n, two), g.ones32(1, n))), 0, func(int) float64 { return .5 })
	})
	t.Run("large batched Cholesky solve", func(t *testing.T) {
		g, n := newGraph(f32), sized(12161, 101)
		factor := g.scaledIdentities(1, n, func(int) float32 { return 1 })
		wantEach(t, g, must(bs.CholeskySolve(factor, g.ones32(1, n))), 0, func(int) float64 { return 1 })
	})
	t.Run("shared matrix is not expanded", func(t *testing.T) {
		g, n, count := newGraph(f32), sized(1000, 100), sized(10000, 100)
		a := g.scaledIdentities(1, n, two)
		da := must(bs.Grad(must(bs.Sum(must(bs.Solve(a, g.ones32(count, n))))), a))[0]
		if s := wantEach(t, g, da, 0, func(int) float64 { return -float64(count) / 4 }); s.HeldBytes > int64(50*count*n) {
			t.Errorf("the engine holds %d bytes", s.HeldBytes)
		}
	})
}
