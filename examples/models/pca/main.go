// Command pca finds the principal components of Fisher's irises, and plots the flowers along the first two.
//
// R's prcomp, with scaling, gives the standard deviations 1.7084, 0.9560, 0.3831 and 0.1439.
package main

import (
	"flag"
	"fmt"
	"io"
	"log"
	"math"
	"os"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/plotutil"
	"gonum.org/v1/plot/vg"
	"gorgonia.org/tensor"

	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/svd"
)

func main() {
	file := flag.String("plot", "pca.png", "draw the first two components in this `file` (.png, .svg or .pdf)")
	flag.Parse()
	if err := run(os.Stdout, *file); err != nil {
		log.Fatal(err)
	}
}

// components takes a table with a row for each case. It returns each component's standard deviation, its share of the
// variance and its direction, and the cases' scores. The SVD of the table keeps digits that its covariance would lose.
var components = ops.Compile("PCA", func(in []*ops.Expr) []*ops.Expr {
	freedom := float64(in[0].Dim(0) - 1)
	centred := ops.Sub(in[0], ops.Mean(in[0], 0))
	standard := ops.Div(centred, ops.Sqrt(ops.Scale(ops.Sum(ops.Abs2(centred), 0), 1/freedom)))
	directions, s, _ := svd.Factor(ops.MatrixTranspose(standard)) // It is U's columns that have a rule for their signs.
	shares := ops.Div(ops.Abs2(s), ops.Sum(ops.Abs2(s)))
	return []*ops.Expr{ops.Scale(s, 1/math.Sqrt(freedom)), shares, directions, ops.MatMul(standard, directions)}
})

func run(w io.Writer, plotFile string) error {
	n := len(features)
	out, err := components.Call(tensor.New(tensor.WithShape(len(flowers)/n, n), tensor.WithBacking(flowers)))
	if err != nil {
		return err
	}
	shares := out[1].Float64s()
	fmt.Fprintf(w, "%-18s %7.4f\n%-18s %7.4f\n", "standard deviation", out[0].Float64s(), "share of variance", shares)
	for i, name := range features {
		fmt.Fprintf(w, "%-18s %7.4f\n", name, out[2].Float64s()[i*n:][:n])
	}
	return draw(plotFile, out[3].Float64s(), shares)
}

func draw(file string, scores, shares []float64) error {
	var points plotter.XYs
	for i := 0; i < len(scores); i += len(features) {
		points = append(points, plotter.XY{X: scores[i], Y: scores[i+1]})
	}
	var groups []any
	for i, name := range species {
		each := len(points) / len(species)
		groups = append(groups, name, points[i*each:][:each])
	}
	p := plot.New()
	p.Title.Text, p.Legend.Top, p.X.Max = "Fisher's irises", true, 4.5
	p.X.Label.Text = fmt.Sprintf("first component (%.0f%% of the variance)", 100*shares[0])
	p.Y.Label.Text = fmt.Sprintf("second component (%.0f%%)", 100*shares[1])
	if err := plotutil.AddScatters(p, groups...); err != nil {
		return err
	}
	return p.Save(7*vg.Inch, 5*vg.Inch, file)
}
