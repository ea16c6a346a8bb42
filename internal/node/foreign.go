package node

import (
	"reflect"
	"slices"

	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve/internal/formula"
)

// SymDiff applies the rule of another library's op. That builds nodes at once.
func (s *Scope) SymDiff(t *formula.Term, rule G.SDOp, g *formula.Expr) []*formula.Expr {
	n := Of(t)
	children := childrenOf(n)
	g = g.As(n.Shape()...)
	grad := s.Publish(g)[0]
	if s.terms[grad] == nil { // A derivative of these cotangents has to find its way back to g.
		asCopy := &origin{node: grad, operands: []*formula.Expr{g}}
		s.terms[grad] = formula.Existing(asCopy, formula.TermOf(formula.Copy(g)).Kernel(), g.Type(), g.Shape())
	}
	nodes := formula.Must(rule.SymDiff(children, n, grad))
	cotangents := make([]*formula.Expr, len(children))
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
	defer formula.Catch(name, &err)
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
		operands := make([]*formula.Expr, len(children))
		for i, child := range children {
			operands[i] = s.Expr(child).As(o.operands[i].shape...)
		}
		return s.Publish(formula.New(o.kernel, o.typ, o.shape, operands...).As(o.declared...))[0]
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
