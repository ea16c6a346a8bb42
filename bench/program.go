package main

import (
	"errors"

	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/backsolve/backsolve"
)

// A program is a graph that runs as a user's would.
type program struct {
	device  device
	tape    bool // It runs on a TapeMachine, not on NewMachine.
	graph   *G.ExprGraph
	inputs  map[*G.Node]*tensor.Dense
	results G.Nodes
	params  G.Nodes // that each run trains, if any
}

func (b *bench) newProgram() *program {
	return &program{device: b.device, tape: b.tape, graph: G.NewGraph(), inputs: map[*G.Node]*tensor.Dense{}}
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
	}
	vm, err := p.newVM(s.engine)
	if err != nil {
		return 0, err
	}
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

// newVM returns a VM for the results or, if there are none, for every root.
func (p *program) newVM(engine tensor.Engine) (G.VM, error) {
	if p.tape {
		options := []G.VMOpt{G.WithEngine(engine)}
		if len(p.params) > 0 {
			options = append(options, G.BindDualValues(p.params...))
		}
		return G.NewTapeMachine(p.graph, options...), nil
	}
	config := backsolve.MachineConfig{Engine: engine}
	if len(p.results) > 0 {
		config.Outputs, config.Params = p.results, p.params
	}
	return backsolve.NewMachine(p.graph, config)
}
