// Package graphs adds ready-made statistical models to a Gorgonia graph: multivariate
// normals, ridge regression, Gaussian processes, local linear regression, state-space models,
// and latent Gaussian models such as mixed models and spatial fields.
//
// Each is a call on nodes of its twin in package [formulas], which has the model itself and
// its conventions in full. Use the twin inside a compiled function or a loop.
//
// Inputs are all float32 or all float64. In shapes, "..." stands for batch axes, which broadcast as in NumPy.
// Lengths, bandwidths and the like must be positive, or the run fails; train their logarithms.
package graphs

import (
	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve/ops"
)

// build3 adds a formula of three operands to their graph.
func build3(name string, f func(a, b, c *ops.Expr) *ops.Expr, a, b, c *G.Node) (*G.Node, error) {
	return ops.Build(name, func(in []*ops.Expr) *ops.Expr { return f(in[0], in[1], in[2]) }, a, b, c)
}

// build4 adds a formula of four operands to their graph.
func build4(name string, f func(a, b, c, d *ops.Expr) *ops.Expr, a, b, c, d *G.Node) (*G.Node, error) {
	return ops.Build(name, func(in []*ops.Expr) *ops.Expr { return f(in[0], in[1], in[2], in[3]) }, a, b, c, d)
}

// buildPair is [ops.Build] for two results.
func buildPair(name string, f func(in []*ops.Expr) (_, _ *ops.Expr), operands ...*G.Node) (first, second *G.Node, err error) {
	results, err := ops.BuildAll(name, func(in []*ops.Expr) []*ops.Expr {
		first, second := f(in)
		return []*ops.Expr{first, second}
	}, operands...)
	if err != nil {
		return nil, nil, err
	}
	return results[0], results[1], nil
}

// results lists formulas, each with the field that is to hold its node.
type results struct {
	fields   []**G.Node
	formulas []*ops.Expr
}

func (r *results) set(field **G.Node, formula *ops.Expr) {
	r.fields, r.formulas = append(r.fields, field), append(r.formulas, formula)
}

// buildInto is [ops.BuildAll] for results that go into the fields of a struct.
func buildInto(name string, f func(in []*ops.Expr, r *results), operands ...*G.Node) error {
	var r results
	nodes, err := ops.BuildAll(name, func(in []*ops.Expr) []*ops.Expr {
		f(in, &r)
		return r.formulas
	}, operands...)
	for i, node := range nodes {
		*r.fields[i] = node
	}
	return err
}
