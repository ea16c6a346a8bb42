package backsolve

import (
	"slices"

	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/node"
)

// These adapt the ops, which are written on formulas, to nodes and errors.

type expr = *formula.Expr

// numbers refuses indices before an op can find some other fault with them.
func numbers(x expr) expr {
	formula.CheckNumbers(x)
	return x
}

func unary(name string, op func(expr) expr, x *G.Node) (*G.Node, error) {
	return node.Build(name, func(in []expr) expr { return op(numbers(in[0])) }, x)
}

func binary(name string, op func(expr, expr) expr, x, y *G.Node) (*G.Node, error) {
	return node.Build(name, func(in []expr) expr { return op(numbers(in[0]), numbers(in[1])) }, x, y)
}

func variadic[T Option | int](name string, op func(expr, ...T) expr, x *G.Node, rest []T) (*G.Node, error) {
	return unary(name, func(x expr) expr { return op(x, slices.Clone(rest)...) }, x)
}

func system(name string, op func(a, b expr, options ...Option) expr, a, b *G.Node, options []Option) (*G.Node, error) {
	return binary(name, func(a, b expr) expr { return op(a, b, options...) }, a, b)
}

// several builds an op with several results, any of which the caller may ignore.
func several(name string, op func(expr) []expr, x *G.Node) (G.Nodes, error) {
	return node.BuildAll(name, nil, func(s *node.Scope, in []expr) []expr {
		results := op(numbers(in[0]))
		s.Pin(results)
		return results
	}, x)
}

func pair(name string, op func(expr) (expr, expr), x *G.Node) (first, second *G.Node, err error) {
	nodes, err := several(name, func(x expr) []expr {
		first, second := op(x)
		return []expr{first, second}
	}, x)
	if err != nil {
		return nil, nil, err
	}
	return nodes[0], nodes[1], nil
}

// source builds an op without operands.
func source(name string, op func(backend.Type) expr, g *G.ExprGraph, dt tensor.Dtype) (*G.Node, error) {
	return only(node.BuildAll(name, g, func(*node.Scope, []expr) []expr {
		t, ok := node.TypeOf(dt)
		if !ok {
			formula.Failf("need float32, float64, complex64 or complex128; got %v", dt)
		}
		return []expr{op(t)}
	}))
}

func only(nodes G.Nodes, err error) (*G.Node, error) {
	if err != nil {
		return nil, err
	}
	return nodes[0], nil
}
