package node

import (
	"encoding/binary"
	"fmt"
	"hash/fnv"
	"reflect"
	"slices"

	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/shape"
)

// Publish adds formulas to the graph and returns their nodes, which always run
// and whose values callers may read.
func (s *Scope) Publish(formulas ...*formula.Expr) G.Nodes {
	nodes := s.commit(formulas)
	for _, n := range nodes {
		o := opOf(n)
		if !o.published && n.Value() != nil {
			// TraceExec would copy into what an earlier run left, which has no storage.
			blank := backend.Array{Type: o.typ, Host: make([]byte, shape.Size(o.shape)*o.typ.Size())}
			formula.Must(n, G.UnsafeLet(n, o.mould.value(blank, false)))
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
			made[t] = s.adopt(n)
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
		made[t] = s.addOp(newOp(t, declared, children, s.graph), append(children, probeOf(s.graph)))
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
	typ := nodeType(o.typ, o.declared)
	for ; ; o.salt++ {
		h := fnv.New32a()
		_, _ = fmt.Fprintf(h, "%v%v", typ, tensor.Shape(o.declared))
		o.WriteHash(h)
		_, _ = h.Write([]byte{byte(len(children))})
		for _, child := range children {
			_, _ = h.Write(binary.LittleEndian.AppendUint32(nil, child.Hashcode()))
		}
		all, hash := s.graph.AllNodes(), h.Sum32()
		i := slices.IndexFunc(all, func(n *G.Node) bool { return n.Hashcode() == hash })
		if i < 0 {
			return G.NewUniqueNode(G.WithType(typ), G.WithOp(o), G.WithChildren(children), G.In(s.graph), G.WithShape(o.declared...))
		}
		if other := opOf(all[i]); other != nil && other.key == o.key && slices.Equal(childrenOf(all[i]), children) {
			return all[i]
		}
	}
}

var childrenField, _ = reflect.TypeFor[G.Node]().FieldByName("children")

// childrenOf returns n's operands in order. ExprGraph.From would do, but it writes to
// the graph, and a clone's VM looks at the original while another goroutine runs it.
func childrenOf(n *G.Node) G.Nodes {
	field := reflect.ValueOf(n).Elem().FieldByIndex(childrenField.Index)
	children := make(G.Nodes, field.Len())
	for i := range children {
		children[i] = (*G.Node)(field.Index(i).UnsafePointer())
	}
	return children
}
