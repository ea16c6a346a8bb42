package linalg

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/backsolve/backsolve/cuda/internal/device"
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/cudatest"
	"github.com/backsolve/backsolve/internal/ref"
)

// A probe is a call whose algorithm a switch decides, once other switches are out of the way.
type probe struct {
	others string
	call   call
	small  problem   // to check on any device
	sweep  []problem // to time on a GPU
}

// orders returns square problems.
func orders(count, cols int, ns ...int) []problem {
	return convert(ns, func(n int) problem { return problem{count, n, n, cols} })
}

func matMul(b backend.Backend, in []array) (array, error) {
	count, rows, _ := members(in[0].Shape)
	return b.Product(backend.Product{A: backend.Plain, B: backend.Plain, Scale: 1, Shape: []int{count, rows, in[1].Shape[2]}}, in...)
}

var choleskyThenTrsm = factored(func(b backend.Backend, a array) (array, error) { return b.Cholesky(a, false, true) },
	func(b backend.Backend, l array, in []array) (array, error) {
		return b.TriangularSolve(l, in[0], backend.Lower, backend.Adjoint, true)
	})

// orHost returns the call that falls back to the CPU, as a primitive's kernel does.
func orHost[C any](run func(c C, in []array) (array, error)) call {
	return func(b backend.Backend, in []array) (array, error) {
		out, err := backend.Call(&backend.Env{Backend: b, Host: cpu.New(kernel.Sets()[0])}, in, func(c C, in []array) ([]array, error) {
			a, err := run(c, in)
			return []array{a}, err
		})
		if err != nil {
			return array{}, err
		}
		return out[0], nil
	}
}

// chain takes its first operand as the three diagonals of a matrix, and as the right-hand side too.
var chain = orHost(func(b backend.BandSolver, in []array) (array, error) {
	lu, err := b.BandLU([]backend.Strip{{Order: in[0].Shape[1], Below: 1, Rows: in[0].Shape[1], Width: 3}}, in[:1])
	if err != nil {
		return lu, err
	}
	return b.BandSolve(lu, in[0], backend.Plain, false)
})

var diagonalize = orHost(func(b backend.Minors, in []array) (array, error) { return b.Diagonalize(in[0]) })

const never = "1000000000"

