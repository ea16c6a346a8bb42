package main

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"
	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/backsolve/backsolve"
)

// A param is an array that is trained. A positive one is trained as its logarithm,
// which keeps it positive and makes the fit independent of units.
type param struct {
	name   string
	labels []string // of a positive one's elements, for the report
	values []float64
}

// A graph is a Gorgonia graph that names its inputs, and keeps its parameters' values
// in the trainer, so that those trained in one graph serve the next.
type graph struct {
	*G.ExprGraph
	trainer *trainer
	attempt int // from 0; a model may start its parameters elsewhere in each
	nodes   map[*param]*G.Node
}

func (t *trainer) newGraph() *graph {
	return &graph{ExprGraph: G.NewGraph(), trainer: t, nodes: map[*param]*G.Node{}}
}

// positive returns a scalar to be trained, from the given start.
func (g *graph) positive(name string, start float64) *G.Node {
	return G.Must(backsolve.Reshape(g.positives(name, []string{""}, []float64{start})))
}

// positives returns a vector to be trained, whose elements are named by prefix and labels.
func (g *graph) positives(prefix string, labels []string, start []float64) *G.Node {
	p := g.param(prefix, func(p *param) {
		for i, label := range labels {
			p.labels, p.values = append(p.labels, prefix+label), append(p.values, math.Log(start[i]))
		}
	})
	return G.Must(backsolve.Exp(g.node(p, len(p.values))))
}

// points returns a matrix to be trained, of any signs, which the report leaves out.
func (g *graph) points(name string, cols int, start func() []float64) *G.Node {
	p := g.param(name, func(p *param) { p.values = start() })
	return g.node(p, len(p.values)/cols, cols)
}

// zeros returns a vector to be trained that serves this graph alone.
func (g *graph) zeros(name string, n int) *G.Node { return g.vector(name, make([]float64, n)) }

// param finds a parameter by name, or else starts it.
func (g *graph) param(name string, start func(*param)) *param {
	p := g.trainer.find(name)
	if p == nil {
		p = &param{name: name}
		start(p)
		g.trainer.params = append(g.trainer.params, p)
	}
	return p
}

func (t *trainer) find(name string) *param {
	if at := slices.IndexFunc(t.params, func(p *param) bool { return p.name == name }); at >= 0 {
		return t.params[at]
	}
	return nil
}

// node shares the parameter's values, so each run sees the latest.
func (g *graph) node(p *param, shape ...int) *G.Node {
	g.nodes[p] = G.Must(backsolve.Input(g.ExprGraph, "trained "+p.name, p.values, shape...))
	return g.nodes[p]
}

func (g *graph) constant(value float64) *G.Node {
	return G.Must(backsolve.Constant(g.ExprGraph, tensor.Float64, value))
}

func (g *graph) vector(name string, values []float64) *G.Node {
	return g.input(name, values, len(values))
}

func (g *graph) matrix(name string, values *mat.Dense) *G.Node {
	rows, cols := values.Dims()
	return g.input(name, values.RawMatrix().Data, rows, cols)
}

func (g *graph) input(name string, values []float64, shape ...int) *G.Node {
	return G.Must(backsolve.Input(g.ExprGraph, name, values, shape...))
}

// evaluate runs the graph once, and returns the values of some of its nodes.
func (g *graph) evaluate(results ...*G.Node) ([][]float64, error) {
	vm, err := backsolve.NewMachine(g.ExprGraph, backsolve.MachineConfig{Outputs: results, Engine: g.trainer.device.engine})
	if err != nil {
		return nil, err
	}
	defer vm.Close() //nolint:errcheck // the values have been copied
	if err := vm.RunAll(); err != nil {
		return nil, err
	}
	values := make([][]float64, len(results))
	for i, n := range results {
		v := n.Value()
		if scalar, ok := v.Data().(float64); ok {
			values[i] = []float64{scalar}
		} else {
			values[i] = slices.Clone(v.Data().([]float64))
		}
	}
	return values, nil
}

// tensorOf and vectorOf share their data with the argument of a compiled formula.
func tensorOf(x *mat.Dense) *tensor.Dense {
	return tensor.New(tensor.WithShape(x.Dims()), tensor.WithBacking(x.RawMatrix().Data))
}

func vectorOf(values []float64) *tensor.Dense {
	return tensor.New(tensor.WithShape(len(values)), tensor.WithBacking(values))
}
