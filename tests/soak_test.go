package tests

import (
	"errors"
	"runtime"
	"sync"
	"testing"

	G "gorgonia.org/gorgonia"

	bs "github.com/backsolve/backsolve"
)

func footprint() (bytes uint64, goroutines int) {
	var m runtime.MemStats
	for range 3 { // pools take two collections to empty
		runtime.GC()
	}
	runtime.ReadMemStats(&m)
	return m.HeapAlloc, runtime.NumGoroutine()
}

func TestLongTrainingStaysFlat(t *testing.T) {
	steps := 100000
	if testing.Short() {
		steps = 5000
	}
	g := newGraph(f64)
	in := g.inputs(caseP, caseB)
	miss := must(bs.Sub(must(bs.CholeskySolve(must(bs.Cholesky(in[0])), must(bs.Solve(in[0], in[1])))), g.input(vector(1, 0))))
	cost := must(bs.Sum(must(bs.Abs2(miss))))
	must(0, bs.BindGrads(in[1:], must(bs.Grad(cost, in[1]))))
	vm, solver := G.NewTapeMachine(g.ExprGraph, G.BindDualValues(in[1])), G.NewVanillaSolver(G.WithLearnRate(10))
	train := func(steps int) {
		for range steps {
			must(0, errors.Join(vm.RunAll(), solver.Step(G.NodesToValueGrads(in[1:]))))
			vm.Reset()
		}
	}
	train(100)
	bytes, goroutines := footprint()
	train(steps)
	if nowBytes, nowGoroutines := footprint(); nowBytes > bytes+1<<18 || nowGoroutines > goroutines+1 { // the VM's last may linger
		t.Errorf("%d bytes and %d goroutines became %d and %d", bytes, goroutines, nowBytes, nowGoroutines)
	}
	near(t, "the trained b", read(t, in[1].Value()), vector(20, 18), 1e-9)
	runtime.KeepAlive(vm)
}

// TestManyGraphsAtOnce is meant for the race detector. Its sizes are large enough to use threads.
func TestManyGraphsAtOnce(t *testing.T) {
	tg := cpuTargets()[0]
	samples := []sample{
		{row("Solve"), f64, size{6, 1, dims(900), dims(900)}, nil}, {row("Cholesky"), f32, size{160, 1, nil, nil}, nil},
		{row("CholeskySolve"), c64, size{20, 2, nil, dims(300)}, nil}, {row("Lstsq"), f64, size{40, 3, dims(8), dims(8)}, nil},
	}
	var wg sync.WaitGroup
	for _, s := range samples {
		in := s.draw()
		_, want := s.differentiate(t, tg, routes[1], valuesOf(s.dt, in)...)
		for _, r := range routes {
			wg.Go(func() {
				for range 3 {
					_, got := s.differentiate(t, tg, r, valuesOf(s.dt, in)...)
					near(t, s.op.name+" by "+r.name, got[0], want[0], 0)
				}
			})
		}
	}
	wg.Wait()
}
