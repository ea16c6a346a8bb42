package main

import (
	"fmt"
	"runtime"
	"slices"
	"time"

	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/cpu/parallel"
)

// A machine is the best rates that all cores together were seen to reach, per microsecond.
type machine struct {
	set     kernel.Set
	threads int
	flops   float64 // in float64
	bytes   float64 // read and written, by a copy too large for the caches
}

func measureMachine() *machine {
	const copyBytes, tries, rounds = 128 << 20, 20, 1 << 20
	m := &machine{set: kernel.Sets()[0], threads: runtime.GOMAXPROCS(0)}
	// rate runs work on every thread; work returns how much it did.
	rate := func(work func(thread int) int) (best float64) {
		done := make([]int, m.threads)
		for range tries {
			start := time.Now()
			parallel.Each(m.threads, m.threads, func(i int) { done[i] = work(i) })
			best = max(best, float64(done[0]*m.threads)/(time.Since(start).Seconds()*1e6))
		}
		return best
	}
	m.flops = rate(func(int) int { return kernel.Peak(m.set, rounds) })
	share := copyBytes / m.threads
	from, to := slices.Repeat([]byte{1}, copyBytes), make([]byte, copyBytes)
	m.bytes = rate(func(i int) int { return 2 * copy(to[i*share:][:share], from[i*share:]) })
	return m
}

func (m *machine) String() string {
	return fmt.Sprintf("%d threads, %v kernels: FMA peak %.1f GFLOP/s in float64, memory %.1f GB/s", m.threads, m.set, m.flops/1e3, m.bytes/1e3)
}

// floor is the time for a row's flops at the peak rate, or for moving its inputs and
// results once, whichever is longer. A row that stays in cache can beat the second.
func (m *machine) floor(r row) (t times) {
	n, k, as, bs := float64(r.N), float64(r.K), float64(r.BatchA), float64(r.BatchB)
	if r.isSparse() {
		t[step] = 4 * n * inducing * inducing / m.flops // a triangular solve, a symmetric product and a general one
		return t
	}
	if r.isModel() {
		t[step] = n * n * n / m.flops // a Cholesky factorization and its gradient
		return t
	}
	o, size := ops[r.Op], float64(dtypes[r.Dtype].Size())
	// A complex product is four real ones, and a vector holds twice as many numbers of half the size.
	flopTime := size / 8 / m.flops
	if isComplex(r.Dtype) {
		flopTime *= 2
	}
	a, b, out := as*n*n, bs*n*k, bs*n*k
	switch {
	case o.matrix == tall:
		a, b = 2*a, 2*b
	case r.Op == "slogdet":
		out = as
	case r.K == 0:
		out = a
	}
	read := a + b
	if o.matrix == definite || o.matrix == triangular {
		read -= a / 2
	}
	flops, elements := 0.0, [2]float64{read + out, read + 2*out + a + b}
	for p := range t {
		flops += o.factor[p]*as*n*n*n + o.apply[p]*bs*n*n*k
		t[p] = max(flops*flopTime, elements[p]*size/m.bytes)
	}
	return t
}
