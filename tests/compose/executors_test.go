package compose

import (
	"fmt"
	"slices"

	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/internal/ref"
	"github.com/backsolve/backsolve/ops"
)

// A runner computes a formula's outputs. They last until its next call.
type runner func(in []G.Value) []G.Value

// An executor is one way to run formulas. It panics with any error.
type executor struct {
	name    string
	prepare func(f *formula) runner
	// full says that it takes no empty arrays, on which Gorgonia's tensors panic.
	full bool
	// backward says that it returns the gradients of the last output, and not the outputs.
	backward bool
}

var executors = []executor{
	{name: "Compile", prepare: compiled},
	{name: "NewMachine", prepare: func(f *formula) runner { return newGraph(f).byStatement().machine() }},
	{name: "TapeMachine", prepare: func(f *formula) runner { return newGraph(f).byStatement().tape() }},
	{name: "TapeMachine, in one build", prepare: func(f *formula) runner { return newGraph(f).whole().tape() }},
	{name: "LispMachine", full: true, backward: true, prepare: lisp},
}

func must[T any](x T, err error) T {
	check(err)
	return x
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func compiled(f *formula) runner {
	function := ops.Compile("formula", f.expr)
	return func(in []G.Value) []G.Value {
		return each(must(function.Call(in...)), func(t *tensor.Dense) G.Value { return t })
	}
}

type graph struct {
	*G.ExprGraph
	f       *formula
	in, out G.Nodes
}

func newGraph(f *formula) graph {
	g := graph{ExprGraph: G.NewGraph(), f: f}
	g.in = each(f.inputs, func(v *variable) *G.Node { return input(g.ExprGraph, v, ref.Zeros(v.shape...)) })
	return g
}

// whole adds the formula in one build.
func (g graph) whole() graph {
	g.out = must(ops.BuildAll("formula", g.f.expr, g.in...))
	return g
}

// byStatement adds the formula in a call for each statement, as users of the root package do.
func (g graph) byStatement() graph {
	g.out = interpret(g.f, g.in, func(s *statement, in []*G.Node) []*G.Node {
		if s.node != nil {
			return must(s.node(in))
		}
		if len(in) == 0 {
			in = g.in[:1] // It only names the graph.
		}
		return must(ops.BuildAll(s.text, func(in []*ops.Expr) []*ops.Expr { return s.expr(shaped(in, s.operands)) }, in...))
	})
	return g
}

func (g graph) let(in []G.Value) {
	for i, n := range g.in {
		check(G.Let(n, in[i]))
	}
}

func (g graph) machine() runner {
	return g.on(must(backsolve.NewMachine(g.ExprGraph, backsolve.MachineConfig{Outputs: g.out})))
}

func (g graph) tape() runner { return g.on(G.NewTapeMachine(g.ExprGraph)) }

func (g graph) on(vm G.VM) runner {
	return func(in []G.Value) []G.Value {
		g.let(in)
		vm.Reset()
		check(vm.RunAll())
		return each(g.out, (*G.Node).Value)
	}
}

// lisp builds a graph for each run, since LispMachine runs once and adds to the gradients that it finds.
// It takes every root for a cost, so the graph holds the last output alone.
func lisp(f *formula) runner {
	cost := *f
	cost.outputs = f.outputs[len(f.outputs)-1:]
	return func(in []G.Value) []G.Value {
		g := newGraph(&cost).whole()
		g.let(in)
		check(G.NewLispMachine(g.SubgraphRoots(g.out...)).RunAll())
		var grads []G.Value
		for i, v := range f.inputs {
			if v.typ == ops.Int {
				continue
			}
			grad, err := g.in[i].Grad()
			if err != nil { // The cost does not depend on it.
				grad = tensorOf(v, ref.Zeros(v.shape...))
			}
			grads = append(grads, grad)
		}
		return grads
	}
}

// withGradient returns the formula for the gradients of f's last output.
func (f *formula) withGradient() *formula {
	wrt := slices.DeleteFunc(slices.Clone(f.inputs), func(v *variable) bool { return v.typ == ops.Int })
	s := gradStatement(f.outputs[len(f.outputs)-1], wrt)
	s.results = each(wrt, func(v *variable) *variable { return &variable{id: -v.id, typ: v.typ, shape: v.shape} })
	return &formula{f.inputs, append(slices.Clone(f.statements), s), s.results}
}

// input adds v to g, with a copy of a as its value.
func input(g *G.ExprGraph, v *variable, a ref.Array) *G.Node {
	switch v.typ {
	case ops.Int:
		return must(backsolve.Input(g, v.String(), each(a.Data, func(x complex128) int { return int(real(x)) }), v.shape...))
	case ops.Float32:
		return realInput[float32](g, v, a)
	case ops.Float64:
		return realInput[float64](g, v, a)
	case ops.Complex64:
		return must(backsolve.Input(g, v.String(), each(a.Data, func(x complex128) complex64 { return complex64(x) }), v.shape...))
	case ops.Complex128:
		return must(backsolve.Input(g, v.String(), slices.Clone(a.Data), v.shape...))
	}
	panic(fmt.Sprint("no inputs of type ", v.typ))
}

func realInput[T float32 | float64](g *G.ExprGraph, v *variable, a ref.Array) *G.Node {
	data := each(a.Data, func(x complex128) T { return T(real(x)) })
	if v.rank() == 0 {
		return must(backsolve.Scalar(g, v.String(), data[0]))
	}
	return must(backsolve.Input(g, v.String(), data, v.shape...))
}

func tensorOf(v *variable, a ref.Array) G.Value { return input(G.NewGraph(), v, a).Value() }

// elements returns a copy of what x holds.
func elements(x G.Value) []complex128 {
	if slices.Contains(x.Shape(), 0) {
		return nil
	}
	switch data := x.Data().(type) {
	case int:
		return widen([]int{data})
	case []int:
		return widen(data)
	case float32:
		return widen([]float32{data})
	case []float32:
		return widen(data)
	case float64:
		return widen([]float64{data})
	case []float64:
		return widen(data)
	case complex64:
		return []complex128{complex128(data)}
	case []complex64:
		return each(data, func(x complex64) complex128 { return complex128(x) })
	case complex128:
		return []complex128{data}
	case []complex128:
		return slices.Clone(data)
	}
	panic(fmt.Sprintf("a value holds %T", x.Data()))
}

func widen[T int | float32 | float64](data []T) []complex128 {
	return each(data, func(x T) complex128 { return complex(float64(x), 0) })
}
