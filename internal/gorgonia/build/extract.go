package build

import (
	"slices"

	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/gorgonia/node"
	"github.com/backsolve/backsolve/internal/gorgonia/value"
	"github.com/backsolve/backsolve/internal/gorgonia/vm"
)

// Extract copies nodes, with all that they depend on, to a new graph. Inputs get row-major
// copies of their values. The ops of other libraries are shared.
func Extract(nodes ...*G.Node) (copies G.Nodes) {
	commonGraph(nil, nodes)
	s := newScope(G.NewGraph())
	seen := map[*G.Node]*G.Node{}
	var extract func(n *G.Node) *G.Node
	extract = func(n *G.Node) *G.Node {
		if seen[n] == nil {
			seen[n] = s.copyOf(n, extract)
		}
		return seen[n]
	}
	for _, n := range nodes {
		copies = append(copies, extract(n))
	}
	return copies
}

// copyOf adds a node like n to the graph, on the nodes that translate gives for n's operands.
func (s *Scope) copyOf(n *G.Node, translate func(*G.Node) *G.Node) *G.Node {
	o, children := vm.OpOf(n), node.Children(n)
	if o != nil {
		children = children[:len(o.Operands)]
	}
	for i, child := range children {
		children[i] = translate(child)
	}
	if o != nil {
		operands := make([]*formula.Expr, len(children))
		for i, child := range children {
			operands[i] = s.Expr(child).As(o.Operands[i].Shape...)
		}
		return s.publish(o.Term.With(operands).Expr().As(o.Declared...))[0]
	}
	options := []G.NodeConsOpt{G.WithType(n.Type()), G.In(s.graph), G.WithShape(n.Shape()...)}
	switch t, supported := value.TypeOf(n.Dtype()); {
	case n.IsVar() && n.Value() == nil:
		formula.Failf("no value is bound to %s", n.Name())
	case n.IsVar() && supported && t != backend.Int:
		a := formula.Must(value.ArrayOf(n.Value()))
		a.Host = slices.Clone(a.Host)
		input := G.NewUniqueNode(append(options, G.WithName(n.Name()))...)
		return formula.Must(input, G.Let(input, value.Of(a)))
	case len(children) == 0:
		return n.CloneTo(s.graph)
	}
	return G.NewUniqueNode(append(options, G.WithOp(n.Op()), G.WithChildren(children))...)
}
