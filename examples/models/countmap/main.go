// Command countmap maps a risk from made-up counts of cases in 100,000 cells, most of which have none.
//
// Each count is Poisson, with a mean that is the cell's population times its risk. The logarithm of the risk is a
// Matérn field, whose precision on a grid is sparse (Lindgren, Rue and Lindström, 2011). The program learns the
// field's range and deviation by Laplace's approximation, and plots the field with its uncertainty.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"math"
	"os"

	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/fit"
	"github.com/backsolve/backsolve/graphs/formulas"
	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/sparse"
)

func main() {
	file := flag.String("plot", "countmap.png", "draw the maps in this `file` (.png, .svg or .pdf)")
	flag.Parse()
	if err := run(os.Stdout, 400, 250, *file); err != nil {
		log.Fatal(err)
	}
}

// precision is that of a field with the given range and standard deviation, in cells: (κ²·I + L)²/(4π·κ²·σ²), with κ = √8/range and the Laplacian L.
func (r *region) precision(logRange, logDeviation *ops.Expr) sparse.Matrix {
	kappa2 := ops.Scale(ops.Exp(ops.Scale(logRange, -2)), 8)
	scale := ops.Scale(ops.Exp(ops.Sub(logRange, logDeviation)), 1/math.Sqrt(32*math.Pi))
	root := sparse.Add(
		sparse.New(r.laplacian, ops.Mul(scale, ops.Literal(r.stencil))),
		sparse.Diagonal(ops.BroadcastTo(ops.Mul(scale, kappa2), r.width*r.height)))
	return sparse.Product(root, root)
}

// model returns the loss, the field with its standard deviation in each cell, and the estimates.
func (r *region) model(params *ops.Expr) []*ops.Expr {
	logRange, logDeviation, logRisk := ops.Index(params, 0, 0), ops.Index(params, 0, 1), ops.Index(params, 0, 2)
	laplace := formulas.Latent{
		Design:    sparse.New(r.surveyed, ops.BroadcastTo(ops.Constant(ops.Float64, 1), len(r.cases))),
		Precision: r.precision(logRange, logDeviation),
		Offset:    ops.Add(logRisk, ops.Log(ops.Literal(r.people))),
		Density:   formulas.Poisson(ops.Literal(r.cases)),
	}.Laplace()
	return []*ops.Expr{laplace.Loss, laplace.Mode, ops.Sqrt(laplace.Variances), ops.Exp(params)}
}

func run(w io.Writer, width, height int, plotFile string) error {
	r, err := simulate(width, height)
	if err != nil {
		return err
	}
	g := G.NewGraph()
	params := G.NodeFromAny(g, tensor.New(tensor.WithBacking([]float64{math.Log(float64(width) / 10), 0, -4})), G.WithName("params"))
	out, err := ops.BuildAll("Map", func(in []*ops.Expr) []*ops.Expr { return r.model(in[0]) }, params)
	if err != nil {
		return err
	}
	// A gain of 0.001 in the log likelihood is a twentieth of a standard error.
	result, err := fit.Minimize(context.Background(), out[0], G.Nodes{params}, fit.Config{Tolerance: 1e-3})
	if err != nil {
		return err
	}
	errs, err := result.StandardErrors(out[3])
	if err != nil {
		return err
	}
	vm, err := backsolve.NewMachine(g, backsolve.MachineConfig{Outputs: out[1:]})
	if err != nil {
		return err
	}
	defer vm.Close() //nolint:errcheck // nothing is left to check
	if err := vm.RunAll(); err != nil {
		return err
	}
	values := func(i int) []float64 { return out[i].Value().Data().([]float64) }
	field, deviations, estimates := values(1), values(2), values(3)

	fmt.Fprintf(w, "%d cells, of which %d are surveyed; %d evaluations\n", len(field), len(r.cases), result.Evaluations)
	for i, name := range []string{"range", "deviation", "risk"} {
		fmt.Fprintf(w, "%s %.3g ± %.2g (drawn with %.3g)\n", name, estimates[i], errs[i], r.drawnWith[i])
	}
	covered := 0
	for i, u := range field {
		if math.Abs(u+math.Log(estimates[2]/r.drawnWith[2])-r.field[i]) < 1.96*deviations[i] {
			covered++
		}
	}
	fmt.Fprintf(w, "95%% intervals hold the true risk in %.1f%% of cells\n", 100*float64(covered)/float64(len(field)))
	return r.plot(plotFile, field, deviations)
}