var probes = map[*choice]probe{
	toLanes: {"", solve(backend.Plain, true), problem{70, 3, 3, 2}, orders(1<<18, 1, 2, 3, 4, 5, 6, 8)},
	toBatched: {"factor=0,lone-factor=0,wide-trsm=0", choleskyThenTrsm, problem{4, 35, 35, 2}, slices.Concat(
		orders(2, 1, 256, 1024), orders(4, 1, 256, 1024, 4096), orders(16, 1, 256, 1024, 4096), orders(64, 1, 256, 1024, 2048))},
	toLoneGetrf: {"factor=0,batched=0", solve(backend.Adjoint, true), problem{4, 35, 35, 2}, slices.Concat(
		orders(4, 1, 128, 256, 512), orders(16, 1, 512, 1024, 2048, 4096), orders(64, 1, 1024, 2048, 3072))},
	toFactor:     {"batched=0", cholesky(true, true), problem{4, 35, 35, 1}, orders(1024, 1, 40, 48, 64, 96, 128, 160)},
	toLoneFactor: {"", solve(backend.Plain, true), problem{1, 35, 35, 1}, orders(1, 1, 40, 48, 64, 96, 128, 160)},
	toTrsm:       {"batched=0", trsm(backend.Upper, backend.Adjoint, true), problem{4, 35, 35, 5}, orders(256, 4, 64, 128, 192, 256, 384, 512)},
	toLoneTrsm:   {"", trsm(backend.Lower, backend.Plain, true), problem{1, 35, 35, 1}, orders(1, 1, 48, 64, 128, 192, 256, 512)},
	toWideTrsm: {"", solve(backend.Transpose, true), problem{4, 35, 35, 70}, slices.Concat(
		orders(256, 4, 64), orders(256, 16, 64), orders(256, 32, 64), orders(256, 64, 64), orders(256, 256, 64))},
	toSolves: {"", adjugate, problem{3, 7, 7, 1}, orders(1024, 1, 8, 16, 24, 32, 48, 64, 128)},
	toPanels: {"geqrf=" + never, qrR(true), problem{2, 70, 67, 1}, orders(256, 1, 48, 64, 96, 128, 256)},
	toGeqrf: {"", qrR(false), problem{2, 40, 9, 1}, []problem{
		{1, 128, 64, 1}, {1, 256, 128, 1}, {1, 512, 256, 1}, {4, 1024, 512, 1}, {16, 2048, 512, 1}, {4, 100000, 10, 1}, {16, 100000, 10, 1}}},
	toBlockQ: {"", applyQ(false), problem{2, 134, 131, 2}, []problem{
		{256, 96, 48, 4}, {256, 96, 48, 48}, {32, 256, 128, 1}, {32, 256, 128, 16}, {1, 1024, 512, 1}, {1, 100000, 10, 1}}},
	toTiles: {"gemm=" + never, matMul, problem{3, 9, 40, 5}, slices.Concat(
		orders(4096, 8, 8), orders(4096, 12, 12), orders(4096, 16, 16), orders(4096, 24, 24), orders(4096, 32, 32))},
	toGemm: {"", matMul, problem{3, 9, 40, 5}, slices.Concat(
		orders(1024, 16, 16), orders(1024, 32, 32), orders(1024, 48, 48), orders(1024, 64, 64), orders(1024, 128, 128), orders(1, 512, 512))},
	toHostChain:  {"", chain, problem{2, 5, 3, 1}, []problem{{4, 64, 3, 1}, {4, 256, 3, 1}, {4, 1024, 3, 1}, {4, 4096, 3, 1}}},
	toHostMinors: {"", diagonalize, problem{2, 5, 5, 1}, orders(64, 1, 16, 32, 64, 128, 256)},
}

// onBothSides calls f with a switch set to its first algorithm, and then to its second.
// No other test may run meanwhile.
func onBothSides(t testing.TB, c *choice, f func(side int)) {
	limits := convert(switches, func(c *choice) int { return c.limit })
	defer func() {
		for i, c := range switches {
			c.limit = limits[i]
		}
	}()
	for side, limit := range []string{never, "0"} {
		if err := setSwitches(probes[c].others + "," + c.name + "=" + limit); err != nil {
			t.Fatal(err)
		}
		f(side)
	}
}

func eachSideAndType(t *testing.T, c *choice, body func(rig)) {
	onBothSides(t, c, func(side int) { t.Run(fmt.Sprint("side", side), func(t *testing.T) { eachType(t, body) }) })
}

func TestBothSidesOfEachSwitch(t *testing.T) {
	target := cudatest.Find(t)
	for _, typ := range ref.Types {
		t.Run(typ.String(), func(t *testing.T) {
			for _, c := range switches {
				p := probes[c].small
				var routines [2][]string
				onBothSides(t, c, func(side int) {
					r := newRig(t, typ, target, device.Options{})
					r.agree(c.name, p.rows, probes[c].call, r.Dominant(p.count, p.rows, p.n), r.Uniform(p.count, p.n, p.cols))
					routines[side] = r.gpu.Device.Routines()
				})
				if slices.Equal(routines[0], routines[1]) {
					t.Errorf("both sides of %s ran %v", c.name, routines[0])
				}
			}
		})
	}
}

// onH100 measures problems as an H100 would. It has no device to run them on.
func onH100(t *testing.T, typ backend.Type) run {
	r := newRig(t, typ, cudatest.Emulator(t), device.Options{Ordinal: cudatest.Roomy})
	return run{&device.Session{Device: r.gpu.Device}, typ}
}

