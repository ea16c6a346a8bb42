// Command whittaker smooths a million points, and learns how much to smooth from the points themselves.
//
// The smoother of Whittaker (1923) and Eilers (2003) is the f that minimizes ‖y − f‖² + λ·‖D·f‖², where D takes second
// differences. That is the posterior mean if y is f plus noise of variance σ², and D·f is noise of variance σ²/λ.
// The data are drawn from that model, so the program has a known λ and σ to find.
package main

import (
	"errors"
	"fmt"
	"io"
	"log"
	"math"
	"math/rand/v2"
	"os"

	"gonum.org/v1/gonum/floats"
	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/banded"
	"github.com/backsolve/backsolve/vjp"
)

const penalty, noise = 1e4, 0.5

func main() {
	if err := run(os.Stdout, 1_000_000); err != nil {
		log.Fatal(err)
	}
}

// smooth takes y, the band of DᵀD and log λ. Its cost is −2 log p(y) but for a constant, with f integrated out
// and σ² at its best value. It returns f, σ², and the cost's first two derivatives in log λ.
var smooth = ops.Compile("Whittaker", func(in []*ops.Expr) []*ops.Expr {
	y, roughness, logLambda := in[0], in[1], in[2]
	n, lambda := y.Dim(0), ops.Exp(logLambda)
	band := ops.Add(ops.Literal([]float64{0, 0, 1, 0, 0}), ops.Mul(lambda, roughness)) // I + λ·DᵀD
	f := banded.Solve(band, 2, y)

	misfit := ops.Sum(ops.Abs2(ops.Sub(y, f)))
	bends := ops.Sum(ops.Abs2(differences(differences(f))))
	variance := ops.Scale(ops.Add(misfit, ops.Mul(lambda, bends)), 1/float64(n-2))
	cost := ops.Add(ops.Scale(ops.Sub(ops.Log(variance), logLambda), float64(n-2)), banded.LogDet(ops.Slice(band, 1, 0, 3)))

	slope := vjp.Grad(cost, logLambda)[0]
	return []*ops.Expr{f, variance, slope, vjp.Grad(slope, logLambda)[0]}
})

func differences(x *ops.Expr) *ops.Expr {
	return ops.Sub(ops.Slice(x, 0, 1, x.Dim(0)), ops.Slice(x, 0, 0, x.Dim(0)-1))
}

// roughness returns the band of DᵀD, which has two diagonals on each side.
func roughness(n int) *tensor.Dense {
	band, stencil := make([]float64, 5*n), []float64{1, -2, 1}
	for row := range n - 2 {
		for i, left := range stencil {
			for j, right := range stencil {
				band[5*(row+i)+2+j-i] += left * right
			}
		}
	}
	return tensor.New(tensor.WithShape(n, 5), tensor.WithBacking(band))
}

func simulate(n int) (truth, y []float64) {
	random := rand.New(rand.NewPCG(1, 2))
	var level, slope float64
	for range n {
		slope += noise / math.Sqrt(penalty) * random.NormFloat64()
		level += slope
		truth, y = append(truth, level), append(y, level+noise*random.NormFloat64())
	}
	return truth, y
}

func run(w io.Writer, n int) error {
	truth, y := simulate(n)
	data, band, logLambda := tensor.New(tensor.WithBacking(y)), roughness(n), math.Log(100)
	for range 20 { // Newton's method, with steps of at most a factor of e²
		out, err := smooth.Call(data, band, G.NewF64(logLambda))
		if err != nil {
			return err
		}
		slope, curvature := out[2].ScalarValue().(float64), out[3].ScalarValue().(float64)
		step := slope / max(curvature, math.Abs(slope)/2)
		if math.Abs(step) > 1e-3 {
			logLambda -= step
			continue
		}
		fmt.Fprintf(w, "penalty %.0f ± %.0f (drawn with %.0f)\n", math.Exp(logLambda), math.Exp(logLambda)*math.Sqrt(2/curvature), penalty)
		fmt.Fprintf(w, "noise %.3f (drawn with %.3f)\n", math.Sqrt(out[1].ScalarValue().(float64)), noise)
		fmt.Fprintf(w, "error of the smoothed curve %.3f\n", floats.Distance(out[0].Float64s(), truth, 2)/math.Sqrt(float64(n)))
		return nil
	}
	return errors.New("the penalty did not settle")
}
