package graphs_test

import (
	"fmt"
	"log"
	"math"

	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/graphs"
)

// variable adds an input to g. Each needs its own name, or Gorgonia would merge them.
func variable[T any](g *G.ExprGraph, values []T, shape ...int) *G.Node {
	name := G.WithName(fmt.Sprint("v", len(g.AllNodes())))
	if len(shape) == 0 {
		return G.NodeFromAny(g, values[0], name)
	}
	return G.NodeFromAny(g, tensor.New(tensor.WithShape(shape...), tensor.WithBacking(values)), name)
}

// valueOf runs n's graph and returns n's elements.
func valueOf(n *G.Node) []float64 {
	if err := G.NewTapeMachine(n.Graph()).RunAll(); err != nil {
		log.Fatal(err)
	}
	return elements(n.Value())
}

func elements(v G.Value) (values []float64) {
	switch data := v.Data().(type) {
	case []float64:
		values = data
	case float64:
		values = append(values, data)
	case float32:
		values = append(values, float64(data))
	case []float32:
		for _, v := range data {
			values = append(values, float64(v))
		}
	}
	return values
}

// Train a Gaussian process's length scale with one of Gorgonia's solvers.
func Example() {
	g := G.NewGraph()
	x := variable(g, []float64{0, 1, 2, 3, 4, 5}, 6, 1)
	y := variable(g, []float64{0, 0.8, 0.9, 0.1, -0.8, -1}, 6)
	logLength := G.NewScalar(g, tensor.Float64, G.WithName("log length"), G.WithValue(0.0))

	gp := graphs.GP{Kernel: graphs.RBF(G.Must(backsolve.Exp(logLength))), Noise: variable(g, []float64{0.1})}
	loss := G.Must(backsolve.Neg(G.Must(gp.LogLikelihood(x, y))))
	if _, err := G.Grad(loss, logLength); err != nil {
		log.Fatal(err)
	}

	vm, solver := G.NewTapeMachine(g, G.BindDualValues(logLength)), G.NewVanillaSolver(G.WithLearnRate(0.02))
	for range 100 {
		if err := vm.RunAll(); err != nil {
			log.Fatal(err)
		}
		if err := solver.Step([]G.ValueGrad{logLength}); err != nil {
			log.Fatal(err)
		}
		vm.Reset()
	}
	fmt.Printf("length %.2f\n", math.Exp(logLength.Value().Data().(float64)))
	// Output: length 1.74
}

func ExampleNormalLogProb() {
	g := G.NewGraph()
	x := variable(g, []float64{0, 0, 1, 2}, 2, 2) // two points
	mean, cov := variable(g, []float64{0, 0}, 2), variable(g, []float64{4, 2, 2, 5}, 2, 2)
	fmt.Printf("%.4f\n", valueOf(G.Must(graphs.NormalLogProb(x, mean, cov))))
	// Output: [-3.2242 -3.6304]
}

func ExampleNormalLogProbCholesky() {
	g := G.NewGraph()
	x, mean, factor := variable(g, []float64{1, 2}, 2), variable(g, []float64{0, 0}, 2), variable(g, []float64{2, 0, 1, 2}, 2, 2)
	fmt.Printf("%.4f\n", valueOf(G.Must(graphs.NormalLogProbCholesky(x, mean, factor))))
	// Output: [-3.6304]
}

func ExampleNormalKL() {
	g := G.NewGraph()
	zero, identity := variable(g, []float64{0, 0}, 2), variable(g, []float64{1, 0, 0, 1}, 2, 2)
	mean, cov := variable(g, []float64{1, 2}, 2), variable(g, []float64{4, 2, 2, 5}, 2, 2)
	fmt.Printf("%.4f\n", valueOf(G.Must(graphs.NormalKL(mean, cov, zero, identity))))
	// Output: [4.6137]
}

func ExampleNormalKLCholesky() {
	g := G.NewGraph()
	zero, identity := variable(g, []float64{0, 0}, 2), variable(g, []float64{1, 0, 0, 1}, 2, 2)
	mean, factor := variable(g, []float64{1, 2}, 2), variable(g, []float64{2, 0, 1, 2}, 2, 2)
	fmt.Printf("%.4f\n", valueOf(G.Must(graphs.NormalKLCholesky(mean, factor, zero, identity))))
	// Output: [4.6137]
}

func ExampleNormalSample() {
	g := G.NewGraph()
	noise := variable(g, []float64{1, -1}, 2) // in training, bind new draws with G.Let before each run
	mean, cov := variable(g, []float64{10, 20}, 2), variable(g, []float64{4, 2, 2, 5}, 2, 2)
	fmt.Println(valueOf(G.Must(graphs.NormalSample(noise, mean, cov))))
	// Output: [12 19]
}

