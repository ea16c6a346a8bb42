package loop_test

import (
	"sync"
	"testing"

	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/loop"
	"github.com/backsolve/backsolve/vjp"
)

// The goroutines race to compile the function and its loops. Two orders are past the size of a fixed place.
func TestGoroutinesShareACompiledScan(t *testing.T) {
	compile := func(scan scanner) *ops.Func {
		return ops.Compile("models", func(in exprs) exprs {
			var results exprs
			for _, name := range []string{"recurrent", "implicit", "nested"} {
				results = append(results, models[name](scan, in[0], in[1], in[2])...)
			}
			return append(results, vjp.Grad(squares(results), in...)...)
		})
	}
	shared, reference := compile(loop.Scan), compile(unrolled)
	var wg sync.WaitGroup
	for i := range 16 {
		g, order, steps := G.NewGraph(), []int{1, 3, 23, 40}[i%4], 2+i/8
		args := []G.Value{random(g, "a", order, order).Value(), random(g, "h", order).Value(), random(g, "xs", steps, order).Value()}
		want := must(reference.Call(args...))
		wg.Go(func() {
			for range 10 {
				for j, got := range must(shared.Call(args...)) {
					near(t, "a result", got, want[j])
				}
			}
		})
	}
	wg.Wait()
}
