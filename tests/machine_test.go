package tests

import (
	"errors"
	"fmt"
	"testing"

	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	bs "github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/internal/gorgonia/value"
	"github.com/backsolve/backsolve/internal/ref"
)

func (g graph) machine(tg target, outputs G.Nodes, params ...*G.Node) G.VM {
	return must(bs.NewMachine(g.ExprGraph, bs.MachineConfig{Outputs: outputs, Params: params, Engine: tg.engine}))
}

// machineTargets are the CPU and a device.
func machineTargets() []target { return []target{{name: "CPU"}, newFakeDevice().target(false)} }

func TestMachineTrainsAsTapeMachineDoes(t *testing.T) {
	differentiators := map[string]func(cost *G.Node, in G.Nodes){
		"Grad":   func(cost *G.Node, in G.Nodes) { must(0, bs.BindGrads(in, must(bs.Grad(cost, in...)))) },
		"G.Grad": func(cost *G.Node, in G.Nodes) { must(G.Grad(cost, in...)) },
	}
	for name, differentiate := range differentiators {
		train := func(newVM func(g graph, cost *G.Node, in G.Nodes) G.VM) []array {
			g, r := newGraph(f64), newSource(f64, 1)
			in := g.inputs(r.General(nil, 4, 4), r.Normal(4), r.Normal(4), ref.Of(nil, 0.5))
			// The two vectors share their gradient's node, and Gorgonia's ops come before and after ours.
			x := must(G.Tanh(must(bs.Solve(in[0], must(G.Add(in[1], in[2]))))))
			cost := must(bs.Mul(must(G.Sum(must(G.Square(x)))), must(bs.Exp(in[3]))))
			differentiate(cost, in)
			vm, solver := newVM(g, cost, in), G.NewAdamSolver(G.WithLearnRate(0.01))
			for range 5 {
				must(0, errors.Join(vm.RunAll(), solver.Step(G.NodesToValueGrads(in))))
				vm.Reset()
			}
			return values(t, append(in, cost))
		}
		want := train(func(g graph, _ *G.Node, in G.Nodes) G.VM {
			return G.NewTapeMachine(g.ExprGraph, G.BindDualValues(in...))
		})
		for _, tg := range machineTargets() {
			asked := train(func(g graph, cost *G.Node, in G.Nodes) G.VM { return g.machine(tg, G.Nodes{cost}, in...) })
			everything := train(func(g graph, _ *G.Node, _ G.Nodes) G.VM { return g.machine(tg, nil) })
			for i := range want {
				near(t, fmt.Sprintf("%s on the %s: value %d", name, tg.name, i), asked[i], want[i], 1e-13)
				near(t, fmt.Sprintf("%s on the %s, with every root: value %d", name, tg.name, i), everything[i], want[i], 1e-13)
			}
		}
	}
}

func TestMachineReplacesGradients(t *testing.T) {
	g := newGraph(f64)
	x := g.input(vector(1, 2))
	must(0, bs.BindGrads(G.Nodes{x}, must(bs.Grad(must(bs.Sum(must(bs.Abs2(x)))), x))))
	vm := g.machine(target{}, nil, x)
	must(0, errors.Join(vm.RunAll(), vm.RunAll()))
	near(t, "the gradient", read(t, must(x.Grad())), vector(2, 4), 0)
	must(0, errors.Join(G.Let(x, denseOf(vector(5, 7), f64)), vm.RunAll(), vm.Close()))
	near(t, "the gradient after Let and Close", read(t, must(x.Grad())), vector(10, 14), 0)
}

func TestMachineIgnoresWhatWasDoneToAResult(t *testing.T) {
	g := newGraph(f64)
	l := must(bs.Cholesky(g.input(caseP)))
	vm := g.machine(target{}, G.Nodes{l})
	must(0, errors.Join(vm.RunAll(), l.Value().(*tensor.Dense).T(), vm.RunAll()))
	near(t, "the factor", read(t, l.Value()), ref.Of(dims(2, 2), 2, 0, 1, 2), 0)
}

func TestMachineRunsOnlyWhatIsAskedFor(t *testing.T) {
	d, g := newFakeDevice(), newGraph(f64)
	x := g.input(vector(1, 2))
	must(bs.Cholesky(g.declare(f64, 2, 2))) // It has no value, so it would fail.
	y := must(bs.Exp(must(bs.Neg(must(bs.Log(x))))))
	must(0, g.machine(d.target(false), G.Nodes{y}).RunAll())
	near(t, "y", read(t, y.Value()), vector(1, 0.5), 1e-15)
	if d.calls["Map"] != 1 || d.up != 16 || d.down != 16 {
		t.Errorf("three element-wise calls took %v, %d bytes up and %d down", d.calls, d.up, d.down)
	}
}

