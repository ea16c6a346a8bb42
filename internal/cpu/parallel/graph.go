package parallel

import (
	"sync"
	"sync/atomic"
)

// An event is a one-shot signal whose waiters poll before they block. Call expect before anyone waits.
type event struct {
	happened atomic.Bool
	sleepers sync.WaitGroup
}

func (e *event) expect() { e.sleepers.Add(1) }

func (e *event) signal() {
	e.happened.Store(true)
	e.sleepers.Done()
}

func (e *event) wait() {
	if !e.happened.Load() && !poll(e.happened.Load) {
		e.sleepers.Wait()
	}
}

// Progress tells which tasks of a Graph have finished.
type Progress []event

// Await returns once the given task, which must come before the caller's, has finished.
func (p Progress) Await(task int) {
	if p != nil {
		p[task].wait()
	}
}

// Graph is Each for tasks that depend on earlier ones. Because tasks start in order,
// the earliest unfinished one is always running, and waiting cannot deadlock.
func Graph(n, workers int, task func(i int, p Progress)) {
	if min(workers, n) <= 1 {
		for i := range n {
			task(i, nil)
		}
		return
	}
	p := make(Progress, n)
	for i := range p {
		p[i].expect()
	}
	Each(n, workers, func(i int) {
		defer p[i].signal()
		task(i, p)
	})
}
