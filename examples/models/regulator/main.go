// Regulator learns what a crane's driver cares about, from records of the driving: inverse optimal control.
//
// The driver accelerates a trolley from which a load hangs. The model is that the driver is a linear-quadratic regulator
// with a shaky hand, whose costs for the four states are unknown. Riccati's equation turns costs into a gain, so the records'
// likelihood has a gradient in the costs. Unlike a gain, they carry over to a cable of another length. The records are simulated.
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
	"github.com/backsolve/backsolve/ops/equation"
	"github.com/backsolve/backsolve/ops/expm"
	"github.com/backsolve/backsolve/ops/loop"
	"github.com/backsolve/backsolve/ops/solve"
)

const (
	interval, steps = 0.2, 1000 // seconds between two decisions, and decisions in a record
	gusts, shake    = 0.02, 0.1 // are the deviations of the noise in each state, and in the acceleration
	newCable        = 20        // metres
)

var (
	states    = []string{"position", "speed", "angle", "swing rate"}
	trueCosts = []float64{1, 2, 400, 100} // for the square of each state, where the acceleration's square costs 1
	cables    = []float64{2, 5, 10}       // metres, one for each record
)

func main() {
	if err := run(os.Stdout); err != nil {
		log.Fatal(err)
	}
}

// crane returns A and B of x ← A·x + B·u for each length of cable, if u is held for an interval.
func crane(lengths ...float64) (a, b *ops.Expr) {
	var rates []float64
	for _, length := range lengths {
		rates = append(rates,
			0, 1, 0, 0, 0,
			0, 0, 0, 0, 1,
			0, 0, 0, 1, 0,
			0, 0, -9.81/length, 0, -1/length,
			0, 0, 0, 0, 0, // The fifth state is u.
		)
	}
	step := ops.Slice(expm.Expm(ops.Scale(ops.Literal(rates, len(lengths), 5, 5), interval)), -2, 0, 4)
	return ops.Slice(step, -1, 0, 4), ops.Slice(step, -1, 4, 5)
}

// gain returns, for each length, the K for which u = −K·x has the least cost.
func gain(costs *ops.Expr, lengths ...float64) *ops.Expr {
	a, b := crane(lengths...)
	r := ops.Identity(ops.Float64, 1)
	bx := ops.MatMul(ops.MatrixTranspose(b), equation.DiscreteRiccati(a, b, ops.DiagEmbed(costs), r))
	return solve.Solve(ops.Add(r, ops.MatMul(bx, b)), ops.MatMul(bx, a), ops.Matrix)
}

// drive returns the states and the driver's accelerations at each step, given the true costs and standard normal noise for both.
func drive(in []*ops.Expr) []*ops.Expr {
	a, b := crane(cables...)
	k := gain(in[0], cables...)
	_, records := loop.Scan(func(x, noise []*ops.Expr) (next, record []*ops.Expr) {
		u := ops.Sub(ops.Scale(noise[1], shake), ops.MatMul(k, x[0]))
		moved := ops.Add(ops.MatMul(a, x[0]), ops.MatMul(b, u))
		return []*ops.Expr{ops.Add(moved, ops.Scale(noise[0], gusts))}, []*ops.Expr{x[0], u}
	}, []*ops.Expr{ops.BroadcastTo(ops.Constant(ops.Float64, 0), len(cables), 4, 1)}, in[1:])
	return records
}

// surprise is the negative log likelihood of the accelerations, but for a constant.
func surprise(in []*ops.Expr) *ops.Expr {
	costs, x, u := in[0], in[1], in[2]
	miss := ops.Add(u, ops.MatMul(gain(costs, cables...), x))
	return ops.Scale(ops.Sum(ops.Abs2(miss)), 0.5/(shake*shake))
}

func run(w io.Writer) error {
	random := rand.New(rand.NewPCG(1, 2))
	noise := func(rows int) *tensor.Dense {
		data := make([]float64, steps*len(cables)*rows)
		for i := range data {
			data[i] = random.NormFloat64()
		}
		return tensor.New(tensor.WithShape(steps, len(cables), rows, 1), tensor.WithBacking(data))
	}
	records, err := ops.Compile("Drive", drive).Call(vector(trueCosts), noise(4), noise(1))
	if err != nil {
		return err
	}

	g := G.NewGraph()
	x := G.Must(bs.Input(g, "states", records[0].Float64s(), records[0].Shape()...))
	u := G.Must(bs.Input(g, "accelerations", records[1].Float64s(), records[1].Shape()...))
	logs := make([]float64, len(states)) // Logarithms keep the costs positive. Their node shares this slice.
	params := G.Must(bs.Input(g, "log costs", logs))
	costs := G.Must(bs.Exp(params))
	result, err := fit.Minimize(context.Background(), G.Must(ops.Build("Surprise", surprise, costs, x, u)), G.Nodes{params}, fit.Config{})
	if err != nil {
		return err
	}
	errs, err := result.StandardErrors(costs) // The Hessian passes through the equation twice.
	if err != nil {
		return err
	}
	learned := make([]float64, len(logs))
	for i, state := range states {
		learned[i] = math.Exp(logs[i])
		fmt.Fprintf(w, "cost of the %-10s  %7.2f ± %5.2f  (truly %g)\n", state, learned[i], errs[i], trueCosts[i])
	}

	gains, err := ops.Compile("Gains", func(in []*ops.Expr) []*ops.Expr {
		return []*ops.Expr{gain(in[0], newCable), gain(in[1], newCable)}
	}).Call(vector(learned), vector(trueCosts))
	if err != nil {
		return err
	}
	fmt.Fprintf(w, "gain for a new cable of %d m  %.2f  (truly %.2f)\n", newCable, gains[0].Float64s(), gains[1].Float64s())
	return nil
}

func vector(x []float64) *tensor.Dense { return tensor.New(tensor.WithBacking(x)) }
