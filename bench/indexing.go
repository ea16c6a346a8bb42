package main

import (
	"math/rand/v2"

	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/graphs"
)

func init() {
	// Both work along the axis of length N, in arrays of K columns.
	ops["take"] = op{custom: &customOp{
		func(r row) []*tensor.Dense { return []*tensor.Dense{r.stack(gaussian, r.N, r.K)} },
		func(in G.Nodes) (*G.Node, error) {
			random, positions := rand.New(rand.NewPCG(1, 2)), make([]int, in[0].Shape()[in[0].Dims()-2])
			for k := range positions {
				positions[k] = random.IntN(len(positions))
			}
			return backsolve.Take(in[0], -2, G.Must(backsolve.Input(in[0].Graph(), "indices", positions)))
		},
	}}
	ops["concat"] = op{custom: &customOp{
		func(r row) []*tensor.Dense {
			return []*tensor.Dense{r.stack(gaussian, r.N, r.K), r.stack(tall, r.N, r.K)}
		},
		func(in G.Nodes) (*G.Node, error) { return backsolve.Concat(-2, in...) },
	}}
	ops["kalman"] = op{custom: &customOp{kalmanOperands, kalman}}
}

// kalmanOperands returns F, Q, H, R and y, for N states, K observed values and BatchB steps.
func kalmanOperands(r row) []*tensor.Dense {
	identity := func(n int, scale float64) *tensor.Dense {
		data := make([]float64, n*n)
		for i := range n {
			data[i*n+i] = scale
		}
		return tensor.New(tensor.WithShape(n, n), tensor.WithBacking(data))
	}
	return []*tensor.Dense{identity(r.N, 0.9), identity(r.N, 1), r.stack(gaussian, r.K, r.N), identity(r.K, 1), r.stack(gaussian, r.BatchB, r.K)}
}

func kalman(in G.Nodes) (*G.Node, error) {
	g, n := in[0].Graph(), in[0].Shape()[0]
	return graphs.StateSpace{
		Transition: in[0], TransitionCov: in[1], Observation: in[2], ObservationCov: in[3],
		InitialMean: G.Must(backsolve.BroadcastTo(G.Must(backsolve.Constant(g, tensor.Float64, 0)), n)),
		InitialCov:  G.Must(backsolve.Identity(g, tensor.Float64, n)),
	}.LogLikelihood(in[4])
}