func TestNoMeasureRoundsToZero(t *testing.T) {
	r := onH100(t, backend.Float32)
	for _, c := range switches {
		for _, p := range []problem{{2, 33, 33, 1}, {31, 33, 1, 1}, {2, 4096, 4096, 1}} {
			if c.measure(r, p) < 1 {
				t.Errorf("%s=0 leaves %v to the first algorithm", c.name, p)
			}
		}
	}
}

func TestLargeMatricesAreFactoredOneAtATime(t *testing.T) {
	for _, typ := range ref.Types {
		r := onH100(t, typ)
		if !r.past(toLoneGetrf, problem{70, 4096, 4096, 0}) || r.past(toLoneGetrf, problem{70, 512, 512, 0}) {
			t.Errorf("%v: getrf's batched routine should take 70 matrices of order 512, and not of order 4096", typ)
		}
	}
}

func TestBadSwitchesAreRefused(t *testing.T) {
	for _, settings := range []string{"trsm", "trsm=", "trsm=-1", "trsm=many", "tsrm=1"} {
		if err := setSwitches(settings); err == nil || !strings.Contains(err.Error(), settings) {
			t.Errorf("%s: got %v", settings, err)
		}
	}
}

// BenchmarkSwitches times both sides of each switch in float64, and prints the limits that serve best.
// On the emulator it takes one small problem for each, and its figures mean nothing.
func BenchmarkSwitches(b *testing.B) {
	target := cudatest.Find(b)
	d, err := device.Open(device.Options{LibraryDir: target.LibraryDir, CacheDir: target.CacheDir})
	if err != nil {
		b.Fatal(err)
	}
	defer d.Close() //nolint:errcheck // the timings are already out
	var best []string
	for _, c := range switches {
		problems := probes[c].sweep
		if target.Emulated {
			problems = []problem{probes[c].small}
		}
		// A limit costs the product of the times that it chooses.
		measures := convert(problems, func(p problem) int { return c.measure(run{&device.Session{Device: d}, backend.Float64}, p) })
		candidates := append([]int{c.limit, 0}, measures...)
		costs := make([]float64, len(candidates))
		for i, p := range problems {
			var times [2]time.Duration
			onBothSides(b, c, func(side int) { times[side] = timeCall(b, d, probes[c].call, p) })
			fmt.Printf("%-11s %6d × %d×%d, k=%d: measure %d; first %v, second %v\n", c.name, p.count, p.rows, p.n, p.cols, measures[i], times[0], times[1])
			for k, limit := range candidates {
				costs[k] += math.Log(times[flag(measures[i] > limit)].Seconds())
			}
		}
		best = append(best, fmt.Sprint(c.name, "=", candidates[slices.Index(costs, slices.Min(costs))]))
	}
	fmt.Printf("best: %s=%s\n", SwitchesVariable, strings.Join(best, ","))
}

// timeCall returns the median of five runs, after one that compiles. It makes fewer if they take seconds.
func timeCall(b *testing.B, d *device.Device, f call, p problem) time.Duration {
	gpu, source := Backend{d}, ref.NewSource(backend.Float64, 1)
	must := func(a array, err error) array {
		if err != nil {
			b.Fatal(err)
		}
		return a
	}
	in := convert([]ref.Array{source.Dominant(p.rows, p.n), source.Uniform(p.n, p.cols)}, func(x ref.Array) array {
		s := append([]int{p.count}, x.Shape...)
		repeat := &backend.Program{Type: backend.Float64, Steps: []backend.Step{{Fn: backend.Load}}, Over: s, Shape: s}
		return must(gpu.Map(repeat, must(gpu.Upload(x.Host(backend.Float64)))))
	})
	var times []time.Duration
	for began := time.Now(); len(times) < 2 || len(times) < 6 && time.Since(began) < 3*time.Second; {
		start := time.Now()
		out := must(f(gpu, in))
		must(out, d.Do((*device.Session).Sync))
		times = append(times, time.Since(start))
		gpu.Free(out)
	}
	return slices.Sorted(slices.Values(times[1:]))[len(times)/2-1]
}
