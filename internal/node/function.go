package node

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/program"
	"github.com/backsolve/backsolve/internal/shape"
)

// keptPrograms is how many sets of shapes a Function remembers.
const keptPrograms = 64

// A Function is ops.Func.
type Function struct {
	Name    string
	Formula func(in []*formula.Expr) []*formula.Expr
	Engine  tensor.Engine

	tracing  sync.Mutex // spares Formula from being safe for many goroutines
	mu       sync.Mutex
	programs map[string]*compiled // by signature
	calls    uint64
}

type compiled struct {
	program.Pool
	moulds   []*mould
	lastCall uint64
}

// Call runs the program for the types and shapes of args.
func (f *Function) Call(args []G.Value) (results []*tensor.Dense, err error) {
	defer formula.Catch(f.Name, &err)
	b := EngineFor(f.Engine).backend
	in, signature := make([]backend.Array, len(args)), make([]byte, 0, 64)
	for i, v := range args {
		arg := argument(i, v)
		a, uploaded, err := arg.load(b, v)
		if err != nil {
			formula.Failf("argument %d: %w", i+1, err)
		}
		if in[i] = a; uploaded {
			defer b.Free(a)
		}
		signature = shape.Append(append(signature, byte(arg.typ)), arg.shape)
	}

	c := f.lookUp(signature)
	if c == nil {
		c = f.compile(signature, in)
	}
	instance := c.Get(b)
	var onDevice []int
	for i := range c.moulds {
		if instance.OnDevice(i) {
			onDevice = append(onDevice, i)
		}
	}
	fetched, err := instance.Fetch(in, onDevice)
	if err != nil {
		return nil, err
	}
	results = make([]*tensor.Dense, len(c.moulds))
	for i, m := range c.moulds {
		if instance.OnDevice(i) {
			results[i], fetched = m.dense(fetched[0]), fetched[1:]
		} else {
			results[i] = m.dense(instance.Take(i))
		}
	}
	c.Put(instance)
	return results, nil
}

func argument(i int, v G.Value) operand {
	if t, ok := v.(*tensor.Dense); v == nil || ok && t == nil {
		formula.Failf("argument %d is nil", i+1)
	}
	typ, ok := typeOrInt(v.Dtype())
	if !ok {
		formula.Failf("argument %d has type %v; need float32, float64, complex64 or complex128", i+1, v.Dtype())
	}
	return operand{typ: typ, shape: v.Shape(), declared: v.Shape()}
}

func (f *Function) lookUp(signature []byte) *compiled {
	f.mu.Lock()
	defer f.mu.Unlock()
	c := f.programs[string(signature)]
	if f.calls++; c != nil {
		c.lastCall = f.calls
	}
	return c
}

// compile adds a program, in place of the one that has gone unused for longest if need be.
func (f *Function) compile(signature []byte, args []backend.Array) *compiled {
	f.tracing.Lock()
	defer f.tracing.Unlock()
	if c := f.lookUp(signature); c != nil {
		return c
	}
	var inputs, outputs []*formula.Expr
	for _, a := range args {
		inputs = append(inputs, formula.Input(a.Type, a.Shape))
	}
	formula.Trace(func() { outputs = f.Formula(slices.Clone(inputs)) })
	formula.CheckResults(outputs)
	c := &compiled{Pool: program.Pool{Program: program.Compile(inputs, outputs)}}
	for _, x := range outputs {
		c.moulds = append(c.moulds, newMould(x.Type(), x.Shape()))
	}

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
