package main

import (
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"
	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/backsolve/backsolve"
)

// A param is a vector of positive parameters. It is trained as its logarithm, which
// keeps it positive and makes the fit independent of units.
type param struct {
	names []string
	logs  []float64
}

// A graph is a Gorgonia graph that names its inputs and keeps its parameters' values
// outside, so that those trained in one graph serve the next.
type graph struct {
	*G.ExprGraph
	attempt int // from 0; a model may start its parameters elsewhere in each
	params  *[]*param
	logs    map[*param]*G.Node
	inputs  map[*G.Node]*tensor.Dense
}

func newGraph(params *[]*param) *graph {
	return &graph{ExprGraph: G.NewGraph(), params: params, logs: map[*param]*G.Node{}, inputs: map[*G.Node]*tensor.Dense{}}
}

// positive returns a scalar to be trained, from the given start.
func (g *graph) positive(name string, start float64) *G.Node {
	return G.Must(backsolve.Reshape(g.positives(name, []string{""}, []float64{start})))
}

// positives returns a vector to be trained, whose elements are named by prefix and labels.
func (g *graph) positives(prefix string, labels []string, start []float64) *G.Node {
	p := &param{}
	for i, label := range labels {
		p.names, p.logs = append(p.names, prefix+label), append(p.logs, math.Log(start[i]))
	}
	if known := slices.IndexFunc(*g.params, func(q *param) bool { return slices.Equal(p.names, q.names) }); known >= 0 {
		p = (*g.params)[known]
	} else {
		*g.params = append(*g.params, p)
	}
	// The node's value shares p.logs, so each run sees the latest.
	g.logs[p] = G.NodeFromAny(g.ExprGraph, tensor.New(tensor.WithShape(len(p.logs)), tensor.WithBacking(p.logs)), G.WithName("log "+prefix))
	return G.Must(backsolve.Exp(g.logs[p]))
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
	n := G.NewTensor(g.ExprGraph, tensor.Float64, len(shape), G.WithShape(shape...), G.WithName(name))
	g.inputs[n] = tensor.New(tensor.WithShape(shape...), tensor.WithBacking(values))
	return n
}

// A program runs a graph and returns the values of some of its nodes.
type program struct {
	vm      G.VM
	results []G.Value
}

// compile puts the inputs on the device, where they stay.
func (g *graph) compile(on *device, results ...*G.Node) (*program, error) {
	for n, t := range g.inputs {
		value, err := on.upload(t)
		if err == nil {
			err = G.Let(n, value)
		}
		if err != nil {
			return nil, err
		}
	}
	p := &program{results: make([]G.Value, len(results))}
	for i, n := range results {
		G.Read(n, &p.results[i])
	}
	p.vm = G.NewTapeMachine(g.ExprGraph, on.options...)
	return p, nil
}

func (p *program) run() ([][]float64, error) {
	defer p.vm.Reset()
	if err := p.vm.RunAll(); err != nil {
		return nil, backsolve.Cause(err)
	}
	values := make([][]float64, len(p.results))
	for i, v := range p.results {
		if scalar, ok := v.Data().(float64); ok {
			values[i] = []float64{scalar}
		} else {
			values[i] = slices.Clone(v.Data().([]float64))
		}
	}
	return values, nil
}

// evaluate runs the graph once.
func (g *graph) evaluate(on *device, results ...*G.Node) ([][]float64, error) {
	p, err := g.compile(on, results...)
	if err != nil {
		return nil, err
	}
	values, err := p.run()
	return values, errors.Join(err, p.vm.Close())
}
