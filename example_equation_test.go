package backsolve_test

import (
	"errors"
	"fmt"

	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve"
)

func ExampleSylvester() {
	g := G.NewGraph()
	a, b := input(g, "a", []float64{1, 2, 0, 3}, 2, 2), input(g, "b", []float64{1}, 1, 1)
	show(G.Must(backsolve.Sylvester(a, b, input(g, "c", []float64{6, 8}, 2, 1))))
	// Output: [1 2]
}

func ExampleLyapunov() {
	g := G.NewGraph()
	a, q := input(g, "a", []float64{-1, 1, 0, -1}, 2, 2), input(g, "q", []float64{1, 0, 0, 1}, 2, 2) // A is defective.
	x := G.Must(backsolve.Lyapunov(a, q))
	grads, _ := backsolve.Grad(G.Must(backsolve.Trace(x)), a)
	show(x, grads[0])
	// Output:
	// [0.75 0.25 0.25 0.5]
	// [0.875 0.5 0.75 0.875]
}

func ExampleDiscreteLyapunov() {
	g := G.NewGraph()
	a := input(g, "a", []float64{0.5, 2}, 2, 1, 1) // The second is not stable, so its X is no variance.
	show(G.Must(backsolve.DiscreteLyapunov(a, input(g, "q", []float64{3}, 1, 1))))
	// Output: [4 -1]
}

func ExampleRiccati() {
	g := G.NewGraph() // A force moves a mass, at a cost for the position, the speed and the force.
	a, b := input(g, "a", []float64{0, 1, 0, 0}, 2, 2), input(g, "b", []float64{0, 1}, 2, 1)
	q, r := input(g, "q", []float64{1, 0, 0, 2}, 2, 2), input(g, "r", []float64{1}, 1, 1)
	show(G.Must(backsolve.Riccati(a, b, q, r)))
	// Output: [2 1 1 2]
}

func ExampleDiscreteRiccati() {
	g := G.NewGraph()
	a, b := input(g, "a", []float64{2}, 1, 1), input(g, "b", []float64{1}, 1, 1)
	q, r := input(g, "q", []float64{0}, 1, 1), input(g, "r", []float64{1}, 1, 1)
	show(G.Must(backsolve.DiscreteRiccati(a, b, q, r))) // 0 solves the equation too, but does not stabilize.
	// Output: [3]
}

func ExampleEquationError() {
	g := G.NewGraph()
	a, q := input(g, "a", []float64{0.5, 1}, 2, 1, 1), input(g, "q", []float64{1}, 1, 1)
	G.Must(backsolve.DiscreteLyapunov(a, q))
	if e, ok := errors.AsType[*backsolve.EquationError](backsolve.Cause(G.NewTapeMachine(g).RunAll())); ok {
		fmt.Println(e)
	}
	// Output: backsolve: DiscreteLyapunov: equation [1] has no unique solution, to working precision; two eigenvalues cancel, or rounding could make them
}
