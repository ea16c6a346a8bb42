package program

import (
	"context"
	"fmt"

	"github.com/backsolve/backsolve/internal/backend"
)

// An Instance runs a program on one back end.
//
// A large array comes from the back end's pool and goes back after its last reader, so
// steady runs allocate nothing. On the CPU a small one has a place of its own instead.
type Instance struct {
	*Program
	env      backend.Env
	deferred backend.Deferred // is the view of a device that Fetch uses
	arrays   []backend.Array  // by slot
	placed   []bool           // by slot
	borrowed []bool           // marks the slots that are views, or a literal's own memory
	unplaced []int            // lists the outputs that have no place
	kernels  []backend.Kernel // is nil until the set-up has run
}

// On returns an instance of p on env's back ends.
func (p *Program) On(env *backend.Env) *Instance {
	if chainer, ok := env.Backend.(backend.Chainer); ok && !p.final {
		if q := p.chainedFor(chainer); q.peak <= p.peak || q.Fits(env.Backend) == nil {
			p = q
		}
	}
	return &Instance{Program: p, env: backend.Env{Backend: env.Backend, Host: env.Host}}
}

// Run computes the outputs from arrays in the back end's memory, which it leaves as they are.
// It ends the life of the earlier outputs, so none of those may be among them.
func (x *Instance) Run(inputs []backend.Array) error {
	if err := x.SetUp(); err != nil {
		return err
	}
	defer x.Forget()
	for i := range inputs {
		x.Set(i, &inputs[i])
	}
	return x.Step()
}

// SetContext has runs end early, between two steps, once ctx has.
func (x *Instance) SetContext(ctx context.Context) {
	if x.env.Context = nil; ctx != nil && ctx.Done() != nil {
		x.env.Context = ctx
	}
}

// SetUp computes the constants and prepares the kernels, unless that has been done.
// A loop calls it, then Set and Step as often as it likes, and then Forget.
func (x *Instance) SetUp() error {
	if x.kernels != nil {
		return nil
	}
	if err := x.Fits(x.env.Backend); err != nil {
		return fmt.Errorf("backsolve: %w", err)
	}
	if d, ok := x.env.Backend.(backend.Deferred); ok {
		defer x.use(d.Immediate())() // A constant outlives its run, so it is checked at once.
	}
	x.arrays, x.placed, x.borrowed = make([]backend.Array, len(x.slots)), make([]bool, len(x.slots)), make([]bool, len(x.slots))
	for i, s := range x.slots {
		x.arrays[i] = s.Array()
	}
	for _, s := range x.setUp {
		if data := s.term.Data(); data != nil && !x.env.Backend.OnDevice() {
			x.arrays[s.results[0]].Host, x.borrowed[s.results[0]] = data, true
		} else if err := x.prepare(s)(); err != nil {
			x.Close()
			return err
		}
	}
	x.prepareSteps()
	return nil
}

// Set gives an input its value. Unless the input has a place, it goes on referring to a's memory.
func (x *Instance) Set(input int, a *backend.Array) {
	switch s := x.inputs[input]; {
	case s == none:
	case x.placed[s]:
		copy(x.arrays[s].Host, a.Host)
	default:
		x.arrays[s].Host, x.arrays[s].Handle = a.Host, a.Handle
	}
}

// Step computes the outputs from the inputs that are set.
func (x *Instance) Step() error {
	for _, s := range x.unplaced {
		x.free(s)
	}
	if x.env.Context != nil {
		if err := x.env.Err(); err != nil {
			return err
		}
	}
	for _, kernel := range x.kernels {
		if err := kernel(); err != nil {
			x.release(false)
			return err
		}
	}
	return nil
}

// Forget drops the references to the inputs.
func (x *Instance) Forget() {
	for _, s := range x.inputs {
		if s != none && x.arrays != nil && !x.placed[s] {
			x.drop(s)
		}
	}
}

// Places returns the memory that each input and each output has for good, or nil for one that has none.
func (x *Instance) Places() (inputs, outputs [][]byte) {
	of := func(slots []int) [][]byte {
		places := make([][]byte, len(slots))
		for i, s := range slots {
			if s != none && x.placed[s] {
				places[i] = x.arrays[s].Host
			}
		}
		return places
	}
	return of(x.inputs), of(x.outputs)
}

// Output returns a result of the last run. The caller may write to it, until the next run.
func (x *Instance) Output(i int) backend.Array { return x.arrays[x.outputs[i]] }

// Take returns a result of the last run for good. The caller may give it to backend.Free.
func (x *Instance) Take(i int) backend.Array {
	s := x.outputs[i]
	a := x.arrays[s]
	if x.placed[s] {
		a.Host = append(x.allocate(len(a.Host))[:0], a.Host...)
	} else {
		x.drop(s)
	}
	return a
}

// Close gives back the instance's memory. Another run sets it up again.
func (x *Instance) Close() {
	x.release(true)
	x.arrays, x.placed, x.borrowed, x.unplaced, x.kernels = nil, nil, nil, nil, nil
}
