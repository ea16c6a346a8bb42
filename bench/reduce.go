package main

import (
	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/backsolve/backsolve"
)

func init() {
	vectors := func(r row) []*tensor.Dense { return []*tensor.Dense{r.stack(gaussian, r.N)} }
	ops["softmax"] = op{custom: &customOp{vectors, func(in G.Nodes) (*G.Node, error) { return backsolve.Softmax(in[0], -1) }}}
	ops["lse"] = op{custom: &customOp{vectors, func(in G.Nodes) (*G.Node, error) { return backsolve.LogSumExp(in[0], -1) }}}
}
