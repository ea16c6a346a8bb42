package ops

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/gorgonia/value"
	"github.com/backsolve/backsolve/internal/program"
	"github.com/backsolve/backsolve/internal/shape"
)

// A Func is a formula that is called on tensors, with no graph. Any number of goroutines may call it at once.
type Func struct {
	name    string
	formula func(in []*Expr) []*Expr
	engine  tensor.Engine

	tracing  sync.Mutex // spares the formula from being safe for many goroutines
	mu       sync.Mutex
	programs map[string]*compiled // by the arguments' types and shapes
	calls    uint64
}

// keptPrograms is how many sets of shapes a Func remembers.
const keptPrograms = 64

type compiled struct {
	*program.Nested
	templates []*value.Template // of the results
	lastCall  uint64
}

// Compile returns f as a [Func] that runs on the CPU. Its errors begin with name.
//
// The first call with arguments of new types or shapes calls f, never from two goroutines at once,
// and compiles the result. The programs for the 64 most recent sets of shapes are kept. So f
// must give the same formula each time, and may not call the Func itself.
func Compile(name string, f func(in []*Expr) []*Expr) *Func { return CompileOn(nil, name, f) }

// CompileOn is [Compile] for a *cuda.Engine. Arguments may be values that the engine has uploaded.
func CompileOn(engine tensor.Engine, name string, f func(in []*Expr) []*Expr) *Func {
	return &Func{name: name, formula: f, engine: engine}
}

// Call returns the formula's results for args, which are tensors or Gorgonia's scalars.
// It leaves them as they are, and the results are new tensors that the caller may keep.
func (f *Func) Call(args ...G.Value) ([]*tensor.Dense, error) {
	return f.CallContext(context.Background(), args...)
}

// CallContext is [Func.Call], but ends with ctx's error once ctx has. It looks between the steps of the program, inside loops too.
func (f *Func) CallContext(ctx context.Context, args ...G.Value) (results []*tensor.Dense, err error) {
	defer formula.Catch(f.name, &err)
	env := value.EnvOf(value.EngineFor(f.engine))
	env.Context = ctx
	in, signature := make([]backend.Array, len(args)), make([]byte, 0, 64)
	for i, v := range args {
		arg := argument(i, v)
		a, uploaded, err := arg.Load(env.Backend, v)
		if err != nil {
			Failf("argument %d: %w", i+1, err)
		}
		if in[i] = a; uploaded {
			defer env.Backend.Free(a)
		}
		signature = shape.Append(append(signature, byte(arg.Type)), arg.Shape)
	}
	c := f.lookUp(signature)
	if c == nil {
		c = f.compile(signature, in, env.Backend)
	}
	return c.run(&env, in)
}

func argument(i int, v G.Value) value.Operand {
	if value.IsNil(v) {
		Failf("argument %d is nil", i+1)
	}
	t, ok := value.TypeOf(v.Dtype())
	if !ok {
		formula.Check(value.WrongType(fmt.Sprint("argument ", i+1), v.Dtype()))
	}
	return value.Operand{Spec: formula.Spec{Type: t, Shape: v.Shape()}, Declared: v.Shape()}
}

func (f *Func) lookUp(signature []byte) *compiled {
	f.mu.Lock()
	defer f.mu.Unlock()
	c := f.programs[string(signature)]
	if f.calls++; c != nil {
		c.lastCall = f.calls
	}
	return c
}

// compile adds a program, in place of the one that has gone unused for longest if need be.
func (f *Func) compile(signature []byte, args []backend.Array, b backend.Backend) *compiled {
	f.tracing.Lock()
	defer f.tracing.Unlock()
	if c := f.lookUp(signature); c != nil {
		return c
	}
	var inputs []*Expr
	for _, a := range args {
		inputs = append(inputs, formula.Input[Expr](formula.Spec{Type: a.Type, Shape: a.Shape}))
	}
	c := new(compiled)
	c.Nested = program.Nest(inputs, func(in []*Expr) []*Expr {
		outputs := formula.TraceOn(slices.Clone(in), f.formula)
		for _, x := range outputs {
			c.templates = append(c.templates, value.NewTemplate(backend.Type(x.Type()), x.Shape()))
		}
		return outputs
	})
	formula.Check(c.Program().Fits(b))

	f.mu.Lock()
	defer f.mu.Unlock()
	if f.programs == nil {
		f.programs = map[string]*compiled{}
	}
	if len(f.programs) == keptPrograms {
		delete(f.programs, slices.MinFunc(slices.Collect(maps.Keys(f.programs)), func(a, b string) int {
			return cmp.Compare(f.programs[a].lastCall, f.programs[b].lastCall)
		}))
	}
	f.programs[string(signature)], c.lastCall = c, f.calls
	return c
}

func (c *compiled) run(env *backend.Env, in []backend.Array) ([]*tensor.Dense, error) {
	instance := c.Get(env)
	var onDevice []int
	for i := range c.templates {
		if instance.OnDevice(i) {
			onDevice = append(onDevice, i)
		}
	}
	fetched, err := instance.Fetch(in, onDevice)
	if err != nil {
		return nil, err
	}
	results := make([]*tensor.Dense, len(c.templates))
	for i, t := range c.templates {
		if instance.OnDevice(i) {
			results[i], fetched = t.Dense(fetched[0]), fetched[1:]
		} else {
			results[i] = t.Dense(instance.Take(i))
		}
	}
	c.Put(instance)
	return results, nil
}
