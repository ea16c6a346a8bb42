package backsolve_test

import (
	"math"

	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/backsolve/backsolve"
)

func ExampleSoftplus() {
	g := G.NewGraph()
	x := input(g, "x", []float64{-100, 0, 1000}, 3)
	show(G.Must(backsolve.Softplus(x)), G.Must(backsolve.Sigmoid(x)), G.Must(backsolve.Tanh(x)))
	// Output:
	// [3.72e-44 0.6931 1000]
	// [3.72e-44 0.5 1]
	// [-1 0 1]
}

func ExampleLog1p() {
	g := G.NewGraph()
	x := input(g, "x", []float64{1e-20, 1}, 2)
	show(G.Must(backsolve.Log1p(x)), G.Must(backsolve.Expm1(x)))
	// Output:
	// [1e-20 0.6931]
	// [1e-20 1.718]
}

func ExampleMaximum() {
	g := G.NewGraph()
	x := input(g, "x", []float64{-3, 0.5, 2}, 3)
	high := G.Must(backsolve.Constant(g, tensor.Float64, 1))
	low := G.Must(backsolve.Scale(high, -2))
	clipped := G.Must(backsolve.Minimum(G.Must(backsolve.Maximum(x, low)), high))
	show(clipped, G.Must(backsolve.Abs(clipped)))
	// Output:
	// [-2 0.5 1]
	// [2 0.5 1]
}

// The root of −1 is NaN, but it is not taken, so it does not reach the gradient.
func ExampleWhere() {
	g := G.NewGraph()
	x, zero := input(g, "x", []float64{-1, 4}, 2), G.Must(backsolve.Constant(g, tensor.Float64, 0))
	y := G.Must(backsolve.Where(G.Must(backsolve.Less(zero, x)), G.Must(backsolve.Sqrt(x)), zero))
	grads, _ := backsolve.Grad(G.Must(backsolve.Sum(y)), x)
	show(y, grads[0])
	// Output:
	// [0 2]
	// [0 0.25]
}

func ExampleStopGradient() {
	g := G.NewGraph()
	x := input(g, "x", []float64{3, 4}, 2)
	y := G.Must(backsolve.Mul(x, G.Must(backsolve.StopGradient(x))))
	grads, _ := backsolve.Grad(G.Must(backsolve.Sum(y)), x)
	show(y, grads[0])
	// Output:
	// [9 16]
	// [3 4]
}

func ExampleMean() {
	g := G.NewGraph()
	x := input(g, "x", []float64{1, 5, 3, 4, 2, 6}, 2, 3)
	show(G.Must(backsolve.Mean(x, 0)), G.Must(backsolve.Max(x, -1)), G.Must(backsolve.Min(x)))
	// Output:
	// [2.5 3.5 4.5]
	// [5 6]
	// 1
}

func ExampleSoftmax() {
	g := G.NewGraph()
	x := input(g, "x", []float64{0, -1, math.Inf(-1), -1000, -1001, -2000}, 2, 3)
	show(G.Must(backsolve.Softmax(x, 1)), G.Must(backsolve.LogSoftmax(x, 1)), G.Must(backsolve.LogSumExp(x, 1)))
	// Output:
	// [0.7311 0.2689 0 0.7311 0.2689 0]
	// [-0.3133 -1.313 -Inf -0.3133 -1.313 -1000]
	// [0.3133 -999.7]
}

func ExampleDistances() {
	g := G.NewGraph()
	x := input(g, "x", []float64{1, 1, 4, 5}, 2, 2)
	d := G.Must(backsolve.Distances(x, x))
	grads, _ := backsolve.Grad(G.Must(backsolve.Sum(d)), x)
	show(d, grads[0])
	// Output:
	// [0 5 5 0]
	// [-1.2 -1.6 1.2 1.6]
}
