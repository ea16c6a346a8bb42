package formula

import (
	"encoding/binary"
	"slices"
	"unsafe"

	"github.com/backsolve/backsolve/internal/shape"
)

// Use says how many consumers a term has, as far as [Simplify] can tell.
type Use uint8

// The uses, from the most to the fewest.
const (
	unseen Use = iota // Simplify did not make the term.
	Kept              // Its value is needed as it is.
	Shared            // It has several consumers, each of which may compute it again.
	Single            // It has one, but a derivative that is added to the graph later may be another.
	Sole              // It has one, and will have no other.
)

// Absorbable returns the primitive behind x, with its operands and its use, if the primitive is
// a P, x has the shape that it gave, and x's consumer may do its work. Otherwise the use is Kept.
func Absorbable[P Primitive, E Alike](x *E) (p P, operands []*E, use Use) {
	e := Unwrap(x)
	t := e.term
	p, ok := t.Primitive().(P)
	if !ok || t.use < Shared || !slices.Equal(shape.Pad(e.shape, len(t.shape)), shape.Pad(t.shape, e.Rank())) {
		return p, nil, Kept
	}
	return p, WrapAll[E](t.operands), t.use
}

// Purpose is what formulas are simplified for.
type Purpose uint8

const (
	// ForGraph keeps what a later derivative could use. Terms that a graph has stay as they are.
	ForGraph Purpose = iota
	// ForProgram keeps only values, and looks into the terms that a graph has.
	ForProgram
)

// Simplify returns formulas with the values of outputs, in which equal terms are one and
// primitives have absorbed what they can. It takes linear time. It is a pass of its own because
// a formula may be differentiated with respect to any of its terms while it is being written.
func Simplify(outputs []*Expr, purpose Purpose) []*Expr {
	m := merger{purpose: purpose, merged: map[*Term]*Term{}, byKey: map[string]*Term{}, uses: map[*Term]int{}}
	results, isOutput := make([]*Expr, len(outputs)), map[*Term]bool{}
	for i, x := range outputs {
		results[i] = m.merge(x)
		isOutput[results[i].term] = true
	}

	absorbed := map[*Term]*Term{}
	replace := func(xs []*Expr) {
		for i, x := range xs {
			if t := absorbed[x.term]; t != nil {
				xs[i] = &Expr{x.shape, t}
			}
		}
	}
	for _, t := range m.order {
		use := Shared
		switch {
		case isOutput[t]:
			use = Kept
		case m.uses[t] == 1 && purpose == ForProgram:
			use = Sole
		case m.uses[t] == 1:
			use = Single
		}
		replace(t.operands)
		better := t
		if x := t.methods.absorb(t.primitive, t.operands); x != nil {
			better, absorbed[t] = x.term, x.term
		}
		switch {
		case better.use != unseen: // The primitive came to nothing, and its operand gains consumers.
			better.use = min(better.use, use, Shared)
		case better.definition != nil && better.origin == nil && !better.Before(t):
			better.use = use
		}
	}
	replace(results)
	return results
}

// A merger copies formulas, making one term of those that are equal.
type merger struct {
	purpose Purpose
	merged  map[*Term]*Term
	byKey   map[string]*Term
	uses    map[*Term]int // counts the terms that read each copy
	order   []*Term       // lists the copies, operands first
}

func (m *merger) merge(x *Expr) *Expr {
	t := m.merged[x.term]
	if t == nil {
		t = m.copyOf(x.term)
		m.merged[x.term] = t
	}
	return &Expr{x.shape, t}
}

func (m *merger) copyOf(t *Term) *Term {
	switch _, isAlias := t.Primitive().(alias); {
	case t.definition == nil || t.origin != nil && m.purpose == ForGraph:
		return t
	case isAlias || t.Identity && m.purpose == ForProgram:
		return m.merge(t.Operands()[0]).term
	}
	operands := slices.Clone(t.Operands())
	var addresses []byte
	for i, x := range operands {
		if t.Reads(i) || m.purpose == ForGraph {
			operands[i] = m.merge(x)
			addresses = binary.LittleEndian.AppendUint64(addresses, uint64(uintptr(unsafe.Pointer(operands[i].term))))
		}
	}
	c := t.With(operands)
	key := c.Key() + string(addresses)
	if equal := m.byKey[key]; equal != nil {
		return equal
	}
	m.byKey[key], m.order = c, append(m.order, c)
	for i, x := range operands {
		if t.Reads(i) && !slices.ContainsFunc(operands[max(0, i-2):i], func(y *Expr) bool { return Same(x, y) }) {
			m.uses[x.term]++
		}
	}
	return c
}
