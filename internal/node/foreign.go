package node

import (
	"slices"

	G "gorgonia.org/gorgonia"
)

// SymDiff applies the rule of another library's op. That builds nodes at once.
func (s *Scope) SymDiff(t *Term, rule G.SDOp, g *Expr) []*Expr {
	children := childrenOf(t.node)
	nodes := must(rule.SymDiff(children, t.node, s.Publish(g.As(t.node.Shape()...))[0]))
	cotangents := make([]*Expr, len(children))
	for i, differentiable := range rule.DiffWRT(len(children)) {
		if differentiable && i < len(children) {
			cotangents[i] = s.Expr(nodes[i])
		}
	}
	return cotangents
}

// Extract copies nodes, with all that they depend on, to a new graph that shares
// no state with theirs. Inputs get row-major copies of their values.
func Extract(name string, nodes ...*G.Node) (copies G.Nodes, err error) {
	defer catch(name, &err)
	commonGraph(nil, nodes)
	s := newScope(G.NewGraph())
	seen := map[*G.Node]*G.Node{}
	var extract func(n *G.Node) *G.Node
	extract = func(n *G.Node) *G.Node {
		if seen[n] == nil {
			children := childrenOf(n)
			if o := opOf(n); o != nil {
				children = children[:len(o.operands)]
			}
			for i, child := range children {
				children[i] = extract(child)
			}
			seen[n] = s.copyOf(n, children)
		}
		return seen[n]
	}
	for _, n := range nodes {
		copies = append(copies, extract(n))
	}
	return copies, nil
}

func (s *Scope) copyOf(n *G.Node, children G.Nodes) *G.Node {
	if o := opOf(n); o != nil {
		operands := make([]*Expr, len(children))
		for i, child := range children {
			operands[i] = s.Expr(child).As(o.operands[i].shape...)
		}
		return s.Publish(New(o.kernel, o.typ, o.shape, operands...).As(o.declared...))[0]
	}
	options := []G.NodeConsOpt{G.WithType(n.Type()), G.In(s.graph), G.WithShape(n.Shape()...)}
	switch _, supported := TypeOf(n.Dtype()); {
	case n.IsVar() && n.Value() == nil:
		Failf("no value is bound to %s", n.Name())
	case n.IsVar() && supported:
		a := must(ArrayOf(n.Value()))
		a.Host = slices.Clone(a.Host)
		input := G.NewUniqueNode(append(options, G.WithName(n.Name()))...)
		return must(input, G.Let(input, ValueOf(a)))
	case len(children) == 0:
		return n.CloneTo(s.graph)
	}
	return G.NewUniqueNode(append(options, G.WithOp(n.Op()), G.WithChildren(children))...)
}
