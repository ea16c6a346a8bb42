package backsolve

import (
	"slices"

	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/gorgonia/build"
	"github.com/backsolve/backsolve/internal/gorgonia/value"
	"github.com/backsolve/backsolve/ops"
)

// These adapt the ops, which are written on formulas, to nodes and errors.

type expr = *ops.Expr

// numbers refuses indices before an op can find some other fault with them.
func numbers(x expr) expr {
	formula.CheckNumbers(x)
	return x
}

func unary(name string, op func(expr) expr, x *G.Node) (*G.Node, error) {
	return build.Node(name, func(in []expr) expr { return op(numbers(in[0])) }, x)
}

// unaryOnAny is unary for an op that takes integers as well as numbers.
func unaryOnAny(name string, op func(expr) expr, x *G.Node) (*G.Node, error) {
	return build.Node(name, func(in []expr) expr { return op(in[0]) }, x)
}

func binary(name string, op func(expr, expr) expr, x, y *G.Node) (*G.Node, error) {
	return build.Node(name, func(in []expr) expr { return op(numbers(in[0]), numbers(in[1])) }, x, y)
}

func variadic[T Option | int](name string, op func(expr, ...T) expr, x *G.Node, rest []T) (*G.Node, error) {
	return unary(name, func(x expr) expr { return op(x, slices.Clone(rest)...) }, x)
}

func system(name string, op func(a, b expr, options ...Option) expr, a, b *G.Node, options []Option) (*G.Node, error) {
	return binary(name, func(a, b expr) expr { return op(a, b, options...) }, a, b)
}

// several builds an op with several results, any of which the caller may ignore.
func several(name string, op func(expr) []expr, x *G.Node) (G.Nodes, error) {
	return build.Nodes(name, nil, func(s *build.Scope, in []expr) []expr {
		s.Optional = true
		return op(numbers(in[0]))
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
func source(name string, op func(ops.Type) expr, g *G.ExprGraph, dt tensor.Dtype) (*G.Node, error) {
	return build.First(build.Nodes(name, g, func(*build.Scope, []expr) []expr {
		t, ok := value.TypeOf(dt)
		if !ok || t == backend.Int {
			formula.Failf("need float32, float64, complex64 or complex128; got %v", dt)
		}
		return []expr{op(ops.Type(t))}
	}))
}
