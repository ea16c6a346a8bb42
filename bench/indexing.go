package main

import (
	"math/rand/v2"

	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/backsolve/backsolve"
)

func init() {
	// These work along the axis of length N, in arrays of K columns.
	matrices := func(r row) []*tensor.Dense { return []*tensor.Dense{r.stack(gaussian, r.N, r.K)} }
	ops["take"] = op{custom: &customOp{
		matrices,
		func(in G.Nodes) (*G.Node, error) {
			return backsolve.Take(in[0], -2, randomIndices(in[0], rowsOf(in[0])))
		},
	}}
	ops["cumsum"] = op{custom: &customOp{matrices, func(in G.Nodes) (*G.Node, error) { return backsolve.CumSum(in[0], -2) }}}
	ops["logcum"] = op{custom: &customOp{matrices, func(in G.Nodes) (*G.Node, error) { return backsolve.LogCumSumExp(in[0], -2) }}}
	for name, members := range map[string]int{"scatter": 1, "groups": 1000} { // The rows to a segment, on average.
		ops[name] = op{custom: &customOp{matrices, func(in G.Nodes) (*G.Node, error) {
			segments := max(1, rowsOf(in[0])/members)
			return backsolve.SegmentSum(in[0], -2, randomIndices(in[0], segments), segments)
		}}}
	}
	ops["concat"] = op{custom: &customOp{
		func(r row) []*tensor.Dense {
			return []*tensor.Dense{r.stack(gaussian, r.N, r.K), r.stack(tall, r.N, r.K)}
		},
		func(in G.Nodes) (*G.Node, error) { return backsolve.Concat(-2, in...) },
	}}
}

func rowsOf(x *G.Node) int { return x.Shape()[x.Dims()-2] }

// randomIndices returns an input with an index below limit for each row of x.
func randomIndices(x *G.Node, limit int) *G.Node {
	random, positions := rand.New(rand.NewPCG(1, 2)), make([]int, rowsOf(x))
	for k := range positions {
		positions[k] = random.IntN(limit)
	}
	return G.Must(backsolve.Input(x.Graph(), "indices", positions))
}
