package node

import (
	G "gorgonia.org/gorgonia"
)

// A Scope ties the formulas of one call to a graph. Each node has one Term in it.
type Scope struct {
	graph  *G.ExprGraph
	terms  map[*G.Node]*Term
	pinned []*Expr
}

func newScope(g *G.ExprGraph) *Scope {
	return &Scope{graph: g, terms: map[*G.Node]*Term{}}
}

// Build adds formula(args) to the graph of args. Its errors begin with name.
func Build(name string, formula func(in []*Expr) *Expr, args ...*G.Node) (*G.Node, error) {
	results, err := BuildAll(name, nil, func(_ *Scope, in []*Expr) []*Expr { return []*Expr{formula(in)} }, args...)
	if err != nil {
		return nil, err
	}
	return results[0], nil
}

// BuildAll is Build for any number of results. The graph g may be nil if an argument has one.
func BuildAll(name string, g *G.ExprGraph, formula func(s *Scope, in []*Expr) []*Expr, args ...*G.Node) (results G.Nodes, err error) {
	defer catch(name, &err)
	s := newScope(commonGraph(g, args))
	in := make([]*Expr, len(args))
	for i, n := range args {
		in[i] = s.Expr(n)
	}
	results = s.Publish(formula(s, in)...)
	if s.pinned != nil {
		s.Publish(sink(s.pinned))
	}
	return results, nil
}

func commonGraph(g *G.ExprGraph, args []*G.Node) *G.ExprGraph {
	for i, n := range args {
		switch {
		case n == nil:
			Failf("argument %d is nil", i+1)
		case g == nil:
			g = n.Graph()
		case n.Graph() != nil && n.Graph() != g:
			Failf("the arguments belong to different graphs")
		}
	}
	if g == nil {
		Failf("no graph to build on: it is nil, or every argument is a constant without one")
	}
	return g
}

// Pin gives results a scalar consumer without a gradient. LispMachine, for which
// every root is a cost, then does not refuse one that the caller ignores.
func (s *Scope) Pin(results ...*Expr) { s.pinned = append(s.pinned, results...) }

// Expr returns the formula whose value is n's.
func (s *Scope) Expr(n *G.Node) *Expr {
	e := s.lookUp(n)
	switch {
	case e == nil && n.Type() == nil:
		Failf("%s is a statement and has no value", n.Name())
	case e == nil:
		Failf("%s has type %v; need float32, float64, complex64 or complex128", n.Name(), n.Dtype())
	case e.Rank() == 0 && n.Dims() != 0:
		Failf("%s has no shape; give it one with WithShape", n.Name())
	case e.Rank() == 0 && e.Type.IsComplex():
		Failf("%s is a complex scalar, which Gorgonia cannot hold; give it shape (1)", n.Name())
	}
	CheckShape(e.Shape)
	return e
}

// lookUp is Expr without the checks. It returns nil if n's type is not supported.
func (s *Scope) lookUp(n *G.Node) *Expr {
	if n.Type() == nil {
		return nil
	}
	typ, ok := TypeOf(n.Dtype())
	if !ok {
		return nil
	}
	e := &Expr{Type: typ, Shape: n.Shape(), term: s.terms[n]}
	if e.term != nil {
		return e
	}
	e.term = &Term{typ: typ, shape: e.Shape, node: n, scope: s}
	s.terms[n] = e.term
	if op := opOf(n); op != nil {
		e.term.kernel, e.term.shape = op.kernel, op.shape
	} else if n.ID() < 0 { // from G.NewConstant, and in no graph yet
		e = Literal(must(hostArray(n.Value(), typ, e.Shape)))
		s.terms[n] = e.term
	}
	return e
}
