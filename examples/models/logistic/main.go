// Logistic regresses damage to the space shuttle's O-rings on the temperature at launch, by maximum likelihood.
// The temperature at which damage is as likely as not is a function of the coefficients, and gets its standard error from theirs.
//
// The 23 flights before Challenger's last are from Dalal, Fowlkes and Hoadley, Journal of the American Statistical
// Association 84 (1989). R's glm gives 15.0429 ± 7.3786 for the intercept, and −0.2322 ± 0.1082 for the slope,
// and MASS's dose.p gives 64.7946 ± 2.8090 for that temperature.
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"

	G "gorgonia.org/gorgonia"

	bs "github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/fit"
	"github.com/backsolve/backsolve/ops"
)

var (
	fahrenheit = []float64{66, 70, 69, 68, 67, 72, 73, 70, 57, 63, 70, 78, 67, 53, 67, 75, 70, 81, 76, 79, 75, 76, 58}
	damaged    = []float64{0, 1, 0, 0, 0, 0, 0, 0, 1, 1, 1, 0, 0, 1, 0, 0, 0, 0, 0, 0, 1, 0, 1}
)

func main() {
	if err := run(os.Stdout); err != nil {
		log.Fatal(err)
	}
}

// negativeLogLikelihood takes the intercept and slope, the feature, and the outcomes.
func negativeLogLikelihood(in []*ops.Expr) *ops.Expr {
	logOdds := ops.Add(in[0], ops.Mul(in[1], in[2]))
	return ops.Sum(ops.Sub(ops.Softplus(logOdds), ops.Mul(in[3], logOdds)))
}

func run(w io.Writer) error {
	g := G.NewGraph()
	intercept, slope := G.Must(bs.Scalar(g, "intercept", 0.0)), G.Must(bs.Scalar(g, "slope", 0.0))
	x, y := G.Must(bs.Input(g, "temperature", fahrenheit)), G.Must(bs.Input(g, "damaged", damaged))
	loss := G.Must(ops.Build("Logistic", negativeLogLikelihood, intercept, slope, x, y))
	result, err := fit.Minimize(context.Background(), loss, G.Nodes{intercept, slope}, fit.Config{})
	if err != nil {
		return err
	}
	even := G.Must(bs.Neg(G.Must(bs.Div(intercept, slope))))
	terms := G.Must(bs.Stack(0, intercept, slope, even))
	estimates, err := result.Estimates(terms)
	if err != nil {
		return err
	}
	errs, err := result.StandardErrors(terms)
	if err != nil {
		return err
	}
	for i, name := range []string{"intercept", "temperature", "even odds at"} {
		fmt.Fprintf(w, "%-12s %7.4f ± %.4f\n", name, estimates[i], errs[i])
	}
	fmt.Fprintf(w, "deviance     %.3f\n", 2*result.Loss)
	return nil
}
