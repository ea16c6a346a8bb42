package likelihoods_test

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"math"
	"slices"

	G "gorgonia.org/gorgonia"

	bs "github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/examples/likelihoods"
	"github.com/backsolve/backsolve/fit"
	"github.com/backsolve/backsolve/ops"
)

// estimate checks the gradient of a loss, minimizes it from the given parameters, and prints them with their standard errors.
func estimate(params []float64, formula func(params *ops.Expr) *ops.Expr) {
	g := G.NewGraph()
	p := G.Must(bs.Input(g, "params", params)) // The node shares the slice.
	loss := G.Must(ops.Build("Loss", func(in []*ops.Expr) *ops.Expr { return formula(in[0]) }, p))
	if err := bs.CheckGrad(loss, p); err != nil {
		log.Fatal(err)
	}
	result, err := fit.Minimize(context.Background(), loss, G.Nodes{p}, fit.Config{})
	if err != nil {
		log.Fatal(err)
	}
	errs, err := result.StandardErrors(p)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.3f ± %.3f\nloss %.3f\n", params, errs, result.Loss)
}

// These are the colonies of Salmonella on three plates at each of six doses of quinoline, in mg (Margolin, Kaplan and Zeiger, 1981).
// The parameters are the intercept, the slopes in log(dose in µg + 10) and in the dose, and log r. SciPy's nbinom gives the same figures.
func ExampleNegativeBinomial() {
	counts := []float64{15, 21, 29, 16, 18, 21, 16, 26, 33, 27, 41, 60, 33, 38, 41, 20, 27, 42}
	var x []float64
	for _, dose := range []float64{0, 0.01, 0.033, 0.1, 0.333, 1} {
		x = append(x, slices.Repeat([]float64{1, math.Log(1000*dose + 10), dose}, 3)...)
	}
	estimate([]float64{0, 0, 0, 0}, func(p *ops.Expr) *ops.Expr {
		return likelihoods.NegativeBinomial(ops.Slice(p, 0, 0, 3), ops.Index(p, 0, 3), ops.Literal(x, 18, 3), ops.Literal(counts))
	})
	// Output:
	// [2.198 0.313 -0.980 3.021] ± [0.321 0.087 0.381 0.564]
	// loss 62.890
}

// These are the tonsils of 1,398 children, in three sizes, by whether they carry a streptococcus (Holmes and Williams, 1954).
// The parameters are the effect of that, and two cuts. SciPy's norm gives the same figures.
func ExampleOrderedProbit() {
	var carrier []float64
	var size []int
	for i, n := range []int{497, 560, 269, 19, 29, 24} {
		carrier, size = append(carrier, slices.Repeat([]float64{float64(i / 3)}, n)...), append(size, slices.Repeat([]int{i % 3}, n)...)
	}
	estimate([]float64{0, -0.5, 0.5}, func(p *ops.Expr) *ops.Expr {
		return likelihoods.OrderedProbit(ops.Slice(p, 0, 0, 1), ops.Slice(p, 0, 1, 3), ops.Literal(carrier, len(size), 1), ops.Literal(size))
	})
	// Output:
	// [0.359 -0.317 0.829] ± [0.135 0.035 0.039]
	// loss 1477.723
}

// These are the weeks that 42 patients with leukaemia stayed in remission, on 6-mercaptopurine or a placebo (Freireich and others, 1963).
// The parameter is the log hazard ratio of the placebo. The figures are the textbooks'.
func ExampleCox() {
	type patient struct{ weeks, placebo, relapsed float64 }
	var patients []patient
	add := func(placebo, relapsed float64, weeks ...float64) {
		for _, w := range weeks {
			patients = append(patients, patient{w, placebo, relapsed})
		}
	}
	add(0, 1, 6, 6, 6, 7, 10, 13, 16, 22, 23)
	add(0, 0, 6, 9, 10, 11, 17, 19, 20, 25, 32, 32, 34, 35)
	add(1, 1, 1, 1, 2, 2, 3, 4, 4, 5, 5, 8, 8, 8, 8, 11, 11, 12, 12, 15, 17, 22, 23)
	slices.SortFunc(patients, func(a, b patient) int { return cmp.Compare(b.weeks, a.weeks) })

	n := len(patients)
	x, event, last := make([]float64, n), make([]float64, n), make([]int, n)
	for i, p := range slices.Backward(patients) {
		if x[i], event[i], last[i] = p.placebo, p.relapsed, i; i+1 < n && patients[i+1].weeks == p.weeks {
			last[i] = last[i+1]
		}
	}
	estimate([]float64{0}, func(beta *ops.Expr) *ops.Expr {
		return likelihoods.Cox(beta, ops.Literal(x, n, 1), ops.Literal(event), ops.Literal(last))
	})
	// Output:
	// [1.509] ± [0.410]
	// loss 86.380
}

// A grade 60 deviations from its prediction, on either side, has a finite loss and the right slope.
func ExampleOrderedProbit_farOut() {
	g := G.NewGraph()
	beta := G.Must(bs.Input(g, "beta", []float64{60}))
	loss := G.Must(ops.Build("Loss", func(in []*ops.Expr) *ops.Expr {
		return likelihoods.OrderedProbit(in[0], ops.Literal([]float64{-1, 1}), ops.Literal([]float64{1, -1}, 2, 1), ops.Literal([]int{1, 1}))
	}, beta))
	slope := G.Must(bs.Jacobian(loss, beta))
	if err := G.NewTapeMachine(g).RunAll(); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.4f %.4f\n", loss.Value().Data(), slope.Value().Data())
	// Output: 3490.9935 [118.0339]
}
