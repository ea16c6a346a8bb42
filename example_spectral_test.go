package backsolve_test

import (
	"log"

	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve"
)

func ExampleEigh() {
	a := input(G.NewGraph(), "a", []float64{2, 1, 1, 2}, 2, 2)
	w, v, err := backsolve.Eigh(a)
	if err != nil {
		log.Fatal(err)
	}
	show(w, v, G.Must(backsolve.Eigvalsh(a)))
	// Output:
	// [1 3]
	// [0.7071 0.7071 -0.7071 0.7071]
	// [1 3]
}

// These are the squared frequencies and the modes of two masses on springs.
func ExampleGeneralizedEigh() {
	g := G.NewGraph()
	stiffness, mass := input(g, "k", []float64{18, -3, -3, 2}, 2, 2), input(g, "m", []float64{9, 0, 0, 1}, 2, 2)
	w, v, err := backsolve.GeneralizedEigh(stiffness, mass)
	if err != nil {
		log.Fatal(err)
	}
	show(w, v)
	// Output:
	// [1 3]
	// [0.2357 -0.2357 0.7071 0.7071]
}

func ExampleEig() {
	a := input(G.NewGraph(), "a", []float64{1, -2, 2, 1}, 2, 2)
	w, v, err := backsolve.Eig(a)
	if err != nil {
		log.Fatal(err)
	}
	show(w, v)
	// Output:
	// [(1-2i) (1+2i)]
	// [(0.7071+0i) (0.7071+0i) (0+0.7071i) (0-0.7071i)]
}

// The spectral radius says whether x ← A·x is stable, and its gradient how to make it more so.
func ExampleEigvals() {
	a := input(G.NewGraph(), "a", []float64{0.6, -0.8, 0.8, 0.6}, 2, 2)
	radius := G.Must(backsolve.Max(G.Must(backsolve.Abs(G.Must(backsolve.Eigvals(a))))))
	grads, err := backsolve.Grad(radius, a)
	if err != nil {
		log.Fatal(err)
	}
	show(radius, grads[0])
	// Output:
	// 1
	// [0.3 -0.4 0.4 0.3]
}

func ExampleSVD() {
	a := input(G.NewGraph(), "a", []float64{3, 0, 4, 5}, 2, 2)
	u, s, vh, err := backsolve.SVD(a)
	if err != nil {
		log.Fatal(err)
	}
	show(u, s, vh, G.Must(backsolve.SVDVals(a)))
	// Output:
	// [0.3162 0.9487 0.9487 -0.3162]
	// [6.708 2.236]
	// [0.7071 0.7071 0.7071 -0.7071]
	// [6.708 2.236]
}

func ExampleHermitianSqrt() {
	a := input(G.NewGraph(), "a", []float64{5, 4, 4, 5}, 2, 2)
	show(G.Must(backsolve.HermitianSqrt(a)), G.Must(backsolve.HermitianInvSqrt(a)))
	// Output:
	// [2 1 1 2]
	// [0.6667 -0.3333 -0.3333 0.6667]
}

// The gradient is right although every eigenvalue is 4.
func ExampleHermitianSqrt_repeatedEigenvalues() {
	a := input(G.NewGraph(), "a", []float64{4, 0, 0, 4}, 2, 2)
	grads, err := backsolve.Grad(G.Must(backsolve.Sum(G.Must(backsolve.HermitianSqrt(a)))), a)
	if err != nil {
		log.Fatal(err)
	}
	show(grads...)
	// Output: [0.25 0.25 0.25 0.25]
}

func ExampleExpm() {
	a := input(G.NewGraph(), "a", []float64{5, 4, 4, 5}, 2, 2)
	logarithm := G.Must(backsolve.HermitianLog(a))
	show(logarithm, G.Must(backsolve.Expm(logarithm)))
	// Output:
	// [1.099 1.099 1.099 1.099]
	// [5 4 4 5]
}

func ExamplePolar() {
	a := input(G.NewGraph(), "a", []float64{2, 3, 1, -1}, 2, 2) // Its determinant is negative.
	w, p, err := backsolve.Polar(a)
	if err != nil {
		log.Fatal(err)
	}
	show(w, p, G.Must(backsolve.NearestRotation(a)))
	// Output:
	// [0.6 0.8 0.8 -0.6]
	// [2 1 1 3]
	// [0.4472 0.8944 -0.8944 0.4472]
}

func ExamplePinv() {
	g := G.NewGraph()
	a, b := input(g, "a", []float64{1, 2, 2, 4}, 2, 2), input(g, "b", []float64{5, 10}, 2) // A has rank 1.
	show(G.Must(backsolve.Pinv(a, 0)), G.Must(backsolve.Lstsq(a, b, backsolve.MinNorm)))
	// Output:
	// [0.04 0.08 0.08 0.16]
	// [1 2]
}
