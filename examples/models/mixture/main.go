// Mixture fits two normals with full covariances to Old Faithful's eruptions, by expectation and maximisation.
// Components are a batch axis, so nothing loops over them. R's mclust gives a log likelihood of −1130.264.
package main

import (
	"errors"
	"fmt"
	"io"
	"log"
	"os"

	G "gorgonia.org/gorgonia"

	bs "github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/graphs"
	"github.com/backsolve/backsolve/ops"
)

const components, features = 2, 2

func main() {
	if err := run(os.Stdout); err != nil {
		log.Fatal(err)
	}
}

// improve takes the points (n, 1, d), their log densities under each component (n, k), and the components'
// weights (k). It returns the log likelihood, and better weights, means (k, d) and covariances (k, d, d).
func improve(in []*ops.Expr) []*ops.Expr {
	x, joint := in[0], ops.Add(in[1], ops.Log(in[2]))
	shares := ops.Softmax(joint, -1) // of each point, that each component claims
	within := ops.Div(shares, ops.Sum(shares, 0)).As(x.Dim(0), components, 1)
	means := ops.Sum(ops.Mul(within, x), 0)
	offsets := ops.Sub(x, means)
	covs := ops.MatMul(ops.Permute(ops.Mul(within, offsets), 1, 2, 0), ops.Permute(offsets, 1, 0, 2))
	return []*ops.Expr{ops.Sum(ops.LogSumExp(joint, -1)), ops.Mean(shares, 0), means, covs}
}

func run(w io.Writer) error {
	g := G.NewGraph()
	x := G.Must(bs.Input(g, "eruptions", eruptions, len(eruptions)/features, 1, features))
	params := G.Nodes{
		G.Must(bs.Input(g, "weights", []float64{0.5, 0.5})),
		G.Must(bs.Input(g, "means", []float64{3, 60, 4, 75}, components, features)),
		G.Must(bs.Input(g, "covariances", []float64{1, 0, 0, 100, 1, 0, 0, 100}, components, features, features)),
	}
	results, err := ops.BuildAll("Improve", improve, x, G.Must(graphs.NormalLogProb(x, params[1], params[2])), params[0])
	if err != nil {
		return err
	}
	vm, err := bs.NewMachine(g, bs.MachineConfig{Outputs: results})
	if err != nil {
		return err
	}
	last := 0.0
	for step := range 1000 {
		if err := vm.RunAll(); err != nil {
			return err
		}
		likelihood := results[0].Value().Data().(float64)
		if step > 0 && likelihood-last < 1e-10 {
			fmt.Fprintf(w, "log likelihood %.3f\n", likelihood)
			for _, p := range params {
				fmt.Fprintf(w, "%-14s %.3f\n", p.Name(), p.Value().Data())
			}
			return nil
		}
		last = likelihood
		for i, p := range params {
			copy(p.Value().Data().([]float64), results[1+i].Value().Data().([]float64))
		}
	}
	return errors.New("the likelihood did not converge")
}
