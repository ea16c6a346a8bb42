package main

import (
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
			return []*tensor.Dense{a, r.identities(r.N, 1)}
		},
		func(in G.Nodes) (*G.Node, error) { return backsolve.DiscreteLyapunov(in[0], in[1]) },
	}}
	ops["riccati"] = op{custom: &customOp{
		func(r row) []*tensor.Dense {
			return []*tensor.Dense{r.stack(scaled, r.N, r.N), r.stack(gaussian, r.N, r.K), r.identities(r.N, 1), r.identities(r.K, 1)}
		},
		func(in G.Nodes) (*G.Node, error) { return backsolve.DiscreteRiccati(in[0], in[1], in[2], in[3]) },
	}}
}