func ExampleNormalSampleCholesky() {
	g := G.NewGraph()
	noise := variable(g, []float64{1, -1, 0, 1}, 2, 2) // two draws
	mean, factor := variable(g, []float64{10, 20}, 2), variable(g, []float64{2, 0, 1, 2}, 2, 2)
	fmt.Println(valueOf(G.Must(graphs.NormalSampleCholesky(noise, mean, factor))))
	// Output: [12 19 10 22]
}

func ExampleRidge() {
	g := G.NewGraph()
	x, y := variable(g, []float64{1, -1, 1, 0, 1, 1}, 3, 2), variable(g, []float64{3, 5, 7}, 3)
	penalty := variable(g, []float64{0, 2}, 2) // on the slope, not on the intercept
	fmt.Printf("%.2f\n", valueOf(G.Must(graphs.Ridge(x, y, penalty))))
	// Output: [5.00 1.00]
}

func ExampleRidgeLeaveOneOut() {
	g := G.NewGraph()
	x, y := variable(g, []float64{1, 1}, 2, 1), variable(g, []float64{1, 3}, 2)
	penalties := variable(g, []float64{0, 1, 3}, 3, 1) // a batch of three to compare
	fmt.Printf("%.3f\n", valueOf(G.Must(graphs.RidgeLeaveOneOut(x, y, penalties))))
	// Output: [4.000 3.250 3.812]
}

func ExampleKernel() {
	g := G.NewGraph()
	one, ten := variable(g, []float64{1}), variable(g, []float64{10})
	origin, lags := variable(g, []float64{0}, 1, 1), variable(g, []float64{0, 0.5, 1}, 3, 1)
	for _, k := range []graphs.Kernel{
		graphs.RBF(one),
		graphs.Matern(0.5, one),
		graphs.RationalQuadratic(one, one),
		graphs.Periodic(one, one),
		graphs.Periodic(one, one).Times(graphs.RBF(ten)).Scaled(ten).Plus(graphs.RBF(one)),
	} {
		fmt.Printf("%.3f\n", valueOf(G.Must(k.Matrix(origin, lags))))
	}
	// Output:
	// [1.000 0.882 0.607]
	// [1.000 0.607 0.368]
	// [1.000 0.889 0.667]
	// [1.000 0.135 1.000]
	// [101.000 14.399 100.108]
}

func ExampleGP_Predict() {
	g := G.NewGraph()
	one := variable(g, []float64{1})
	x, y, at := variable(g, []float64{0}, 1, 1), variable(g, []float64{4}, 1), variable(g, []float64{0, 1, 10}, 3, 1)
	mean, variance, err := graphs.GP{Kernel: graphs.RBF(one), Noise: one}.Predict(x, y, at)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.3f %.3f\n", valueOf(mean), valueOf(variance))
	// Output: [2.000 1.213 0.000] [0.500 0.816 1.000]
}

func ExampleLocalLinear() {
	g := G.NewGraph()
	x, y := variable(g, []float64{-2, -1, 0, 1, 2}, 5, 1), variable(g, []float64{2, 1, 0, 1, 2}, 5)
	bandwidth, at := variable(g, []float64{0.3}), variable(g, []float64{-1.5, 0, 1.5}, 3, 1)
	fmt.Printf("%.2f\n", valueOf(G.Must(graphs.LocalLinear(x, y, bandwidth, at))))
	// Output: [1.50 0.01 1.50]
}

func ExampleLocalLinearLeaveOneOut() {
	g := G.NewGraph()
	x, y := variable(g, []float64{-2, -1, 0, 1, 2}, 5, 1), variable(g, []float64{2, 1, 0, 1, 2}, 5)
	bandwidths := variable(g, []float64{0.5, 5}, 2, 1) // a batch of two to compare
	fmt.Printf("%.2f\n", valueOf(G.Must(graphs.LocalLinearLeaveOneOut(x, y, bandwidths))))
	// Output: [0.20 1.94]
}

// A level that wanders is seen through noise, and not at all at the second time.
func ExampleStateSpace() {
	g := G.NewGraph()
	one := variable(g, []float64{1}, 1, 1)
	model := graphs.StateSpace{
		Transition: one, TransitionCov: one, Observation: one, ObservationCov: one,
		InitialMean: variable(g, []float64{0}, 1), InitialCov: one,
	}
	y := variable(g, []float64{2, math.NaN(), 8}, 3, 1)
	fmt.Printf("%.3f\n", valueOf(G.Must(model.LogLikelihood(y))))
	show := func(mean, cov *G.Node, err error) {
		fmt.Printf("%.2f %.2f\n", valueOf(G.Must(mean, err)), valueOf(cov))
	}
	show(model.Filter(y))
	show(model.Smooth(y))
	show(model.Forecast(y, 2))
	// Output:
	// [-10.811]
	// [1.00 1.00 6.00] [0.50 1.50 0.71]
	// [2.00 4.00 6.00] [0.43 0.86 0.71]
	// [6.00 6.00] [2.71 3.71]
}
