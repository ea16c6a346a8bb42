// Package node is the adapter between formulas and Gorgonia's graphs and VMs.
//
// BuildAll adds to a graph only the part of a formula that its results need, and only
// once the whole formula has been accepted, so a refused call leaves the graph as it was.
package node

import (
	"slices"

	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
)

// A Scope ties the formulas of one call to a graph. Each node has one term in it.
type Scope struct {
	graph  *G.ExprGraph
	probe  *probe
	terms  map[*G.Node]*formula.Term
	drafts map[*G.ExprGraph]*draft
	pinned []*formula.Expr
}

func newScope(g *G.ExprGraph) *Scope {
	return &Scope{graph: g, terms: map[*G.Node]*formula.Term{}, drafts: map[*G.ExprGraph]*draft{}}
}

// Build adds f(args) to the graph of args. Its errors begin with name.
func Build(name string, f func(in []*formula.Expr) *formula.Expr, args ...*G.Node) (*G.Node, error) {
	results, err := BuildAll(name, nil, func(_ *Scope, in []*formula.Expr) []*formula.Expr { return []*formula.Expr{f(in)} }, args...)
	if err != nil {
		return nil, err
	}
	return results[0], nil
}

// BuildAll is Build for any number of results. The graph g may be nil if an argument has one.
func BuildAll(name string, g *G.ExprGraph, f func(s *Scope, in []*formula.Expr) []*formula.Expr, args ...*G.Node) (results G.Nodes, err error) {
	defer formula.Catch(name, &err)
	s := newScope(commonGraph(g, args))
	in := make([]*formula.Expr, len(args))
	for i, n := range args {
		in[i] = s.Expr(n)
	}
	formulas := f(s, in)
	formula.CheckResults(formulas)
	results = s.Publish(formulas...)
	var pinned []*formula.Expr
	for i, n := range results {
		if slices.Contains(s.pinned, formulas[i]) && n.Dims() > 0 {
			pinned = append(pinned, s.Expr(n))
		}
	}
	if pinned != nil {
		s.Publish(sink(pinned))
	}
	return results, nil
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

// Pin lets the caller ignore some of several results. LispMachine takes every root for a cost
// and refuses one that is no scalar, so the results get a scalar consumer without a gradient.
func (s *Scope) Pin(results []*formula.Expr) {
	if len(results) > 1 {
		s.pinned = results
	}
}

// sink consumes values without reading them, and is a scalar without a gradient.
func sink(values []*formula.Expr) *formula.Expr {
	k := &formula.Primitive{Name: "sink", Roles: slices.Repeat([]formula.Role{formula.Unread | formula.Saved}, len(values))}
	return formula.New(k, backend.Float64, nil, values...)
}

func (o *op) isSink() bool { return o.primitive.Run == nil && len(o.operands) > 0 }

// Expr returns the formula whose value is n's.
func (s *Scope) Expr(n *G.Node) *formula.Expr {
	e := s.lookUp(n)
	switch {
	case e == nil && n.Type() == nil:
		formula.Failf("%s is a statement and has no value", n.Name())
	case e == nil:
		formula.Failf("%s has type %v; need float32, float64, complex64 or complex128", n.Name(), n.Dtype())
	case e.Rank() == 0 && n.Dims() != 0:
		formula.Failf("%s has no shape; give it one with WithShape", n.Name())
	case e.Rank() == 0 && e.Type().IsComplex():
		formula.Failf("%s is a complex scalar, which Gorgonia cannot hold; give it shape (1)", n.Name())
	}
	formula.CheckShape(n.Shape())
	return e
}

// lookUp is Expr without the checks. It returns nil if n's type is not supported.
func (s *Scope) lookUp(n *G.Node) *formula.Expr {
	if n.Type() == nil {
		return nil
	}
	typ, ok := typeOrInt(n.Dtype())
	if !ok {
		return nil
	}
	t := s.terms[n]
	switch o := opOf(n); {
	case t != nil:
	case o != nil:
		t = formula.Existing(&origin{node: n, scope: s}, o.primitive, typ, o.shape)
	case n.ID() < 0: // It comes from G.NewConstant, and is in no graph yet.
		t = formula.TermOf(formula.Literal(formula.Must(hostArray(n.Value(), typ, n.Shape()))))
	default:
		t = formula.Existing(&origin{node: n, scope: s}, nil, typ, slices.Clone(n.Shape()))
	}
	s.terms[n] = t
	return t.Expr().As(n.Shape()...)
}

// An origin is the node that holds a term's value.
type origin struct {
	node  *G.Node
	scope *Scope
}

// Of returns t's node, or nil if t is not in a graph.
func Of(t *formula.Term) *G.Node {
	if o, ok := t.Origin().(*origin); ok {
		return o.node
	}
	return nil
}

func (o *origin) Operands() (operands []*formula.Expr) {
	children := childrenOf(o.node)
	if op := opOf(o.node); op != nil {
		for i, operand := range op.operands {
			operands = append(operands, o.scope.lookUp(children[i]).As(operand.shape...))
		}
		return operands
	}
	for _, child := range children {
		x := o.scope.lookUp(child)
		if x != nil && x.Type() == backend.Int {
			x = nil
		}
		operands = append(operands, x)
	}
	return operands
}
