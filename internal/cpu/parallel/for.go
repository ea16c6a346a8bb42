// Package parallel spreads loops over GOMAXPROCS.
package parallel

import (
	"runtime"
	"sync/atomic"
)

const (
	// minShare is the least work, in nanoseconds, that repays waking another thread.
	minShare  = 40_000
	cacheLine = 64
	// rangesPerWorker evens out workers that start late or run slowly.
	rangesPerWorker = 16
)

// Workers is the number of threads worth using on about cost nanoseconds of work.
func Workers(cost int) int {
	if cost < 2*minShare {
		return 1
	}
	return min(cost/minShare, runtime.GOMAXPROCS(0))
}

// For calls body on disjoint ranges that cover [0, n), and returns when all are done.
// Each index takes roughly cost nanoseconds; little work runs as one range on the caller.
// The ranges vary with GOMAXPROCS, so a result must not depend on where they are cut.
// A panic in body is raised again in the caller. Calls may nest.
func For(n, cost int, body func(lo, hi int)) {
	workers := min(n, Workers(n*max(cost, 1)))
	if workers <= 1 {
		if n > 0 {
			body(0, n)
		}
		return
	}
	// A thread works through its own share, so that its memory runs on unbroken, and then helps with the others.
	each := min(n/workers, rangesPerWorker)
	ranges, taken := each*workers, make([]counter, workers)
	Each(workers, workers, func(own int) {
		for i := range workers {
			share := (own + i) % workers
			for taken[share].Load() < int64(each) {
				if r := int(taken[share].Add(1)) - 1; r < each {
					r += share * each
					body(r*n/ranges, (r+1)*n/ranges)
				}
			}
		}
	})
}

// A counter has a cache line to itself.
type counter struct {
	atomic.Int64
	_ [cacheLine - 8]byte
}

// Each calls task(0), …, task(n−1) on at most the given number of threads, the
// caller's among them. Tasks start in order. Panics are treated as in For.
func Each(n, workers int, task func(i int)) {
	if workers = min(workers, n); workers <= 1 {
		for i := range n {
			task(i)
		}
		return
	}
	j := &job{n: int64(n), task: task}
	j.done.expect()
	j.work(workers - 1)
	j.done.wait()
	if p := j.panicked.Load(); p != nil {
		panic(*p)
	}
}

// A job is done when its tasks are, so nobody waits for a helper that woke too late to get one.
type job struct {
	n              int64
	task           func(int)
	next, finished atomic.Int64
	done           event
	panicked       atomic.Pointer[any]
}

// work starts its helpers as a tree, so that many cores wake in logarithmic time.
func (j *job) work(helpers int) {
	for helpers > 0 && j.next.Load() < j.n {
		half := (helpers - 1) / 2
		go j.work(half)
		if helpers -= half + 1; helpers == 0 {
			// An idle thread naps before it steals another's newest goroutine, so let that be
			// this one. Yielding would serve too, but would cost time slices in a busy program.
			go func() {}()
		}
	}
	for i := j.next.Add(1) - 1; i < j.n; i = j.next.Add(1) - 1 {
		j.run(int(i))
	}
}

func (j *job) run(i int) {
	defer func() {
		if p := recover(); p != nil {
			value := p // only this copy escapes
			j.panicked.CompareAndSwap(nil, &value)
		}
		if j.finished.Add(1) == j.n {
			j.done.signal()
		}
	}()
	j.task(i)
}
