package tests

import (
	"errors"
	"math"
	"testing"

	G "gorgonia.org/gorgonia"

	bs "github.com/backsolve/backsolve"
)

// A trainedNorm is a BatchNorm with running means [100, 200] and variances [4, 16], under a Dropout.
type trainedNorm struct {
	graph
	x, normalized, cost *G.Node
	op                  *G.BatchNormOp
}

func newTrainedNorm() trainedNorm {
	n := trainedNorm{graph: newGraph(f64)}
	n.x = n.input(matrix(102, 204, 106, 212))
	var err error
	n.normalized, _, _, n.op, err = G.BatchNorm(n.x, n.input(filled(1, 2, 2)), n.input(filled(0, 2, 2)), 0.5, 0)
	n.cost = must(bs.Sum(must(G.Dropout(must(n.normalized, err), 0.5))))
	must(0, n.op.SetStats(denseOf(vector(100, 200), f64), denseOf(vector(4, 16), f64)))
	return n
}

func (n trainedNorm) wantMeans(t *testing.T, when string, want array) {
	t.Helper()
	mean, _ := n.op.Stats()
	near(t, "the running means "+when, read(t, mean), want, 0)
}

func TestMakingAMachineChangesNoLayer(t *testing.T) {
	n := newTrainedNorm()
	must(0, n.op.SetTraining(false))
	first := n.machine(target{}, G.Nodes{n.normalized})
	n.machine(target{}, G.Nodes{n.cost})
	must(0, first.RunAll())
	n.wantMeans(t, "after two machines", vector(100, 200))
	near(t, "the layer's result", read(t, n.normalized.Value()), matrix(1, 1, 3, 3), 1e-15)
}

func TestEvaluationIsOneMachinesOwn(t *testing.T) {
	for name, differentiate := range map[string]func(*G.Node, ...*G.Node) (G.Nodes, error){"Grad": bs.Grad, "G.Grad": G.Grad} {
		n := newTrainedNorm()
		grad := must(differentiate(must(G.Sum(n.normalized)), n.x))[0]
		training := n.machine(target{}, G.Nodes{n.normalized})
		evaluation := must(bs.NewMachine(n.ExprGraph, bs.MachineConfig{Outputs: G.Nodes{n.cost, grad}, Evaluation: true}))
		must(0, evaluation.RunAll())
		near(t, name+": the cost", read(t, n.cost.Value()).As(1), vector(8), 1e-15)
		near(t, name+": the gradient", read(t, grad.Value()), matrix(.5, .25, .5, .25), 1e-15)
		n.wantMeans(t, "after evaluating", vector(100, 200))

		must(0, errors.Join(training.RunAll(), evaluation.RunAll())) // The variances move to 6 and 24.
		n.wantMeans(t, "after training", vector(102, 204))
		near(t, name+": the cost after training", read(t, n.cost.Value()).As(1), vector(complex(8/math.Sqrt(6), 0)), 1e-15)
	}
}

func TestCheckGradChangesNoLayer(t *testing.T) {
	for _, training := range []bool{true, false} {
		n := newTrainedNorm()
		if !training {
			must(0, n.op.SetTraining(false))
		}
		vm := n.machine(target{}, G.Nodes{n.normalized})
		must(0, bs.CheckGrad(must(bs.Sin(n.normalized)), n.x))
		must(0, bs.GradChecker{Options: []G.VMOpt{G.EvalMode()}}.Check(n.cost, n.x))
		n.wantMeans(t, "after the checks", vector(100, 200))
		must(0, vm.RunAll())
		near(t, "the layer's result", read(t, n.normalized.Value()), map[bool]array{true: matrix(-1, -1, 1, 1), false: matrix(1, 1, 3, 3)}[training], 1e-15)
	}
}

func TestCheckGradRefusesARandomOutput(t *testing.T) {
	x := newGraph(f64).input(filled(1, 100))
	wantError(t, bs.CheckGrad(must(G.Dropout(x, 0.5)), x), "differs from run to run", "EvalMode")
}

func TestDropoutsThatDifferInMode(t *testing.T) {
	g := newGraph(f64)
	x := g.input(vector(1, 2))
	first := must(G.Dropout(x, 0.5))
	must(0, first.Op().(G.TrainModeOp).SetTraining(false))
	must(G.Add(first, must(G.Dropout(x, 0.5))))
	_, err := bs.NewMachine(g.ExprGraph, bs.MachineConfig{})
	wantError(t, err, "give one of them backsolve.Reshape of x0")
}
