// Logistic regresses damage to the space shuttle's O-rings on the temperature at launch, by Newton's method.
// The standard errors are the roots of the diagonal of the inverse Hessian.
//
// The 23 flights before Challenger's last are from Dalal, Fowlkes and Hoadley, Journal of the American Statistical
// Association 84 (1989). R's glm gives 15.0429 ± 7.3786 for the intercept, and −0.2322 ± 0.1082 for the slope.
package main

import (
	"errors"
	"fmt"
	"io"
	"log"
	"math"
	"os"

	"gonum.org/v1/gonum/floats"
	G "gorgonia.org/gorgonia"

	bs "github.com/backsolve/backsolve"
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
	beta, x, y := in[0], in[1], in[2]
	logOdds := ops.Add(ops.Index(beta, 0, 0), ops.Mul(ops.Index(beta, 0, 1), x))
	return ops.Sum(ops.Sub(ops.Softplus(logOdds), ops.Mul(y, logOdds)))
}

func run(w io.Writer) error {
	g, coefficients := G.NewGraph(), []float64{0, 0}
	beta := G.Must(bs.Input(g, "beta", coefficients)) // The node shares the slice.
	x, y := G.Must(bs.Input(g, "temperature", fahrenheit)), G.Must(bs.Input(g, "damaged", damaged))
	loss := G.Must(ops.Build("Logistic", negativeLogLikelihood, beta, x, y))
	hessian := G.Must(bs.Hessian(loss, beta))
	step := G.Must(bs.Solve(hessian, G.Must(bs.Jacobian(loss, beta)))) // A scalar's Jacobian is its gradient.
	errs := G.Must(bs.Sqrt(G.Must(bs.Diagonal(G.Must(bs.Inv(hessian))))))

	vm, err := bs.NewMachine(g, bs.MachineConfig{Outputs: G.Nodes{loss, step, errs}})
	if err != nil {
		return err
	}
	for range 50 {
		if err := vm.RunAll(); err != nil {
			return err
		}
		change := step.Value().Data().([]float64)
		if floats.Sub(coefficients, change); floats.Norm(change, math.Inf(1)) < 1e-10 {
			for i, name := range []string{"intercept", "temperature"} {
				fmt.Fprintf(w, "%-12s %7.4f ± %.4f\n", name, coefficients[i], errs.Value().Data().([]float64)[i])
			}
			fmt.Fprintf(w, "deviance     %.3f\n", 2*loss.Value().Data().(float64))
			return nil
		}
	}
	return errors.New("the coefficients did not converge")
}
