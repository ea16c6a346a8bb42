package main

import (
	"errors"

	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// A program is a graph that runs as a user's would, on a TapeMachine.
type program struct {
	device  device
	graph   *G.ExprGraph
	inputs  map[*G.Node]*tensor.Dense
	results G.Nodes
	params  G.Nodes // that each run trains, if any
}

func (d device) newProgram() *program {
	return &program{device: d, graph: G.NewGraph(), inputs: map[*G.Node]*tensor.Dense{}}
}

// input adds a node whose value is on the device before the clock starts.
func (p *program) input(name string, value *tensor.Dense) *G.Node {
	if value.Dims() == 0 {
		return G.NodeFromAny(p.graph, value.ScalarValue(), G.WithName(name))
	}
	n := G.NewTensor(p.graph, value.Dtype(), value.Dims(), G.WithShape(value.Shape()...), G.WithName(name))
	p.inputs[n] = value
	return n
}

// measure applies a meter to one whole run: RunAll, the update of any parameters,
// Reset, and the wait for the device.
func (p *program) measure(meter func(run func() error) (float64, error)) (figure float64, err error) {
	s, err := p.device.open(len(p.params) == 0)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, s.close()) }()
	for n, value := range p.inputs {
		resident, err := s.upload(value)
		if err != nil {
			return 0, err
		}
		if err := G.Let(n, resident); err != nil {
			return 0, err
		}
	}
	update := func() error { return nil }
	if len(p.params) > 0 {
		adam, model := G.NewAdamSolver(G.WithLearnRate(learningRate)), G.NodesToValueGrads(p.params)
		update = func() error { return adam.Step(model) }
		s.options = append(s.options, G.BindDualValues(p.params...))
	}
	vm := G.NewTapeMachine(p.graph, s.options...)
	defer func() { err = errors.Join(err, vm.Close()) }()
	return meter(func() error {
		if err := vm.RunAll(); err != nil {
			return err
		}
		err := update()
		vm.Reset()
		return errors.Join(err, s.sync())
	})
}
