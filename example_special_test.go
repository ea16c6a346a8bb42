package backsolve_test

import (
	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve"
)

func ExampleLgamma() {
	g := G.NewGraph()
	x := input(g, "x", []float64{0.5, 1, 200}, 3)
	show(G.Must(backsolve.Lgamma(x)), G.Must(backsolve.Digamma(x)))
	// Output:
	// [0.5724 0 857.9]
	// [-1.964 -0.5772 5.296]
}

func ExampleErf() {
	g := G.NewGraph()
	x := input(g, "x", []float64{-1, 0, 10}, 3)
	show(G.Must(backsolve.Erf(x)), G.Must(backsolve.Erfc(x)))
	// Output:
	// [-0.8427 0 1]
	// [1.843 1 2.088e-45]
}

// The probability underflows at −40, and rounds to 1 at 10.
func ExampleLogNormalCDF() {
	g := G.NewGraph()
	x := input(g, "x", []float64{-40, 0, 10}, 3)
	y := G.Must(backsolve.LogNormalCDF(x))
	grads, _ := backsolve.Grad(G.Must(backsolve.Sum(y)), x)
	show(y, grads[0])
	// Output:
	// [-804.6 -0.6931 -7.62e-24]
	// [40.02 0.7979 7.695e-23]
}

func ExampleAtan2() {
	g := G.NewGraph()
	y, x := input(g, "y", []float64{1, 0, 0}, 3), input(g, "x", []float64{1, -2, 0}, 3)
	angle := G.Must(backsolve.Atan2(y, x))
	grads, _ := backsolve.Grad(G.Must(backsolve.Sum(angle)), y)
	show(angle, grads[0])
	// Output:
	// [0.7854 3.142 0]
	// [0.5 -0.5 0]
}
