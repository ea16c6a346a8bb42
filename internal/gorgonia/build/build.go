// Package build adds formulas to Gorgonia's graphs, and reads nodes as formulas.
//
// It adds only the part of a formula that its results need, and only once the whole
// formula has been accepted, so a refused call leaves the graph as it was.
package build

import (
	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/gorgonia/vm"
)

// Nodes adds f(args) to the graph of args, or to g if that is not nil. Its errors begin with name.
func Nodes[E formula.Alike](name string, g *G.ExprGraph, f func(s *Scope, in []*E) []*E, args ...*G.Node) (results G.Nodes, err error) {
	defer formula.Catch(name, &err)
	s := newScope(commonGraph(g, args))
	in := make([]*E, len(args))
	for i, n := range args {
		in[i] = formula.Wrap[E](s.Expr(n))
	}
	formulas := f(s, in)
	formula.CheckResults(formulas)
	results = s.publish(formula.UnwrapAll(formulas)...)
	if s.Optional && len(results) > 1 {
		s.anchor(results)
	}
	return results, nil
}

// Node is [Nodes] for one result.
func Node[E formula.Alike](name string, f func(in []*E) *E, args ...*G.Node) (*G.Node, error) {
	return First(Nodes(name, nil, func(_ *Scope, in []*E) []*E { return []*E{f(in)} }, args...))
}

// First returns the first result of a call that has not failed.
func First(results G.Nodes, err error) (*G.Node, error) {
	if err != nil {
		return nil, err
	}
	return results[0], nil
}

func commonGraph(g *G.ExprGraph, args []*G.Node) *G.ExprGraph {
	for i, n := range args {
		switch {
		case n == nil:
			formula.Failf("argument %d is nil", i+1)
		case g == nil:
			g = n.Graph()
		case n.Graph() != nil && n.Graph() != g:
			formula.Failf("the arguments belong to different graphs")
		}
	}
	if g == nil {
		formula.Failf("no graph to build on: it is nil, or every argument is a constant without one")
	}
	return g
}

// anchor keeps the results that are not scalars from being roots.
func (s *Scope) anchor(results G.Nodes) {
	var arrays []*formula.Expr
	for _, n := range results {
		if n.Dims() > 0 {
			arrays = append(arrays, s.Expr(n))
		}
	}
	if arrays != nil {
		s.publish(vm.Anchor(arrays))
	}
}
