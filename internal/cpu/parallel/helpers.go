package parallel

import (
	"runtime"
	"sync/atomic"
	"time"
)

// patience is how long a thread polls before it sleeps or leaves. Waking takes about as long.
const patience = 200 * time.Microsecond

// A seat is where a helper waits for the next job, since ops come in runs. It holds
// nil if nobody is there, idle while a helper waits, and a job that is being handed over.
type seat struct {
	atomic.Pointer[job]
	_ [cacheLine - 8]byte
}

var (
	seats [256]seat // by worker, so that a thread gets the same share of each job
	idle  = new(job)
)

// recruit gets j a helper for each worker but the first.
func recruit(j *job, workers int) {
	started := false
	for worker := 1; worker < workers; worker++ {
		if worker >= len(seats) || !seats[worker].CompareAndSwap(idle, j) {
			started = true
			go help(j, worker)
		}
	}
	if started {
		// An idle thread naps before it steals another's newest goroutine, so let that be
		// this one. Yielding would serve too, but would cost time slices in a busy program.
		go func() {}()
	}
}

func help(j *job, worker int) {
	for j != nil {
		j.work(worker)
		if worker >= len(seats) {
			return
		}
		j = seats[worker].await()
	}
}

// await returns the next job, or nil if none comes soon or another helper has the seat.
func (s *seat) await() *job {
	if !s.CompareAndSwap(nil, idle) {
		return nil
	}
	poll(func() bool { return s.Load() != idle })
	if j := s.Swap(nil); j != idle {
		return j
	}
	return nil
}

// poll reports whether a condition comes true within its patience. Other goroutines run meanwhile.
func poll(condition func() bool) bool {
	for start := time.Now(); time.Since(start) < patience; runtime.Gosched() {
		for range 1 << 11 { // a few microseconds, since yielding takes the scheduler's lock
			if condition() {
				return true
			}
		}
	}
	return false
}
