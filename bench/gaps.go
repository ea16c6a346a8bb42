package main

import (
	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/backsolve/backsolve"
)

// These ops are for shapes that the other rows pass over.
func init() {
	ops["det"] = op{custom: &customOp{
		func(r row) []*tensor.Dense {
			a := r.stack(definite, r.N, r.N)
			for i := range a.Float64s() {
				a.Float64s()[i] /= 2 // so that the determinant stays in range
			}
			return []*tensor.Dense{a}
		},
		func(in G.Nodes) (*G.Node, error) { return backsolve.Det(in[0]) },
	}}
	ops["regress"] = op{custom: &customOp{
		func(r row) []*tensor.Dense {
			return []*tensor.Dense{r.stack(gaussian, r.N, r.K), r.stack(gaussian, r.N, 1)}
		},
		func(in G.Nodes) (*G.Node, error) { return backsolve.Lstsq(in[0], in[1], backsolve.Matrix) },
	}}
}
