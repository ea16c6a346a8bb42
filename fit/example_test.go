package fit_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math"

	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/fit"
	"github.com/backsolve/backsolve/ops"
)

// This is a Poisson regression of counts on a dose. R's glm gives the same figures.
func Example() {
	beta := G.Must(backsolve.Input(G.NewGraph(), "beta", []float64{0, 0}))
	loss := G.Must(ops.Build("Poisson", func(in []*ops.Expr) *ops.Expr {
		x := ops.Literal([]float64{1, 0, 1, 1, 1, 2, 1, 3, 1, 4}, 5, 2) // an intercept and a dose
		counts, eta := ops.Literal([]float64{2, 3, 6, 7, 13}), ops.MatMul(x, in[0])
		return ops.Sum(ops.Sub(ops.Exp(eta), ops.Mul(counts, eta)))
	}, beta))
	result, err := fit.Minimize(context.Background(), loss, G.Nodes{beta}, fit.Config{})
	if err != nil {
		log.Fatal(err)
	}
	errs, err := result.StandardErrors(beta)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.4f ± %.4f\n", beta.Value().Data(), errs)
	// Output: [0.7135 0.4559] ± [0.4467 0.1441]
}

// normal returns the negative log likelihood of a sample, and its parameters: the mean and the logarithm of the deviation.
func normal(sample ...float64) (loss, mean, logSigma *G.Node) {
	g := G.NewGraph()
	mean, logSigma = G.Must(backsolve.Scalar(g, "mean", 0.0)), G.Must(backsolve.Scalar(g, "log sigma", 0.0))
	return G.Must(ops.Build("Normal", func(in []*ops.Expr) *ops.Expr {
		z := ops.Div(ops.Sub(ops.Literal(sample), in[0]), ops.Exp(in[1]))
		return ops.Sum(ops.Add(ops.Scale(ops.Abs2(z), 0.5), in[1]))
	}, mean, logSigma)), mean, logSigma
}

// A deviation must be positive, so fit its logarithm, and ask about the deviation itself.
func ExampleResult_StandardErrors() {
	loss, mean, logSigma := normal(2, 4, 4, 4, 5, 5, 7, 9)
	result, err := fit.Minimize(context.Background(), loss, G.Nodes{mean, logSigma}, fit.Config{})
	if err != nil {
		log.Fatal(err)
	}
	sigma := G.Must(backsolve.Exp(logSigma))
	estimates, err := result.Estimates(sigma)
	if err != nil {
		log.Fatal(err)
	}
	errs, err := result.StandardErrors(sigma)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("σ = %.3f ± %.3f\n", estimates[0], errs[0])
	// Output: σ = 2.000 ± 0.500
}

// A fit that ends early still has its best point, and can go on from there.
func ExampleConfig() {
	loss, mean, logSigma := normal(2, 4, 4, 4, 5, 5, 7, 9)
	config := fit.Config{MaxSteps: 2, Progress: func(step int, _ float64) { fmt.Println("step", step) }}
	result, err := fit.Minimize(context.Background(), loss, G.Nodes{mean, logSigma}, config)
	if _, ok := errors.AsType[*fit.StepLimitError](err); ok {
		result, err = fit.Minimize(context.Background(), loss, G.Nodes{mean, logSigma}, fit.Config{})
	}
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("mean %.3f, loss %.3f\n", mean.Value().Data(), result.Loss)
	// Output:
	// step 0
	// step 1
	// step 2
	// mean 5.000, loss 9.545
}

// Only the deviation is a parameter, since the mean that is best does not depend on it. The mean's error is σ/√n.
func ExampleProfiled() {
	logSigma := G.Must(backsolve.Input(G.NewGraph(), "log sigma", []float64{0}))
	out, err := ops.BuildAll("Normal", func(in []*ops.Expr) []*ops.Expr {
		sample, sigma := ops.Literal([]float64{2, 4, 4, 4, 5, 5, 7, 9}), ops.Exp(in[0])
		mean := ops.Mean(sample).As(1)
		loss := ops.Sum(ops.Add(ops.Scale(ops.Abs2(ops.Div(ops.Sub(sample, mean), sigma)), 0.5), in[0]))
		return []*ops.Expr{loss, fit.Profiled(mean, ops.Scale(sigma, 1/math.Sqrt(8)).As(1, 1))}
	}, logSigma)
	if err != nil {
		log.Fatal(err)
	}
	result, err := fit.Minimize(context.Background(), out[0], G.Nodes{logSigma}, fit.Config{})
	if err != nil {
		log.Fatal(err)
	}
	errs, err := result.StandardErrors(out[1])
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("± %.3f\n", errs[0])
	// Output: ± 0.707
}
