// Nile fits a local-level model to the river's yearly flow by maximum likelihood, and draws the smoothed level.
//
// The flow is a level that takes a random walk, plus noise. Durbin and Koopman give the two variances as 15099 and
// 1469.1, which is 0.0973 times the first (Time Series Analysis by State Space Methods, 2012, §2.10.3).
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"math"
	"os"

	"gonum.org/v1/gonum/stat"
	G "gorgonia.org/gorgonia"

	bs "github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/fit"
	"github.com/backsolve/backsolve/graphs"
)

func main() {
	file := flag.String("plot", "nile.png", "draw the smoothed level in this `file` (.png, .svg or .pdf)")
	flag.Parse()
	if err := run(os.Stdout, *file); err != nil {
		log.Fatal(err)
	}
}

func run(w io.Writer, plotFile string) error {
	// The variances are fitted as logarithms, which keeps them positive. Their node shares this slice.
	start := math.Log(stat.Variance(flows, nil) / 2)
	logs := []float64{start, start}

	g := G.NewGraph()
	y := G.Must(bs.Input(g, "flows", flows, len(flows), 1))
	params := G.Must(bs.Input(g, "log variances", logs, 2, 1, 1))
	variances, one := G.Must(bs.Exp(params)), G.Must(bs.Input(g, "one", []float64{1}, 1, 1))
	model := graphs.StateSpace{
		Observation: one, ObservationCov: G.Must(bs.Index(variances, 0, 0)),
		Transition: one, TransitionCov: G.Must(bs.Index(variances, 0, 1)),
		Diffuse: 1, // Nothing is known of the first level.
	}
	loss := G.Must(bs.Neg(G.Must(model.LogLikelihood(y))))
	if _, err := fit.Minimize(context.Background(), loss, G.Nodes{params}, fit.Config{}); err != nil {
		return err
	}
	fmt.Fprintf(w, "variance of the noise  %-9.1f (published: 15099)\n", math.Exp(logs[0]))
	fmt.Fprintf(w, "variance of the level  %-9.2f (published: 1469.1)\n", math.Exp(logs[1]))
	fmt.Fprintf(w, "their ratio            %-9.4f (published: 0.0973)\n", math.Exp(logs[1]-logs[0]))

	level, variance, err := model.Smooth(y)
	if err != nil {
		return err
	}
	vm, err := bs.NewMachine(g, bs.MachineConfig{Outputs: G.Nodes{level, variance}})
	if err != nil {
		return err
	}
	if err := vm.RunAll(); err != nil {
		return err
	}
	levels := level.Value().Data().([]float64)
	fmt.Fprintf(w, "the level fell from %.0f to %.0f; see %s\n", levels[0], levels[len(levels)-1], plotFile)
	return draw(plotFile, levels, variance.Value().Data().([]float64))
}
