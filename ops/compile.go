package ops

import (
	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/backsolve/backsolve/internal/node"
)

// A Func is a formula that is called on tensors, with no graph. Any number of goroutines may call it at once.
type Func struct{ function node.Function }

// Compile returns f as a [Func] that runs on the CPU. Its errors begin with name.
//
// The first call with arguments of new types or shapes calls f, never from two goroutines at once,
// and compiles the result. The programs for the 64 most recent sets of shapes are kept. So f
// must give the same formula each time, and may not call the Func itself.
func Compile(name string, f func(in []*Expr) []*Expr) *Func { return CompileOn(nil, name, f) }

// CompileOn is [Compile] for a *cuda.Engine. Arguments may be values that the engine has uploaded.
func CompileOn(engine tensor.Engine, name string, f func(in []*Expr) []*Expr) *Func {
	return &Func{node.Function{Name: name, Formula: f, Engine: engine}}
}

// Call returns the formula's results for args, which are tensors or Gorgonia's scalars.
// It leaves them as they are, and the results are new tensors that the caller may keep.
func (f *Func) Call(args ...G.Value) ([]*tensor.Dense, error) { return f.function.Call(args) }
