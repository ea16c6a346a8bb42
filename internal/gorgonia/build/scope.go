package build

import (
	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/gorgonia/node"
	"github.com/backsolve/backsolve/internal/gorgonia/value"
	"github.com/backsolve/backsolve/internal/gorgonia/vm"
)

// A Scope ties the formulas of one call to a graph. Each node has one term in it.
type Scope struct {
	// Optional says that the caller may ignore some of the results.
	Optional bool
	// Equivalent, if set, lets derivatives pass through the ops of other libraries. See [formula.Origin].
	Equivalent func(t *formula.Term) *formula.Expr

	graph     *G.ExprGraph
	firstNew  int64 // is the ID of the first node that the call adds
	probe     *vm.Probe
	terms     map[*G.Node]*formula.Term
	scratches map[*G.ExprGraph]*scratch
}

func newScope(g *G.ExprGraph) *Scope {
	return &Scope{graph: g, firstNew: node.NextID(g), terms: map[*G.Node]*formula.Term{}, scratches: map[*G.ExprGraph]*scratch{}}
}

// Expr returns the formula whose value is n's.
func (s *Scope) Expr(n *G.Node) *formula.Expr {
	if n.Type() == nil {
		formula.Failf("%s is a statement and has no value", n.Name())
	}
	e := s.lookUp(n)
	switch {
	case e == nil:
		formula.Check(value.WrongType(n.Name(), n.Dtype()))
	case e.Rank() == 0 && n.Dims() != 0:
		formula.Failf("%s has no shape; give it one with WithShape", n.Name())
	case e.Rank() == 0 && e.Type().IsComplex():
		formula.Failf("%s is a complex scalar, which Gorgonia cannot hold; give it shape (1)", n.Name())
	}
	return e
}

// lookUp is Expr without most of the checks. It returns nil if n's type is not supported.
func (s *Scope) lookUp(n *G.Node) *formula.Expr {
	if n.Type() == nil {
		return nil
	}
	typ, ok := value.TypeOf(n.Dtype())
	if !ok {
		return nil
	}
	t, old := s.terms[n], n.Graph() == s.graph && n.ID() < s.firstNew
	switch o := vm.OpOf(n); {
	case t != nil:
	case o != nil:
		t = formula.Existing(&origin{n, s}, o.Term, old)
	case n.ID() < 0: // It comes from G.NewConstant, and is in no graph yet.
		t = formula.TermOf(formula.Literal[formula.Expr](formula.Must(value.HostArray(n.Value(), typ, n.Shape()))))
	default:
		t = formula.Existing(&origin{n, s}, formula.TermOf(formula.Input[formula.Expr](formula.Spec{Type: typ, Shape: n.Shape()})), old)
	}
	s.terms[n] = t
	return t.Expr().As(n.Shape()...)
}

// An origin is the node that holds a term's value.
type origin struct {
	node  *G.Node
	scope *Scope
}

// NodeOf returns t's node, or nil if t is not in a graph.
func NodeOf(t *formula.Term) *G.Node {
	if o, ok := t.Origin().(*origin); ok {
		return o.node
	}
	return nil
}

func (o *origin) Operands() (operands []*formula.Expr) {
	children := node.Children(o.node)
	if op := vm.OpOf(o.node); op != nil {
		for i, operand := range op.Operands {
			operands = append(operands, o.scope.lookUp(children[i]).As(operand.Shape...))
		}
		return operands
	}
	for _, child := range children {
		operands = append(operands, o.scope.lookUp(child))
	}
	return operands
}

func (o *origin) Equivalent(t *formula.Term) *formula.Expr {
	if o.scope.Equivalent == nil || len(t.Operands()) == 0 {
		return nil
	}
	return o.scope.Equivalent(t)
}
