package build

import (
	"slices"

	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/gorgonia/node"
	"github.com/backsolve/backsolve/internal/gorgonia/vm"
)

// publish adds formulas to the graph and returns their nodes, which always run
// and whose values callers may read.
func (s *Scope) publish(formulas ...*formula.Expr) G.Nodes {
	nodes := s.commit(formulas)
	for _, n := range nodes {
		vm.OpOf(n).Publish(n)
	}
	return nodes
}

// commit adds formulas to the graph. Each gets a node of this library, in its own shape.
func (s *Scope) commit(formulas []*formula.Expr) G.Nodes {
	formulas = formula.Simplify(formulas, formula.ForGraph)
	shapes := map[*formula.Term][]int{}
	for i, e := range formulas {
		t, want := formula.TermOf(e), nodeShape(formula.SpecOf(e))
		if claimed, ok := shapes[t]; t.Origin() != nil || ok && !slices.Equal(claimed, want) {
			formulas[i] = formula.Copy(e)
		}
		shapes[formula.TermOf(formulas[i])] = want
	}

	terms, made := newTerms(formulas...), map[*formula.Term]*G.Node{}
	s.mustBelong(terms, map[*scratch]bool{})
	for _, t := range terms {
		if n := NodeOf(t); n != nil {
			made[t] = s.guarded(s.adopt(n))
			continue
		}
		var children G.Nodes
		for _, operand := range t.Operands() {
			children = append(children, made[formula.TermOf(operand)])
		}
		declared, ok := shapes[t]
		if !ok {
			declared = nodeShape(t.Spec())
		}
		made[t] = s.addOp(newOp(t, declared, children), children)
	}
	nodes := make(G.Nodes, len(formulas))
	for i, e := range formulas {
		nodes[i] = made[formula.TermOf(e)]
	}
	return nodes
}

// newTerms lists the terms of formulas as far as those that have nodes, operands first.
func newTerms(formulas ...*formula.Expr) []*formula.Term {
	return formula.Sorted(formulas, func(t *formula.Term) bool { return t.Origin() == nil })
}

// addOp returns the node for o on children. TapeMachine takes any two nodes with the
// same 32-bit hash for one, so o is salted until it collides only with its true equal.
func (s *Scope) addOp(o *op, children G.Nodes) *G.Node {
	if s.probe == nil {
		s.probe = vm.ProbeOf(s.graph)
	}
	typ, children := o.resultType(), append(children, s.probe.Node())
	for ; ; o.salt++ {
		taken := node.WithHash(s.graph, node.Hash(typ, o.Declared, o, children))
		for _, n := range taken {
			if other, ok := n.Op().(*op); ok && other.key == o.key && slices.Equal(node.Children(n), children) {
				return n
			}
		}
		if len(taken) == 0 {
			s.probe.Register(o.Op)
			return node.Add(s.graph, children, G.WithType(typ), G.WithOp(o), G.WithShape(o.Declared...))
		}
	}
}

// guarded returns the node through which our ops read n.
//
// Some of Gorgonia's ops return their operand's memory. TapeMachine does not know that, and lets the
// last consumer of either overwrite both, even an input. If there are such ops between n and ours,
// we read n through a copy that is a later consumer of them all, in every subgraph that has our op.
func (s *Scope) guarded(n *G.Node) *G.Node {
	children, seen := G.Nodes{n}, map[*G.Node]bool{}
	var kept []*formula.Expr
	var walk func(n *G.Node)
	walk = func(n *G.Node) {
		for _, child := range node.Children(n) {
			if seen[child] || vm.OpOf(child) != nil {
				continue
			}
			seen[child] = true
			if x := s.lookUp(child); x != nil && node.SharesMemory(child) {
				children, kept = append(children, child), append(kept, x)
			}
			walk(child)
		}
	}
	if x := s.lookUp(n); vm.OpOf(n) == nil {
		if walk(n); kept != nil {
			return s.addOp(newOp(formula.TermOf(formula.Copy(x, kept...)), n.Shape(), children), children)
		}
	}
	return n
}
