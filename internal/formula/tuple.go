package formula

import (
	"fmt"

	"github.com/backsolve/backsolve/internal/backend"
)

// A TuplePrimitive is a [Primitive] with several results, none of them opaque.
type TuplePrimitive struct {
	Name   string
	Params any
	// Run returns one new array for each result.
	Run func(b backend.Backend, in []backend.Array) ([]backend.Array, error)
	// Only, if set, returns a Run that may leave out the results that are not needed.
	Only func(needed []bool) func(b backend.Backend, in []backend.Array) ([]backend.Array, error)
	// Rule gets the cotangents of all the results, at least one of which is not nil.
	Rule       func(in, out, g []*Expr) []*Expr
	Roles      []Role
	TakesEmpty bool // If it is not set, an empty operand makes every result zero.
}

// A Spec is the type and shape of a value.
type Spec struct {
	Type  backend.Type
	Shape []int
}

// SpecOf returns x's type and shape.
func SpecOf(x *Expr) Spec { return Spec{x.Type(), x.Shape()} }

// Results is the value of a tuple's term.
type Results []backend.Array

// Bytes is the amount of memory held.
func (r Results) Bytes() (n int) {
	for _, a := range r {
		n += a.Size() * a.Type.Size()
	}
	return n
}

type tuple struct {
	*TuplePrimitive
	specs []Spec
}

// position is the parameter of the primitive that picks one result from a tuple.
type position int

// NewTuple returns the results of k on operands. They are picked from one opaque term.
func NewTuple(k *TuplePrimitive, specs []Spec, operands ...*Expr) []*Expr {
	t := &tuple{k, specs}
	whole := &Primitive{
		Name: k.Name, Params: fmt.Sprint(k.Params, specs), Roles: k.Roles,
		Run: t.run, Opaque: true, TakesEmpty: true, tuple: t,
	}
	return New(whole, backend.Float32, []int{1}, operands...).term.Results()
}

func (t *tuple) run(b backend.Backend, in []backend.Array) (backend.Array, error) {
	var results Results
	var err error
	if t.TakesEmpty || !anyEmpty(in) {
		results, err = t.Run(b, in)
	} else {
		results = make(Results, len(t.specs))
		for i := 0; i < len(results) && err == nil; i++ {
			results[i], err = Zeroed(b, t.specs[i])
		}
	}
	if err != nil {
		return backend.Array{}, err
	}
	for i, spec := range t.specs {
		results[i].Type, results[i].Shape = spec.Type, spec.Shape
	}
	return backend.Array{Handle: results}, nil
}

// Tuple returns t's primitive if it has several results, or else nil.
func (t *Term) Tuple() *TuplePrimitive {
	if t.primitive == nil || t.primitive.tuple == nil {
		return nil
	}
	return t.primitive.tuple.TuplePrimitive
}

// Arity is the number of a tuple's results.
func (k *Primitive) Arity() int { return len(k.tuple.specs) }

// Only returns a tuple's primitive for a program that reads only some of the results.
func (k *Primitive) Only(needed []bool) *Primitive {
	if k.tuple.Only == nil {
		return k
	}
	pruned, whole := *k.tuple.TuplePrimitive, *k
	pruned.Run = pruned.Only(needed)
	whole.tuple = &tuple{&pruned, k.tuple.specs}
	whole.Run = whole.tuple.run
	return &whole
}

// Results returns the results of a tuple.
//
// Gorgonia differentiates one node at a time, so each result also has the tuple's operands,
// unread, and a rule for its cotangent alone. Our own reverse pass applies the rule once, to all.
func (t *Term) Results() []*Expr {
	if t.results != nil {
		return t.results
	}
	k, operands := t.primitive.tuple, append([]*Expr{t.Expr()}, t.Operands()...)
	roles := []Role{Saved}
	for i := range t.Operands() {
		roles = append(roles, t.primitive.Role(i)|Unread)
	}
	for i, spec := range k.specs {
		pick := &Primitive{
			Name: k.Name, Params: position(i), Roles: roles,
			Run: func(b backend.Backend, in []backend.Array) (backend.Array, error) {
				return Duplicate(b, in[0].Handle.(Results)[i])
			},
		}
		if k.Rule != nil {
			pick.Rule = func(in []*Expr, _, g *Expr) []*Expr {
				cotangents := make([]*Expr, len(k.specs))
				cotangents[i] = g
				return append([]*Expr{nil}, k.Rule(in[1:], in[0].term.Results(), cotangents)...)
			}
		}
		CheckShape(spec.Shape)
		t.results = append(t.results, newTerm(pick, spec.Type, spec.Shape, operands).Expr())
	}
	return t.results
}

// Picked reports whether t is the i-th result of a tuple.
func (t *Term) Picked() (tuple *Term, i int, ok bool) {
	if t.primitive == nil {
		return nil, 0, false
	}
	if i, ok = t.primitive.Picks(); !ok {
		return nil, 0, false
	}
	return t.Operands()[0].term, i, true
}

// Picks reports whether k picks the i-th result of a tuple, which is its first operand.
func (k *Primitive) Picks() (i int, ok bool) {
	p, ok := k.Params.(position)
	return int(p), ok
}
