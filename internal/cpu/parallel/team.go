package parallel

import (
	"runtime"
	"sync/atomic"
	"time"
)

// A Team runs a long series of loops, each too short to repay waking a thread. Between
// loops its helpers poll; one that has run out of patience leaves, and a later loop replaces it.
// Only one goroutine may call its methods.
type Team struct {
	present []atomic.Bool // for each worker; the caller is worker 0
	current atomic.Pointer[round]
}

// A round is one loop of a Team.
type round struct {
	job
	taken []counter
}

// NewTeam returns a team of at most the given number of threads, the caller's among them.
func NewTeam(workers int) *Team { return &Team{present: make([]atomic.Bool, workers)} }

// Each calls task(0), …, task(n−1). A thread prefers the same tasks every time, so that their
// memory stays in its cache, and then takes any that are left. Panics are treated as in For.
func (t *Team) Each(n int, task func(i int)) {
	workers := min(len(t.present), n)
	if workers <= 1 {
		for i := range n {
			task(i)
		}
		return
	}
	r := &round{job{n: int64(n), task: task}, make([]counter, n)}
	r.done.expect()
	t.current.Store(r)
	for worker := 1; worker < workers; worker++ {
		if !t.present[worker].Load() {
			t.present[worker].Store(true)
			go t.help(worker)
			go func() {}() // as in job.work
		}
	}
	r.share(0, len(t.present))
	r.done.wait()
	if p := r.panicked.Load(); p != nil {
		panic(*p)
	}
}

// Dismiss lets the helpers leave at once.
func (t *Team) Dismiss() { t.current.Store(nil) }

func (t *Team) help(worker int) {
	defer t.present[worker].Store(false)
	var last *round
	for idle := time.Now(); time.Since(idle) < patience; runtime.Gosched() {
		for range 1 << 13 {
			if r := t.current.Load(); r == nil {
				return
			} else if r != last && worker < len(r.taken) {
				r.share(worker, len(t.present))
				last, idle = r, time.Now()
			}
		}
	}
}

func (r *round) share(worker, workers int) {
	try := func(i int) {
		if r.taken[i].Load() == 0 && r.taken[i].CompareAndSwap(0, 1) {
			r.run(i)
		}
	}
	for i := worker; i < len(r.taken); i += workers {
		try(i)
	}
	for i := range len(r.taken) { // from the end, which their owners reach last
		try(len(r.taken) - 1 - i)
	}
}
