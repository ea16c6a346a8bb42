package program

import (
	"errors"
	"sync"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
)

// A Nested is a program that a primitive runs, such as a loop's body. It is compiled when it is first needed,
// and lends instances to many goroutines. The garbage collector takes idle ones.
type Nested struct {
	compile func() *Program
	mu      sync.Mutex
	program *Program
	idle    sync.Pool
}

// Nest returns the program that computes f's results from inputs of the given types and shapes.
func Nest[E formula.Alike](inputs []*E, f func(in []*E) []*E) *Nested {
	standIns := make([]*E, len(inputs))
	for i, x := range inputs {
		standIns[i] = formula.InputLike(x)
	}
	return &Nested{compile: func() *Program { return Compile(standIns, f(standIns)) }}
}

// Program returns the compiled program.
func (n *Nested) Program() *Program {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.program == nil {
		n.program, n.compile = n.compile(), nil
	}
	return n.program
}

// Get returns an instance for the caller alone, which runs as env says.
func (n *Nested) Get(env *backend.Env) *Instance {
	x, ok := n.idle.Get().(*Instance)
	if !ok || x.env.Backend != env.Backend {
		x = n.Program().On(env)
	}
	x.SetContext(env.Context)
	return x
}

// Put takes an instance back, and frees the outputs that were not taken from it.
func (n *Nested) Put(x *Instance) {
	x.Forget()
	x.env.Context = nil
	for _, s := range x.unplaced {
		x.free(s)
	}
	n.idle.Put(x)
}

// Call runs the program once. The caller frees its results.
func (n *Nested) Call(env *backend.Env, in []backend.Array) ([]backend.Array, error) {
	x := n.Get(env)
	defer n.Put(x)
	if err := x.Run(in); err != nil {
		return nil, err
	}
	out := make([]backend.Array, len(x.outputs))
	for i := range out {
		out[i] = x.Take(i)
	}
	return out, nil
}

// Unless returns a kernel for a formula that some back ends have a routine for, as their capability C.
// The kernel runs n where a back end lacks it or answers errors.ErrUnsupported.
func Unless[C any](n *Nested, env *backend.Env, out, in []*backend.Array, routine func(c C, in []backend.Array) ([]backend.Array, error)) backend.Kernel {
	return env.ComputeAll(out, in, func(in []backend.Array) ([]backend.Array, error) {
		if c, ok := env.Backend.(C); ok {
			if results, err := routine(c, in); !errors.Is(err, errors.ErrUnsupported) {
				return results, err
			}
		}
		return n.Call(env, in)
	})
}
