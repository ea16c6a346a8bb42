package parallel

import (
	"runtime"
	"sync/atomic"
	"time"
)

// spinTime is how long a thread polls before it sleeps or exits. Waking a thread takes about as long.
const spinTime = 200 * time.Microsecond

// A mailbox hands a job to a helper goroutine that is still polling after its last one, since ops tend to come in bursts.
// It holds nil if no helper is polling, idle while one is, and the job during the handoff.
type mailbox struct {
	atomic.Pointer[job]
	_ [cacheLine - 8]byte
}

var (
	mailboxes [256]mailbox // indexed by worker, so that a thread gets the same share of each job
	idle      = new(job)
)

// recruit gives j to a polling or a new helper for each worker but the first, which is the caller.
func recruit(j *job, workers int) {
	started := false
	for worker := 1; worker < workers; worker++ {
		if worker >= len(mailboxes) || !mailboxes[worker].CompareAndSwap(idle, j) {
			started = true
			go help(j, worker)
		}
	}
	if started {
		// Go's scheduler sleeps briefly before it steals a thread's newest goroutine (runnext), so an empty one
		// displaces the last helper from there. Gosched would work too, but would cost time slices in a busy program.
		go func() {}()
	}
}

func help(j *job, worker int) {
	for j != nil {
		j.work(worker)
		if worker >= len(mailboxes) {
			return
		}
		j = mailboxes[worker].await()
	}
}

// await returns the next job, or nil if none comes soon or another helper is polling this mailbox.
func (m *mailbox) await() *job {
	if !m.CompareAndSwap(nil, idle) {
		return nil
	}
	poll(func() bool { return m.Load() != idle })
	if j := m.Swap(nil); j != idle {
		return j
	}
	return nil
}

// poll reports whether a condition comes true within spinTime. It yields to other goroutines meanwhile.
func poll(condition func() bool) bool {
	for start := time.Now(); time.Since(start) < spinTime; runtime.Gosched() {
		for range 1 << 11 { // a few microseconds, since yielding takes the scheduler's lock
			if condition() {
				return true
			}
		}
	}
	return false
}
