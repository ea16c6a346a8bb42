package main

import (
	"math"

	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/examples/likelihoods"
	formula "github.com/backsolve/backsolve/ops"
)

func init() {
	normal := func(r row) []*tensor.Dense { return []*tensor.Dense{r.stack(gaussian, r.N)} }
	positive := func(r row) []*tensor.Dense { return []*tensor.Dense{r.stack(logNormal, r.N)} }
	unary := func(draw func(row) []*tensor.Dense, f func(*G.Node) (*G.Node, error)) op {
		return op{custom: &customOp{draw, func(in G.Nodes) (*G.Node, error) { return f(in[0]) }}}
	}
	ops["lgamma"], ops["digamma"] = unary(positive, backsolve.Lgamma), unary(positive, backsolve.Digamma)
	ops["erf"], ops["erfc"], ops["logcdf"] = unary(normal, backsolve.Erf), unary(normal, backsolve.Erfc), unary(normal, backsolve.LogNormalCDF)
	ops["atan2"] = op{custom: &customOp{
		func(r row) []*tensor.Dense { return []*tensor.Dense{r.stack(gaussian, r.N), r.stack(tall, r.N)} },
		func(in G.Nodes) (*G.Node, error) { return backsolve.Atan2(in[0], in[1]) },
	}}

	ops["negbin"] = regression(2, likelihoods.NegativeBinomial, func(r row, beta, x *tensor.Dense) []*tensor.Dense {
		return []*tensor.Dense{beta, tensor.New(tensor.FromScalar(1.0)), x, sequence(r.N, func(i int) float64 { return float64(i % 7) })}
	})
	ops["probit"] = regression(2, likelihoods.OrderedProbit, func(r row, beta, x *tensor.Dense) []*tensor.Dense {
		return []*tensor.Dense{beta, sequence(4, func(i int) float64 { return float64(i) - 1.5 }), x, sequence(r.N, func(i int) int { return i % 5 })}
	})
	ops["cox"] = regression(1, likelihoods.Cox, func(r row, beta, x *tensor.Dense) []*tensor.Dense {
		event := sequence(r.N, func(i int) float64 { return float64(min(1, i%3)) })
		return []*tensor.Dense{beta, x, event, sequence(r.N, func(i int) int { return min(i|3, r.N-1) })}
	})
}

// regression is a loss on N rows of K features. Its first operands are parameters, and the others data.
func regression(params int, loss func(a, b, c, d *formula.Expr) *formula.Expr, operands func(r row, beta, x *tensor.Dense) []*tensor.Dense) op {
	return op{data: 4 - params, custom: &customOp{
		func(r row) []*tensor.Dense {
			return operands(r, sequence(r.K, func(int) float64 { return 1 / math.Sqrt(float64(r.K)) }), r.stack(gaussian, r.N, r.K))
		},
		func(in G.Nodes) (*G.Node, error) {
			return formula.Build("Loss", func(in []*formula.Expr) *formula.Expr { return loss(in[0], in[1], in[2], in[3]) }, in...)
		},
	}}
}

func sequence[T int | float64](n int, element func(i int) T) *tensor.Dense {
	data := make([]T, n)
	for i := range data {
		data[i] = element(i)
	}
	return tensor.New(tensor.WithShape(n), tensor.WithBacking(data))
}
