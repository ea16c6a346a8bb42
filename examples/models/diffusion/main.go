// Command diffusion recovers how well heat spreads along a rod, from noisy readings of a few thermometers.
//
// The model is ∂u/∂t = ∂/∂x(κ(x)·∂u/∂x) on [0, 1] with insulated ends, where log κ runs in a straight line from one end to
// the other. It takes Crank–Nicolson steps, each a tridiagonal solve, inside a loop; the matrix is factored once for all of them.
// The readings are simulated on a finer grid with shorter steps, so the program has known values to find.
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"math"
	"math/rand/v2"
	"os"

	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	bs "github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/fit"
	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/banded"
	"github.com/backsolve/backsolve/ops/loop"
)

const (
	sensors, readings = 10, 100
	duration, noise   = 1.0, 0.005
	left, right       = 0.02, 0.1 // κ at the ends
)

func main() {
	if err := run(os.Stdout); err != nil {
		log.Fatal(err)
	}
}

// simulate returns the readings, of shape (readings, sensors), given log κ at the two ends. A sensor
// averages over its part of the rod. The grid has the given cells, and the given steps between two readings.
func simulate(logKappa *ops.Expr, cells, steps int) *ops.Expr {
	start, weights := make([]float64, cells), make([]float64, 0, 2*cells)
	for i := range cells {
		x := (float64(i) + 0.5) / float64(cells)
		start[i] = math.Exp(-50 * (x - 0.5) * (x - 0.5))
		if wall := float64(i) / float64(cells); i > 0 {
			weights = append(weights, 1-wall, wall)
		}
	}
	// With K the matrix that gives each cell's outflow, a step solves (I + ½Δt·K)·ū = u for the mean ū of its two ends.
	halfStep, zero := duration/readings/float64(2*steps), ops.Literal([]float64{0})
	kappa := ops.Exp(ops.MatMul(ops.Literal(weights, cells-1, 2), logKappa))
	flow := ops.Scale(kappa, halfStep*float64(cells*cells))
	beside, diagonal := ops.Neg(flow), ops.Shift(ops.Add(ops.Concat(0, zero, flow), ops.Concat(0, flow, zero)), 1)

	_, ys := loop.Scan(func(carry, _ []*ops.Expr) (next, y []*ops.Expr) {
		u := carry[0]
		for range steps {
			u = ops.Sub(ops.Scale(banded.TridiagonalSolve(beside, diagonal, beside, u), 2), u)
		}
		return []*ops.Expr{u}, []*ops.Expr{ops.Mean(ops.Reshape(u, sensors, -1), 1)}
	}, []*ops.Expr{ops.Literal(start)}, []*ops.Expr{ops.Literal(make([]float64, readings))})
	return ys[0]
}

var measure = ops.Compile("Measure", func(in []*ops.Expr) []*ops.Expr { return []*ops.Expr{simulate(in[0], 1000, 4)} })

// misfit is the negative log likelihood of some readings, given log κ, but for a constant.
func misfit(in []*ops.Expr) *ops.Expr {
	return ops.Scale(ops.Sum(ops.Abs2(ops.Sub(simulate(in[0], 200, 1), in[1]))), 0.5/(noise*noise))
}

func run(w io.Writer) error {
	out, err := measure.Call(tensor.New(tensor.WithBacking([]float64{math.Log(left), math.Log(right)})))
	if err != nil {
		return err
	}
	data, random := out[0].Float64s(), rand.New(rand.NewPCG(1, 2))
	for i := range data {
		data[i] += noise * random.NormFloat64()
	}

	g, logs := G.NewGraph(), []float64{0, 0}
	logKappa := G.Must(bs.Input(g, "log κ", logs)) // The node shares the slice.
	loss := G.Must(ops.Build("Misfit", misfit, logKappa, G.Must(bs.Input(g, "readings", data, readings, sensors))))
	result, err := fit.Minimize(context.Background(), loss, G.Nodes{logKappa}, fit.Config{})
	if err != nil {
		return err
	}
	errs, err := result.StandardErrors(G.Must(bs.Exp(logKappa)))
	if err != nil {
		return err
	}
	fmt.Fprintf(w, "κ runs from %.4f ± %.4f to %.4f ± %.4f (simulated with %v to %v)\n", math.Exp(logs[0]), errs[0], math.Exp(logs[1]), errs[1], left, right)
	fmt.Fprintf(w, "the readings miss by %.2f times their noise\n", math.Sqrt(2*result.Loss/float64(len(data))))
	return nil
}
