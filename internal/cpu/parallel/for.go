// Package parallel spreads loops over GOMAXPROCS.
package parallel

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"sync/atomic"
)

const (
	// minShare is the least work, in nanoseconds, that is worth waking another thread for.
	minShare = 40_000
	// rangesPerWorker cuts the work finely enough to balance workers that start late or run slowly.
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
	ranges := min(n/workers, rangesPerWorker) * workers
	Shares(ranges, workers, func(r int) { body(r*n/ranges, (r+1)*n/ranges) })
}

// Each calls task(0), …, task(n−1) on at most the given number of threads, the
// caller's among them. Tasks start in order. Panics are treated as in For.
func Each(n, workers int, task func(i int)) { spread(n, workers, 1, task) }

// Shares is Each for tasks that may start in any order. Each thread takes a contiguous share of them, and then steals
// from the others' shares. So its memory accesses are sequential, and its data is still in its cache for the next loop.
func Shares(n, workers int, task func(i int)) { spread(n, workers, min(workers, n), task) }

func spread(n, workers, queues int, task func(i int)) {
	if workers = min(workers, n); workers <= 1 {
		for i := range n {
			task(i)
		}
		return
	}
	j := &job{n: n, task: task, taken: make([]counter, queues)}
	j.done.expect()
	recruit(j, workers)
	j.work(0)
	j.done.wait()
	if p := j.panicked.Load(); p != nil {
		panic(*p)
	}
}

// A job is one parallel loop. It is done when its tasks are, so the caller never waits for a helper that woke too late to take one.
type job struct {
	n        int
	task     func(int)
	taken    []counter // the tasks taken from each queue; the queues are equal, contiguous ranges of them
	finished atomic.Int64
	done     event
	panicked atomic.Pointer[string]
}

const cacheLine = 64

// A counter is padded to a cache line, to avoid false sharing.
type counter struct {
	atomic.Int64
	_ [cacheLine - 8]byte
}

// work runs the tasks of the worker's own queue, and then those left in the others.
func (j *job) work(worker int) {
	queues := len(j.taken)
	for i := range queues {
		q := (worker + i) % queues
		first, end := q*j.n/queues, (q+1)*j.n/queues
		for first+int(j.taken[q].Load()) < end {
			if task := first + int(j.taken[q].Add(1)) - 1; task < end {
				j.run(task)
			}
		}
	}
}

func (j *job) run(i int) {
	defer func() {
		if p := recover(); p != nil { // The caller's goroutine panics in its place, and cannot see this stack.
			j.panicked.CompareAndSwap(nil, new(fmt.Sprintf("%v\n\n%s", p, debug.Stack())))
		}
		if j.finished.Add(1) == int64(j.n) {
			j.done.signal()
		}
	}()
	j.task(i)
}
