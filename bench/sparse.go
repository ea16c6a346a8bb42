package main

import (
	"slices"

	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/graphs"
)

const (
	inducing    = 512 // as the trainer has by default
	minibatches = 50  // in the data set of the minibatch bound
)

// An array is a parameter's start, as the peers get it.
type array struct {
	Shape []int
	Data  []float64
}

func (r row) isSparse() bool { return r.isModel() && r.Class == "sparse" }

// sparseBound returns a bound on gp's likelihood, and adds its parameters to the program and the problem.
func sparseBound(r row, prog *program, p *problem, gp graphs.GP) func(x, y *G.Node) (*G.Node, error) {
	free := func(name string, start []float64, shape ...int) *G.Node {
		p.Free = append(p.Free, array{shape, start})
		param := G.Must(backsolve.Input(prog.graph, name, slices.Clone(start), shape...))
		prog.params = append(prog.params, param)
		return param
	}
	sparse := graphs.SparseGP{Kernel: gp.Kernel, Noise: gp.Noise, Inducing: free("inducing points", p.X[:inducing*r.K], inducing, r.K)}
	if r.Op == "titsias" {
		return sparse.LowerBound
	}
	q := graphs.Variational{
		Mean:   free("mean", p.Y[:inducing], inducing),
		Factor: free("factor", draw("f64", []int{inducing, inducing}, triangular).Float64s(), inducing, inducing),
	}
	return func(x, y *G.Node) (*G.Node, error) { return sparse.MinibatchBound(x, y, q, minibatches*r.N) }
}
