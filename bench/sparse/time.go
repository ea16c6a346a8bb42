package main

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"fmt"
	"log"
	"math"
	"os"
	"os/exec"
	"runtime"
	"time"

	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/ops/sparse"
)

// least returns the least time of run in milliseconds.
func least(budget time.Duration, run func()) float64 {
	runtime.GC() // of the set-up's garbage
	best := time.Duration(math.MaxInt64)
	for i, end := 0, time.Now().Add(budget); i < 2 || time.Now().Before(end); i++ {
		start := time.Now()
		run()
		best = min(best, time.Since(start))
	}
	return best.Seconds() * 1e3
}

func must[T any](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}

// timeOurs times what a user's program does. A cold run starts from the lists of entries.
func timeOurs(a *matrix, budget time.Duration) timing {
	b := make([]float64, a.N)
	for i := range b {
		b[i] = float64(1 + i%7)
	}
	machine := func(p *sparse.Pattern, gradients bool) (run func()) {
		g := G.NewGraph()
		values, rhs := must(backsolve.Input(g, "values", a.Values)), must(backsolve.Input(g, "b", b))
		outputs := G.Nodes{}
		if a.definite {
			outputs = append(outputs, must(backsolve.SparseCholeskySolve(p, values, rhs)), must(backsolve.SparseLogDet(p, values)))
		} else {
			outputs = append(outputs, must(backsolve.SparseSolve(p, values, rhs)))
		}
		if gradients {
			cost := must(backsolve.Sum(outputs[0]))
			if a.definite {
				cost = must(backsolve.Add(cost, outputs[1]))
			}
			outputs = append(outputs, must(backsolve.Grad(cost, values, rhs))...)
		}
		vm := must(backsolve.NewMachine(g, backsolve.MachineConfig{Outputs: outputs}))
		return func() { must(vm, vm.RunAll()) }
	}
	var p *sparse.Pattern
	cold := least(budget, func() {
		p = must(a.Pattern())
		machine(p, false)()
	})
	return timing{Cold: cold, Forward: least(budget, machine(p, false)), Step: least(budget, machine(p, true))}
}

//go:embed peers.py
var peerScript string

// timePeer returns the peer's better times with one thread and with all.
func timePeer(python string, a *matrix, budget time.Duration) (best timing, err error) {
	request := must(json.Marshal(map[string]any{"matrix": a.Entries, "definite": a.definite, "seconds": budget.Seconds()}))
	for _, threads := range []int{1, runtime.GOMAXPROCS(0)} {
		process := exec.Command(python, "-c", peerScript)
		process.Stdin, process.Stderr = bytes.NewReader(request), os.Stderr
		process.Env = append(os.Environ(), fmt.Sprint("OPENBLAS_NUM_THREADS=", threads))
		reply, err := process.Output()
		var t timing
		if err == nil {
			err = json.Unmarshal(reply, &t)
		}
		if err != nil {
			return t, err
		}
		best.keepFaster(t)
	}
	return best, nil
}
