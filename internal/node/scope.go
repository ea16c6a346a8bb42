package node

import (
	"crypto/sha256"
	"fmt"
	"slices"

	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve/internal/backend"
)

// A Scope ties the formulas of one call to a graph. Each node has one Term in it.
type Scope struct {
	graph     *G.ExprGraph
	terms     map[*G.Node]*Term
	constants map[*Term]backend.Array
	pinned    []*Expr
}

func newScope(g *G.ExprGraph) *Scope {
	return &Scope{graph: g, terms: map[*G.Node]*Term{}, constants: map[*Term]backend.Array{}}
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

// Pin gives all the values pinned in a call one scalar consumer, without a gradient.
// TapeMachine then overwrites none of them until all are computed, and LispMachine,
// for which every root is a cost, does not refuse one that the caller ignores.
func (s *Scope) Pin(values ...*Expr) { s.pinned = append(s.pinned, values...) }

// PinAfter extends the pins made so far, if any, to the given results.
func (s *Scope) PinAfter(results []*Expr) []*Expr {
	if s.pinned != nil {
		s.Pin(results...)
	}
	return results
}

func sink(values []*Expr) *Expr {
	k := &Kernel{Name: "sink", Roles: slices.Repeat([]Role{Unread | Saved}, len(values))}
	return New(k, backend.Float64, nil, values...)
}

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
	} else if n.Graph() == nil {
		value, err := hostArray(n.Value(), typ, e.Shape)
		if err != nil {
			panic(err)
		}
		e = s.Constant(value)
		s.terms[n] = e.term
	}
	return e
}

// Constant returns a host array as a formula.
func (s *Scope) Constant(a backend.Array) *Expr {
	t := &Term{typ: a.Type, shape: a.Shape}
	s.constants[t] = a
	return t.Expr()
}

// addConstant puts a graphless constant in the graph as an input named by its
// contents. Gorgonia would merge it with any constant that prints alike.
func (s *Scope) addConstant(a backend.Array) *G.Node {
	name := fmt.Sprintf("constant %v%v %x", a.Type, a.Shape, sha256.Sum256(a.Host))
	a.Host = slices.Clone(a.Host)
	value := ValueOf(a)
	return G.NewUniqueNode(G.WithType(nodeType(a.Type, a.Shape)), G.In(s.graph),
		G.WithShape(a.Shape...), G.WithName(name), G.WithValue(value))
}
