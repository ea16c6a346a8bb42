package node

import (
	"reflect"
	"slices"

	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve/internal/formula"
)

// Operand returns an operand of the other library's op behind t. Unlike t.Operands, it gives indices too.
func (s *Scope) Operand(t *formula.Term, i int) *formula.Expr { return s.Expr(childrenOf(Of(t))[i]) }

// Extract copies nodes, with all that they depend on, to a new graph that shares
// no state with theirs. Inputs get row-major copies of their values.
func Extract(name string, nodes ...*G.Node) (copies G.Nodes, err error) {
	defer formula.Catch(name, &err)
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
	return copies, nil
}

// copyOf adds a node like n to the graph, on the nodes that translate gives for n's operands.
func (s *Scope) copyOf(n *G.Node, translate func(*G.Node) *G.Node) *G.Node {
	o, children := opOf(n), childrenOf(n)
	if o != nil {
		children = children[:len(o.operands)]
	}
	for i, child := range children {
		children[i] = translate(child)
	}
	if o != nil {
		operands := make([]*formula.Expr, len(children))
		for i, child := range children {
			operands[i] = s.Expr(child).As(o.operands[i].shape...)
		}
		return s.Publish(formula.New(o.primitive, o.typ, o.shape, operands...).As(o.declared...))[0]
	}
	options := []G.NodeConsOpt{G.WithType(n.Type()), G.In(s.graph), G.WithShape(n.Shape()...)}
	switch _, supported := TypeOf(n.Dtype()); {
	case n.IsVar() && n.Value() == nil:
		formula.Failf("no value is bound to %s", n.Name())
	case n.IsVar() && supported:
		a := formula.Must(ArrayOf(n.Value()))
		a.Host = slices.Clone(a.Host)
		input := G.NewUniqueNode(append(options, G.WithName(n.Name()))...)
		return formula.Must(input, G.Let(input, ValueOf(a)))
	case len(children) == 0:
		return n.CloneTo(s.graph)
	}
	return G.NewUniqueNode(append(options, G.WithOp(n.Op()), G.WithChildren(children))...)
}

// BuiltinName returns the name of op's type if that is one of Gorgonia's, which are private, or else "".
func BuiltinName(op G.Op) string {
	if op == nil {
		return ""
	}
	if t := reflect.Indirect(reflect.ValueOf(op)).Type(); t.PkgPath() == reflect.TypeFor[G.Node]().PkgPath() {
		return t.Name()
	}
	return ""
}

// SharesMemory reports whether n's value may share its first operand's memory, unknown to TapeMachine.
func SharesMemory(n *G.Node) bool {
	return slices.Contains([]string{"reshapeOp", "repeatOp", "sliceOp", "transposeOp", "Iop"}, BuiltinName(n.Op()))
}
