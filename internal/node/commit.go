package node

import (
	"encoding/binary"
	"fmt"
	"hash/fnv"
	"slices"

	"github.com/chewxy/hm"
	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
)

// Publish adds formulas to the graph and returns their nodes, which always run
// and whose values callers may read.
func (s *Scope) Publish(formulas ...*formula.Expr) G.Nodes {
	nodes := s.commit(formulas)
	for _, n := range nodes {
		o := opOf(n)
		if !o.published && n.Value() != nil { // An earlier run left what only our ops can read.
			unbind(n)
			o.probe.stale.Store(true)
		}
		o.published = true
	}
	return nodes
}

// commit adds formulas to the graph. Each gets a node of this library, in its own shape.
func (s *Scope) commit(formulas []*formula.Expr) G.Nodes {
	formulas = formula.Simplify(formulas, formula.ForGraph)
	shapes := map[*formula.Term][]int{}
	for i, e := range formulas {
		t, want := formula.TermOf(e), nodeShape(e.Type(), e.Shape())
		if claimed, ok := shapes[t]; t.Origin() != nil || ok && !slices.Equal(claimed, want) {
			formulas[i] = formula.Copy(e)
		}
		shapes[formula.TermOf(formulas[i])] = want
	}

	terms, made := newTerms(formulas...), map[*formula.Term]*G.Node{}
	s.mustBelong(terms, map[*draft]bool{})
	for _, t := range terms {
		if n := Of(t); n != nil {
			made[t] = s.guarded(s.adopt(n))
			continue
		}
		var children G.Nodes
		for _, operand := range t.Operands() {
			children = append(children, made[formula.TermOf(operand)])
		}
		declared, ok := shapes[t]
		if !ok {
			declared = nodeShape(t.Expr().Type(), t.Expr().Shape())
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
		s.probe = probeOf(s.graph)
	}
	typ, children := nodeType(o.typ, o.declared), append(children, s.probe.node)
	for ; ; o.salt++ {
		taken := withHash(s.graph, nodeHash(typ, o.declared, o, children))
		for _, n := range taken {
			if other := opOf(n); other != nil && other.key == o.key && slices.Equal(childrenOf(n), children) {
				return n
			}
		}
		if len(taken) == 0 {
			o.probe, o.number = s.probe, s.probe.ops
			s.probe.ops++
			return addNode(s.graph, children, G.WithType(typ), G.WithOp(o), G.WithShape(o.declared...))
		}
	}
}

// nodeHash is the hash that Gorgonia will give a node.
func nodeHash(typ hm.Type, s tensor.Shape, o G.Op, children G.Nodes) uint32 {
	h := fnv.New32a()
	_, _ = fmt.Fprintf(h, "%v%v", typ, s)
	o.WriteHash(h)
	_, _ = h.Write([]byte{byte(len(children))})
	for _, child := range children {
		_, _ = h.Write(binary.LittleEndian.AppendUint32(nil, child.Hashcode()))
	}
	return h.Sum32()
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
		for _, child := range childrenOf(n) {
			if seen[child] || opOf(child) != nil {
				continue
			}
			seen[child] = true
			if x := s.lookUp(child); x != nil && SharesMemory(child) && x.Type() != backend.Int {
				children, kept = append(children, child), append(kept, x)
			}
			walk(child)
		}
	}
	if x := s.lookUp(n); opOf(n) == nil && x.Type() != backend.Int {
		if walk(n); kept != nil {
			return s.addOp(newOp(formula.TermOf(formula.Copy(x, kept...)), n.Shape(), children), children)
		}
	}
	return n
}
