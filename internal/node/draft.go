package node

import (
	"fmt"

	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve/internal/formula"
)

// A draft is a graph on which the SymDiff of another library's op has built. Such a rule adds its
// nodes at once, and a graph cannot give nodes back, so it gets stand-ins for its arguments.
// What an accepted formula needs of a draft is then copied to the real graph.
type draft struct {
	standsFor map[*G.Node]*G.Node // The values are nodes of the graph or of earlier drafts.
	grad      *G.Node             // stands for cotangent
	cotangent *formula.Expr
}

// SymDiff applies the rule of the other library's op behind t to the cotangent g.
// It changes nothing in the graph.
func (s *Scope) SymDiff(t *formula.Term, rule G.SDOp, g *formula.Expr) []*formula.Expr {
	n, graph := Of(t), G.NewGraph()
	like := func(n *G.Node, options ...G.NodeConsOpt) *G.Node {
		return G.NewUniqueNode(append(options, G.WithType(n.Type()), G.In(graph), G.WithShape(n.Shape()...))...)
	}
	d := &draft{standsFor: map[*G.Node]*G.Node{}, grad: like(n, G.WithName("cotangent")), cotangent: g.As(n.Shape()...)}
	children := childrenOf(n)
	for i, child := range children {
		children[i] = like(child, G.WithName(fmt.Sprintf("operand %p", child)))
		d.standsFor[children[i]] = child
		if len(childrenOf(child)) == 0 && child.Value() != nil {
			formula.Must(child, G.Let(children[i], child.Value())) // A rule may read a constant.
		}
	}
	out := like(n, G.WithOp(rule), G.WithChildren(children))
	d.standsFor[out] = n

	s.drafts[graph], s.terms[d.grad] = d, formula.TermOf(g)
	for standIn, n := range d.standsFor {
		if x := s.lookUp(n); x != nil {
			s.terms[standIn] = formula.TermOf(x)
		}
	}

	nodes := formula.Must(rule.SymDiff(children, out, d.grad))
	cotangents := make([]*formula.Expr, len(children))
	for i, flows := range rule.DiffWRT(len(children))[:len(children)] {
		x := t.Operands()[i]
		if !flows || x == nil {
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

// mustBelong refuses a term whose value the graph does not have and cannot get.
func (s *Scope) mustBelong(terms []*formula.Term, seen map[*draft]bool) {
	for _, t := range terms {
		n := Of(t)
		if n == nil && t.Primitive() != nil || n != nil && n.Graph() == s.graph {
			continue
		}
		if n == nil || s.drafts[n.Graph()] == nil {
			formula.Failf("a value of shape %v belongs to another graph, loop or compiled function", t.Expr())
		}
		if d := s.drafts[n.Graph()]; !seen[d] {
			seen[d] = true
			s.mustBelong(newTerms(d.cotangent), seen)
		}
	}
}

// adopt returns the graph's node for n, which may be in a draft.
func (s *Scope) adopt(n *G.Node) *G.Node {
	d := s.drafts[n.Graph()]
	switch {
	case d == nil:
		return n
	case d.standsFor[n] != nil:
	case n == d.grad:
		d.standsFor[n] = s.Publish(d.cotangent)[0]
	default:
		d.standsFor[n] = s.copyOf(n, s.adopt)
	}
	return s.adopt(d.standsFor[n])
}
