package build

import (
	"fmt"
	"strings"

	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/gorgonia/node"
)

// A scratch is a graph on which the SymDiff of another library's op has built. Such a rule adds its
// nodes at once, and a graph cannot give nodes back, so it gets stand-ins for its arguments.
// What an accepted formula needs of a scratch graph is then copied to the real one.
type scratch struct {
	standsFor map[*G.Node]*G.Node // The values are nodes of the graph or of earlier scratch graphs.
	grad      *G.Node             // stands for cotangent
	cotangent *formula.Expr
}

// SymDiff applies the rule of the other library's op behind t to the cotangent g.
// It changes nothing in the graph, unless the rule uses a node of the graph that it was not given.
func (s *Scope) SymDiff(t *formula.Term, rule G.SDOp, g *formula.Expr) []*formula.Expr {
	n, graph := NodeOf(t), G.NewGraph()
	like := func(n *G.Node, options ...G.NodeConsOpt) *G.Node {
		return G.NewUniqueNode(append(options, G.WithType(n.Type()), G.In(graph), G.WithShape(n.Shape()...))...)
	}
	d := &scratch{standsFor: map[*G.Node]*G.Node{}, grad: like(n, G.WithName("cotangent")), cotangent: g.As(n.Shape()...)}
	children := node.Children(n)
	for i, child := range children {
		children[i] = like(child, G.WithName(fmt.Sprintf("operand %p", child)))
		d.standsFor[children[i]] = child
		if len(node.Children(child)) == 0 && child.Value() != nil {
			formula.Check(G.Let(children[i], child.Value())) // A rule may read a constant.
		}
	}
	out := like(n, G.WithOp(rule), G.WithChildren(children))
	d.standsFor[out] = n

	s.scratches[graph], s.terms[d.grad] = d, formula.TermOf(g)
	for standIn, n := range d.standsFor {
		if x := s.lookUp(n); x != nil {
			s.terms[standIn] = formula.TermOf(x)
		}
	}

	nodes, mixes := tryOnStandIns(rule, children, out, d.grad)
	if mixes && n.Graph() == s.graph {
		nodes = s.inPlace(n, rule, d.cotangent)
	} else if mixes {
		formula.Failf("the SymDiff of %v uses a node that is not among its arguments", rule)
	}
	cotangents := make([]*formula.Expr, len(children))
	for i, flows := range rule.DiffWRT(len(children))[:len(children)] {
		x := t.Operands()[i]
		if !flows || x == nil || x.Type() == backend.Int {
			continue
		}
		if i >= len(nodes) || nodes[i] == nil {
			formula.Failf("the SymDiff of %v gave no gradient for operand %d", rule, i+1)
		}
		c := s.Expr(nodes[i])
		if c.Type() != x.Type() || c.Size() != x.Size() {
			formula.Failf("the SymDiff of %v gave a gradient of %v %v for operand %d, which is %v %v", rule, c.Type(), c, i+1, x.Type(), x)
		}
		cotangents[i] = c
	}
	return cotangents
}

// tryOnStandIns calls a rule on stand-ins, and reports whether it failed by mixing them with another graph's nodes.
func tryOnStandIns(rule G.SDOp, children G.Nodes, out, grad *G.Node) (nodes G.Nodes, mixes bool) {
	defer func() {
		r := recover()
		text := fmt.Sprint(r)
		if mixes = strings.Contains(text, "same graph") || strings.Contains(text, "different graphs"); r != nil && !mixes {
			panic(r)
		}
	}()
	return formula.Must(rule.SymDiff(children, out, grad)), false
}

// inPlace calls a rule on the graph itself.
func (s *Scope) inPlace(n *G.Node, rule G.SDOp, cotangent *formula.Expr) G.Nodes {
	grad := s.publish(cotangent)[0]
	if s.terms[grad] == nil { // A derivative of the results has to find its way back to the cotangent.
		s.terms[grad] = formula.TermOf(cotangent)
	}
	return formula.Must(rule.SymDiff(node.Children(n), n, grad))
}

// mustBelong refuses a term whose value the graph does not have and cannot get.
func (s *Scope) mustBelong(terms []*formula.Term, seen map[*scratch]bool) {
	for _, t := range terms {
		n := NodeOf(t)
		if n == nil && t.Primitive() != nil || n != nil && n.Graph() == s.graph {
			continue
		}
		if n == nil || s.scratches[n.Graph()] == nil {
			formula.Failf("a value of shape %v belongs to another graph, loop or compiled function", t.Expr())
		}
		if d := s.scratches[n.Graph()]; !seen[d] {
			seen[d] = true
			s.mustBelong(newTerms(d.cotangent), seen)
		}
	}
}

// adopt returns the graph's node for n, which may be in a scratch graph.
func (s *Scope) adopt(n *G.Node) *G.Node {
	d := s.scratches[n.Graph()]
	switch {
	case d == nil:
		return n
	case d.standsFor[n] != nil:
	case n == d.grad:
		d.standsFor[n] = s.publish(d.cotangent)[0]
	default:
		d.standsFor[n] = s.copyOf(n, s.adopt)
	}
	return s.adopt(d.standsFor[n])
}
