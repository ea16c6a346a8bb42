package backend

// A Deferrer is a device that can put off its checks, each of which would otherwise wait for it.
type Deferrer interface {
	// Deferring returns a back end for one goroutine at a time, with the same memory and capabilities.
	Deferring() Deferred
}

// Deferred is a device that waits once for a whole run.
type Deferred interface {
	Backend
	// Together calls run, and downloads the arrays that it returns. Meanwhile checks are queued and
	// not awaited. If one turns out to have failed, Together calls run a second
	// time, and the method that made the check then returns its usual error.
	Together(run func() ([]Array, error)) ([]Array, error)
	// Immediate returns a view whose checks are never put off.
	Immediate() Backend
}
