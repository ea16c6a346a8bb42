// Arima fits a seasonal ARIMA model to the monthly CO₂ at Mauna Loa, and draws its forecast of the last three years.
//
// With B for a month's delay, the model is ARIMA(1, 1, 1)(0, 1, 1)₁₂:
//
//	(1 − B)·(1 − B¹²)·y = u,  (1 − φ·B)·u = (1 + θ·B)·(1 + Θ·B¹²)·noise
//
// The differences are part of the state, so the five months that the record lacks cost no others.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"math"
	"os"
	"slices"

	G "gorgonia.org/gorgonia"

	bs "github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/fit"
	"github.com/backsolve/backsolve/graphs/formulas"
	"github.com/backsolve/backsolve/ops"
)

const (
	season  = 12
	lags    = season + 1      // The first states are the values of y before this one.
	states  = lags + lags + 1 // The others are u, and what its past adds to each later u.
	heldOut = 3 * season
)

func main() {
	file := flag.String("plot", "arima.png", "draw the forecast in this `file` (.png, .svg or .pdf)")
	flag.Parse()
	if err := run(os.Stdout, *file); err != nil {
		log.Fatal(err)
	}
}

// arima returns the model for φ, θ, Θ and the variance of the noise.
func arima(estimates *ops.Expr) formulas.StateSpace {
	h := []float64{0: 1, season - 1: 1, season: -1, lags: 1, states - 1: 0}
	shifts := slices.Concat(h, make([]float64, (states-1)*states)) // This y becomes the latest lag.
	for i := 1; i < lags; i++ {
		shifts[i*states+i-1] = 1
	}
	for i := lags; i < states-1; i++ {
		shifts[i*states+i+1] = 1
	}
	unit := func(i int) *ops.Expr { return ops.Slice(ops.Identity(ops.Float64, states), 1, lags+i, lags+i+1) }
	outer := func(v *ops.Expr) *ops.Expr { return ops.MatMul(v, ops.MatrixTranspose(v)) }
	at := func(i int) *ops.Expr { return ops.Index(estimates, 0, i) }
	monthly := func(delay int) *ops.Expr { return ops.Add(unit(delay), ops.Mul(at(1), unit(delay+1))) }
	return formulas.StateSpace{
		Transition:    ops.Add(ops.Literal(shifts, states, states), ops.Mul(at(0), outer(unit(0)))),
		TransitionCov: ops.Mul(at(3), outer(ops.Add(monthly(0), ops.Mul(at(2), monthly(season))))),
		Observation:   ops.Literal(h, 1, states), ObservationCov: ops.Literal([]float64{0}, 1, 1),
		Diffuse: lags, Stationary: true,
	}
}

func run(w io.Writer, plotFile string) error {
	firstYear, co2, err := record()
	if err != nil {
		return err
	}
	g, known := G.NewGraph(), len(co2)-heldOut
	y, params := G.Must(bs.Input(g, "CO₂", co2[:known], known, 1)), G.Must(bs.Input(g, "params", make([]float64, 4)))
	out, err := ops.BuildAll("ARIMA", func(in []*ops.Expr) []*ops.Expr {
		// Coefficients inside ±1 keep u stationary and invertible.
		estimates := ops.Concat(0, ops.Tanh(ops.Slice(in[1], 0, 0, 3)), ops.Exp(ops.Slice(in[1], 0, 3, 4)))
		model := arima(estimates)
		mean, variance := model.Forecast(in[0], heldOut)
		return []*ops.Expr{ops.Neg(model.LogLikelihood(in[0])), estimates, mean, variance}
	}, y, params)
	if err != nil {
		return err
	}
	result, err := fit.Minimize(context.Background(), out[0], G.Nodes{params}, fit.Config{})
	if err != nil {
		return err
	}
	errs, err := result.StandardErrors(out[1])
	if err != nil {
		return err
	}
	vm, err := bs.NewMachine(g, bs.MachineConfig{Outputs: out[1:]})
	if err != nil {
		return err
	}
	if err := vm.RunAll(); err != nil {
		return err
	}
	values := func(i int) []float64 { return out[i].Value().Data().([]float64) }
	for i, name := range []string{"AR", "MA", "seasonal MA", "variance"} {
		fmt.Fprintf(w, "%-12s %6.3f ± %.3f\n", name, values(1)[i], errs[i])
	}
	fmt.Fprintf(w, "log likelihood %.4f\n", -result.Loss)
	mean, variance := values(2), values(3)
	fmt.Fprintf(w, "three years on: %.2f ± %.2f ppm, and %.2f was measured\n", mean[heldOut-1], math.Sqrt(variance[heldOut-1]), co2[len(co2)-1])
	return draw(plotFile, firstYear, co2, mean, variance)
}
