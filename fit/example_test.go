package fit_test

import (
	"context"
	"fmt"
	"log"

	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/fit"
	"github.com/backsolve/backsolve/ops"
)

// A Poisson regression of counts on a dose.
func Example() {
	g := G.NewGraph()
	beta := G.Must(backsolve.Input(g, "beta", []float64{0, 0}))
	loss := G.Must(ops.Build("Poisson", func(in []*ops.Expr) *ops.Expr {
		x := ops.Literal([]float64{1, 0, 1, 1, 1, 2, 1, 3, 1, 4}, 5, 2)
		counts, eta := ops.Literal([]float64{2, 3, 6, 7, 13}), ops.MatMul(x, in[0])
		return ops.Sum(ops.Sub(ops.Exp(eta), ops.Mul(counts, eta)))
	}, beta))
	result, err := fit.Minimize(context.Background(), loss, G.Nodes{beta}, fit.Config{})
	if err != nil {
		log.Fatal(err)
	}
	errs, err := result.StandardErrors(beta)
	fmt.Printf("%.4f ± %.4f %v\n", beta.Value().Data(), errs, err)
	// Output: [0.7135 0.4559] ± [0.4467 0.1441] <nil>
}
