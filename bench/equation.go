package main

import (
	"slices"

	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/backsolve/backsolve"
)

// These are the discrete equations, with identities for Q and R. The peers have neither, so they run nine doublings.
func init() {
	ops["lyapunov"] = op{custom: &customOp{
		func(r row) []*tensor.Dense {
			a := r.stack(scaled, r.N, r.N)
			for i, x := range a.Float64s() {
				a.SetF64(i, x/4)
			}
			return []*tensor.Dense{a, r.eyes(r.N, 1)}
		},
		func(in G.Nodes) (*G.Node, error) { return backsolve.DiscreteLyapunov(in[0], in[1]) },
	}}
	ops["riccati"] = op{custom: &customOp{
		func(r row) []*tensor.Dense {
			return []*tensor.Dense{r.stack(scaled, r.N, r.N), r.stack(gaussian, r.N, r.K), r.eyes(r.N, 1), r.eyes(r.K, 1)}
		},
		func(in G.Nodes) (*G.Node, error) { return backsolve.DiscreteRiccati(in[0], in[1], in[2], in[3]) },
	}}
}

func (r row) eyes(n int, scale float64) *tensor.Dense {
	one := make([]float64, n*n)
	for i := range n {
		one[i*n+i] = scale
	}
	return tensor.New(tensor.WithShape(r.batched(n, n)...), tensor.WithBacking(slices.Repeat(one, r.BatchA)))
}
