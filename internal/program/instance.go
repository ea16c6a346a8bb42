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
	backend  backend.Backend
	deferred backend.Deferred // is the view of a device that Fetch uses
	arrays   []backend.Array  // by slot
	fixed    []bool           // by slot
	loose    []int            // lists the outputs that are not fixed
	calls    []func() error   // by step, and nil until the set-up has run
}

// On returns an instance of p on b.
func (p *Program) On(b backend.Backend) *Instance { return &Instance{Program: p, backend: b} }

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

// SetUp computes the constants and assigns the memory, unless that has been done.
// A loop calls it, then Set and Step as often as it likes, and then Forget.
func (x *Instance) SetUp() error {
	if x.calls != nil {
		return nil
	}
	if d, ok := x.backend.(backend.Deferred); ok {
		defer x.use(d.Immediate())() // A constant outlives its run, so it is checked at once.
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

// Set gives an input its value. Unless the input has a place, it goes on referring to a's memory.
func (x *Instance) Set(input int, a *backend.Array) {
	switch s := x.inputs[input]; {
	case s == none:
	case x.fixed[s]:
		copy(x.arrays[s].Host, a.Host)
	default:
		x.arrays[s] = *a
	}
}

// Step computes the outputs from the inputs that are set.
func (x *Instance) Step() error {
	for _, s := range x.loose {
		x.free(s)
	}
	for _, call := range x.calls {
		if err := call(); err != nil {
			x.release(false)
			return err
		}
	}
	return nil
}

// Forget drops the references to the inputs.
func (x *Instance) Forget() {
	for _, s := range x.inputs {
		if s != none && x.arrays != nil && !x.fixed[s] {
			x.arrays[s] = backend.Array{}
		}
	}
}

// Places returns the memory that each input and each output has for good, or nil for one that has none.
func (x *Instance) Places() (inputs, outputs [][]byte) {
	of := func(slots []int) [][]byte {
		places := make([][]byte, len(slots))
		for i, s := range slots {
			if s != none && x.fixed[s] {
				places[i] = x.arrays[s].Host
			}
		}
		return places
	}
	return of(x.inputs), of(x.outputs)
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

// Close gives back the instance's memory. Another run sets it up again.
func (x *Instance) Close() {
	x.release(true)
	x.arrays, x.fixed, x.loose, x.calls = nil, nil, nil, nil
}

func (x *Instance) release(constants bool) {
	x.Forget()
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
		out, err := s.primitive.Apply(x.backend, spec.Type, spec.Shape, x.operands(s, in))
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