// TestResultsCanBeFedBack uses sizes with and without a fixed place, and a view of a result.
func TestResultsCanBeFedBack(t *testing.T) {
	for _, tg := range append(machineTargets(), newFakeDevice().target(true)) {
		for _, n := range []int{1, 2, 3000} {
			g := newGraph(f64)
			x := g.input(filled(1, n))
			y := must(bs.Add(x, must(bs.Mul(must(bs.Sum(x)), must(bs.Constant(g.ExprGraph, f64, 1/float64(n)))))))
			vm := g.machine(tg, G.Nodes{y})
			for range 3 {
				must(0, errors.Join(vm.RunAll(), G.Let(x, y.Value())))
			}
			must(0, errors.Join(vm.RunAll(), vm.RunAll()))
			near(t, tg.name+": x", read(t, x.Value()), filled(8, n), 1e-14)
			near(t, tg.name+": y", read(t, y.Value()), filled(16, n), 1e-14)
		}
	}
}

func TestMachineRecoversFromAFailedRun(t *testing.T) {
	for _, tg := range machineTargets() {
		g := newGraph(f64)
		a, b := g.input(caseP), g.input(caseB)
		x := must(bs.Solve(a, b))
		vm := g.machine(tg, G.Nodes{x})
		must(0, errors.Join(vm.RunAll(), G.Let(a, denseOf(ref.Zeros(2, 2), f64))))
		if _, typed := errors.AsType[*bs.SingularError](vm.RunAll()); !typed || x.Value() != nil {
			t.Errorf("%s: the error is not typed, or x kept its value, %v", tg.name, x.Value())
		}
		must(0, errors.Join(G.Let(a, denseOf(caseP, f64)), vm.RunAll()))
		near(t, "x", read(t, x.Value()), vector(.0625, .375), 0)
	}
}

func TestMachineKeepsADevicesMemoryFlat(t *testing.T) {
	const inputs, scalar = (36 + 6) * 8, 8
	d, g := newFakeDevice(), newGraph(f64)
	cost, in := choleskyStep(g)
	must(0, bs.BindGrads(in, must(bs.Grad(cost, in...))))
	vm, live := g.machine(d.target(false), G.Nodes{cost}, in...), 0
	for step := 1; step <= 10; step++ {
		if must(0, vm.RunAll()); step == 1 {
			live = d.live
		}
		if d.up != step*inputs || d.down != step*(inputs+scalar) || d.live != live {
			t.Fatalf("after step %d: %d bytes up, %d down; %d arrays live, and %d after the first", step, d.up, d.down, d.live, live)
		}
	}
	if must(0, vm.Close()); d.live != 0 {
		t.Errorf("%d arrays are live after Close", d.live)
	}
}

func TestSteadyRunsOfSmallSystemsAllocateNothing(t *testing.T) {
	g := newGraph(f64)
	cost, in := choleskyStep(g)
	in = append(in, g.input(newSource(f64, 1).General(nil, 6, 6)))
	cost = must(bs.Add(cost, must(bs.Sum(must(bs.Solve(in[2], in[1]))))))
	must(0, bs.BindGrads(in, must(bs.Grad(cost, in...))))
	vm := g.machine(target{}, G.Nodes{cost}, in...)
	if n := testing.AllocsPerRun(100, func() { must(0, vm.RunAll()) }); n > 0 {
		t.Errorf("a run makes %v allocations", n)
	}
}

func TestMachineRunsStatementsAndOtherTypes(t *testing.T) {
	g := newGraph(f64)
	x := g.input(vector(1, 4, 9))
	positive := must(G.Gt(must(bs.Log(x)), G.NewConstant(0.0), false))
	var mean G.Value
	G.Read(must(G.Mean(must(bs.Sqrt(x)))), &mean)
	must(0, g.machine(target{}, nil).RunAll())
	if got := fmt.Sprint(positive.Value().Data(), mean); got != "[false true true] 2" {
		t.Errorf("got %s", got)
	}
}

func TestMachineRefusals(t *testing.T) {
	g := newGraph(f64)
	x, unbound := g.input(vector(1, 2)), g.declare(f64, 2)
	y := must(bs.Add(x, unbound))
	for want, config := range map[string]bs.MachineConfig{
		"output 2 is nil":               {Outputs: G.Nodes{y, nil}},
		"is not a node of the graph":    {Outputs: G.Nodes{newGraph(f64).input(vector(1))}},
		"call Grad and BindGrads first": {Params: G.Nodes{x}},
		"cannot compute on this":        {Engine: tensor.Float64Engine{}},
		"*value.Engine":                 {Engine: (*value.Engine)(nil)},
	} {
		_, err := bs.NewMachine(g.ExprGraph, config)
		wantError(t, err, want)
	}
	wantError(t, g.machine(target{}, nil).RunAll(), "input x1: no value is bound")
	_, err := bs.NewMachine(nil, bs.MachineConfig{})
	wantError(t, err, "the graph is nil")
}

func TestInputRefusals(t *testing.T) {
	g := G.NewGraph()
	must(bs.Input(g, "x1232789", []float64{1, 2}))
	for want, c := range map[string]struct {
		name  string
		shape []int
	}{
		"need a graph and a name":             {"", nil},
		"an input named x1232789 already":     {"x1232789", nil},
		"same hash as the node x1232789":      {"x1429192", nil},
		"has 3 elements, but the slice has 2": {"y", dims(3)},
		"negative length":                     {"y", dims(-1, -2)},
	} {
		_, err := bs.Input(g, c.name, []float64{0, 0}, c.shape...)
		wantError(t, err, want)
	}
}
