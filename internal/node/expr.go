// Package node is the only adapter between this library and Gorgonia.
//
// Ops and derivative rules are written on an Expr, a formula that is not in a graph
// yet. Build adds the part of a formula that its results need, so a rule may describe
// every gradient and cost only those asked for, and a refused call leaves the graph
// as it was. LispMachine evaluates the same formulas directly.
package node

import (
	"slices"

	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/shape"
)

// An Expr is an array-valued formula. Its fields are never changed.
type Expr struct {
	Type  backend.Type
	Shape []int
	term  *Term
}

// A Term is what an Expr and its reshapes have in common: a node of the graph,
// or a kernel with its operands, or both.
type Term struct {
	typ      backend.Type
	shape    []int // as the kernel makes it; its node may have another of the same size
	kernel   *Kernel
	operands []*Expr
	node     *G.Node
	scope    *Scope // where node's operands are looked up
}

// A Kernel is one computation on a back end, with its derivative.
type Kernel struct {
	Name string
	// Params is everything besides Name, types and shapes that decides the result.
	// Nodes merge when all of those are equal, as compared by their %v form.
	Params any
	// Run computes the result. It is never handed an empty array, nor asked for one.
	Run func(b backend.Backend, in []backend.Array) (backend.Array, error)
	// Rule returns the cotangent of each operand, given the cotangent g of out.
	// Nil stands for zero.
	Rule func(in []*Expr, out, g *Expr) []*Expr
	// Roles holds the roles of the first operands. The rest are Ordinary.
	Roles []Role
	// Empty is every element of the result when an operand has none.
	Empty float64
	// Opaque marks a factorization, which only the back end can read.
	Opaque bool
}

// Role is how a kernel uses an operand.
type Role uint8

// The roles. A solve reads the Saved factorization of its Unread matrix.
const (
	Ordinary Role = 0
	Unread   Role = 1 // differentiable, but Run gets a zero Array for it
	Saved    Role = 2 // read, but not differentiable
)

func (k *Kernel) role(operand int) Role {
	if operand < len(k.Roles) {
		return k.Roles[operand]
	}
	return Ordinary
}

func (k *Kernel) reads(operand int) bool { return k.role(operand)&Unread == 0 }

// Differentiable reports whether cotangents flow to an operand.
func (k *Kernel) Differentiable(operand int) bool {
	return k.Rule != nil && k.role(operand)&Saved == 0
}

// New returns the result of k, of the given type and shape, on operands.
func New(k *Kernel, t backend.Type, s []int, operands ...*Expr) *Expr {
	CheckShape(s)
	return (&Term{typ: t, shape: s, kernel: k, operands: operands}).Expr()
}

// As reads e's elements in another shape of the same size. It costs nothing.
func (e *Expr) As(s ...int) *Expr {
	if shape.Size(s) != e.Size() {
		Failf("cannot read shape %s as %s", shape.String(e.Shape), shape.String(s))
	}
	return &Expr{Type: e.Type, Shape: s, term: e.term}
}

// Rank is the number of axes.
func (e *Expr) Rank() int { return len(e.Shape) }

// Size is the number of elements.
func (e *Expr) Size() int { return shape.Size(e.Shape) }

// String gives e's shape, for messages.
func (e *Expr) String() string { return shape.String(e.Shape) }

// Same reports whether e and other are one value in one shape.
func (e *Expr) Same(other *Expr) bool {
	return e.term == other.term && slices.Equal(e.Shape, other.Shape)
}

// Term returns the computation behind e.
func (e *Expr) Term() *Term { return e.term }

// Pending returns the parameters and operands of the kernel behind e, if e has the
// shape that the kernel gave it and is not in the graph yet. Such a kernel may be
// absorbed by its consumer, since nobody can ask for its value or its gradient.
func Pending[Params any](e *Expr) (params Params, operands []*Expr, ok bool) {
	t := e.term
	if t.node != nil || t.kernel == nil || !slices.Equal(shape.Pad(e.Shape, len(t.shape)), shape.Pad(t.shape, e.Rank())) {
		return params, nil, false
	}
	params, ok = t.kernel.Params.(Params)
	return params, t.operands, ok
}

// Expr returns t's result in its own shape.
func (t *Term) Expr() *Expr { return &Expr{Type: t.typ, Shape: t.shape, term: t} }

// Kernel returns t's kernel, or nil if t is an input or another library's op.
func (t *Term) Kernel() *Kernel { return t.kernel }

// Node returns t's node, or nil if t is not in the graph yet.
func (t *Term) Node() *G.Node { return t.node }

// Operands returns t's operands. Under another library's op, those that are not
// arrays of a supported type are nil.
func (t *Term) Operands() []*Expr {
	if t.operands != nil || t.node == nil {
		return t.operands
	}
	children := childrenOf(t.node)
	if op := opOf(t.node); op != nil {
		for i, operand := range op.operands {
			t.operands = append(t.operands, t.scope.lookUp(children[i]).As(operand.shape...))
		}
		return t.operands
	}
	for _, child := range children {
		t.operands = append(t.operands, t.scope.lookUp(child))
	}
	return t.operands
}
