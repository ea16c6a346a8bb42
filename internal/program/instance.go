package program

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/pool"
	"github.com/backsolve/backsolve/internal/formula"
)

// An Instance runs a program on one back end.
//
// A large array comes from the back end's pool and goes back after its last reader, so
// steady runs allocate nothing. On the CPU a small one has a fixed place instead; see bind.
type Instance struct {
	*Program
	backend backend.Backend
	arrays  []backend.Array // by slot
	fixed   []bool          // by slot
	calls   []func() error  // by step, and nil until the set-up has run
}

// On returns an instance of p on b.
func (p *Program) On(b backend.Backend) *Instance { return &Instance{Program: p, backend: b} }

// Run computes the outputs from arrays in the back end's memory, which it leaves as they are.
// It ends the life of the earlier outputs, so none of those may be among them.
func (x *Instance) Run(inputs []backend.Array) error {
	if err := x.start(); err != nil {
		return err
	}
	for i, s := range x.inputs {
		switch {
		case s == none:
		case x.fixed[s]:
			copy(x.arrays[s].Host, inputs[i].Host)
		default:
			x.arrays[s] = inputs[i]
		}
	}
	var err error
	for _, call := range x.calls {
		if err = call(); err != nil {
			break
		}
	}
	for _, s := range x.inputs {
		if s != none && !x.fixed[s] {
			x.arrays[s] = backend.Array{}
		}
	}
	if err != nil {
		x.release(false)
	}
	return err
}

// start frees the last outputs or, before the first run, computes the constants.
func (x *Instance) start() error {
	if x.calls != nil {
		for _, s := range x.outputs {
			x.free(s)
		}
		return nil
	}
	x.arrays, x.fixed = make([]backend.Array, len(x.slots)), make([]bool, len(x.slots))
	for i := range x.setUp {
		if err := x.call(&x.setUp[i])(); err != nil {
			x.Close()
			return err
		}
	}
	x.bind()
	return nil
}

// Output returns a result of the last run. The caller may write to it, until the next run.
func (x *Instance) Output(i int) backend.Array { return x.arrays[x.outputs[i]] }

// Take returns a result of the last run for good. The caller may give it to formula.Free.
func (x *Instance) Take(i int) backend.Array {
	s := x.outputs[i]
	a := x.arrays[s]
	if x.fixed[s] {
		a.Host = append(pool.Get[byte](len(a.Host))[:0], a.Host...)
	} else {
		x.arrays[s] = backend.Array{}
	}
	return a
}

// Fixed reports whether an output has the same memory in every run.
func (x *Instance) Fixed(i int) bool { return x.fixed[x.outputs[i]] }

// Close gives back the instance's memory. Another run sets it up again.
func (x *Instance) Close() {
	x.release(true)
	x.arrays, x.fixed, x.calls = nil, nil, nil
}

func (x *Instance) release(constants bool) {
	for _, s := range x.inputs { // A run that panicked leaves them in place.
		if s != none && x.arrays != nil && !x.fixed[s] {
			x.arrays[s] = backend.Array{}
		}
	}
	for s := range x.arrays {
		if constants || !x.slots[s].constant {
			x.free(s)
		}
	}
}

func (x *Instance) free(s int) {
	if !x.fixed[s] {
		formula.Free(x.backend, x.arrays[s])
		x.arrays[s] = backend.Array{}
	}
}

// operands fills in with a step's operands as they are now.
func (x *Instance) operands(s *step, in []backend.Array) []backend.Array {
	for i, operand := range s.operands {
		if operand != none {
			in[i] = x.arrays[operand]
			in[i].Shape = s.shapes[i]
		}
	}
	return in
}

// call returns the function that runs a step through the back end.
func (x *Instance) call(s *step) func() error {
	in, spec := make([]backend.Array, len(s.operands)), formula.Spec{}
	if !s.tuple {
		spec = x.slots[s.results[0]].Spec
	}
	return func() error {
		out, err := s.kernel.Apply(x.backend, spec.Type, spec.Shape, x.operands(s, in))
		clear(in)
		switch {
		case err != nil:
			return err
		case s.tuple:
			for i, a := range out.Handle.(formula.Results) {
				x.store(s.results[i], a)
			}
		default:
			x.store(s.results[0], out)
		}
		for _, dead := range s.dead {
			x.free(dead)
		}
		return nil
	}
}

func (x *Instance) store(s int, a backend.Array) {
	switch {
	case s == none:
	case x.fixed[s]:
		copy(x.arrays[s].Host, a.Host)
	default:
		x.arrays[s] = a
		return
	}
	formula.Free(x.backend, a)
}
