package loop_test

import (
	"fmt"
	"runtime"
	"testing"

	G "gorgonia.org/gorgonia"

	bs "github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/loop"
)

// smoothing is the squared error of an exponential smoother's forecasts, for a rate and a series.
func smoothing(in exprs) *ops.Expr {
	_, misses := loop.Scan(func(level, x exprs) (next, y exprs) {
		miss := ops.Sub(x[0], level[0])
		return exprs{ops.Add(level[0], ops.Mul(in[0], miss))}, exprs{miss}
	}, exprs{ops.Constant(ops.Float64, 0)}, in[1:])
	return squares(misses)
}

// smoother builds the cost, its gradient in the rate, and their machine.
func smoother(series []float64) G.VM {
	g := G.NewGraph()
	rate := G.Nodes{must(bs.Scalar(g, "rate", 0.1))}
	cost := must(ops.Build("smoothing", smoothing, rate[0], must(bs.Input(g, "series", series))))
	must(0, bs.BindGrads(rate, must(bs.Grad(cost, rate...))))
	return must(bs.NewMachine(g, bs.MachineConfig{Outputs: G.Nodes{cost}, Params: rate}))
}

// BenchmarkLongScan shows that building does not depend on the number of steps, and that
// a run's time and memory are linear in it. A new machine's first run allocates what it needs.
func BenchmarkLongScan(b *testing.B) {
	for _, steps := range []int{1e6, 1e7} {
		series := random(G.NewGraph(), "series", steps).Value().Data().([]float64)
		b.Run(fmt.Sprint("build/", steps), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				smoother(series)
			}
		})
		b.Run(fmt.Sprint("run/", steps), func(b *testing.B) {
			var allocated uint64
			for b.Loop() {
				b.StopTimer()
				vm, before := smoother(series), allocatedAfterCollecting()
				b.StartTimer()
				must(0, vm.RunAll())
				b.StopTimer()
				allocated += allocatedAfterCollecting() - before
				b.StartTimer()
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*steps), "ns/step")
			b.ReportMetric(float64(allocated)/float64(b.N*steps), "B/step")
		})
	}
}

// allocatedAfterCollecting empties the pools, which takes two collections, and counts the bytes allocated so far.
func allocatedAfterCollecting() uint64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return stats.TotalAlloc
}
