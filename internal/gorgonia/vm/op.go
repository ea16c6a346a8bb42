// Package vm runs our ops under Gorgonia's own VMs, TapeMachine and LispMachine. Those tell an op nothing
// about themselves or its consumers, so each graph has a [Probe], which finds out and plans for all its ops.
package vm

import (
	"sync/atomic"

	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/gorgonia/node"
	"github.com/backsolve/backsolve/internal/gorgonia/value"
)

// An Op is the part of a gorgonia.Op that runs a primitive. Its node's last child is the graph's probe.
// Clones of a graph share its ops, so an op does not know its node.
type Op struct {
	pure
	// Term is the primitive on inputs that stand for its operands.
	Term *formula.Term
	// Declared is the shape of the node, which has as many elements as the term.
	Declared []int
	Operands []value.Operand
	Template *value.Template

	// Published says that a caller has the node, and so may read its value.
	Published bool
	// GradientOf holds the operands for which G.Grad had the node made.
	GradientOf G.Nodes

	ids      []int64 // of the operands' nodes
	probe    *Probe
	number   int          // among the probe's ops
	machines atomic.Int32 // counts the VMs made with it

	rule atomic.Pointer[rule] // is compiled when LispMachine first needs it
}

// NewOp returns the op that computes t from children.
func NewOp(t *formula.Term, declared []int, children G.Nodes) *Op {
	o := &Op{Declared: declared, Template: value.NewTemplate(t.Spec().Type, declared)}
	standIns := make([]*formula.Expr, len(t.Operands()))
	for i, x := range t.Operands() {
		standIns[i] = formula.InputLike(x)
		o.Operands = append(o.Operands, value.OperandOf(children[i], formula.TermOf(standIns[i]).Spec()))
		o.ids = append(o.ids, children[i].ID())
	}
	o.Term = t.With(standIns)
	return o
}

func (o *Op) self() *Op { return o }

// OpOf returns n's op if it is one of ours.
func OpOf(n *G.Node) *Op {
	if o, ok := n.Op().(interface{ self() *Op }); ok {
		return o.self()
	}
	return nil
}

// Collision is node.Collision for our ops.
func Collision(g *G.ExprGraph, tape bool) error {
	return node.Collision(g, tape, func(n *G.Node) bool { return OpOf(n) != nil })
}

// Publish has every run give n, the op's node, a value that callers can read.
func (o *Op) Publish(n *G.Node) {
	if !o.Published && n.Value() != nil { // An earlier run left what only our ops can read.
		node.Bind(n, nil)
		o.probe.stale.Store(true)
	}
	o.Published = true
}

// pure tells Gorgonia that an op returns a fresh value and leaves its operands alone.
type pure struct{}

func (pure) ReturnsPtr() bool     { return false }
func (pure) CallsExtern() bool    { return false }
func (pure) OverwritesInput() int { return -1 }
