package formula

import (
	"encoding/binary"
	"slices"

	"github.com/backsolve/backsolve/internal/shape"
)

// standing says what [Simplify] lets a consumer do with a term.
type standing uint8

const (
	unknown standing = iota // Simplify did not make it.
	kept                    // Its value is needed as it is.
	shared                  // A consumer may compute it again for itself.
	sole                    // Nothing but its one consumer will ever need it.
)

// Absorbable returns the parameters and operands of the primitive behind x, if x has the shape
// that the primitive gave it and its consumer may do that work itself. With alone, nothing else
// needs x, so the work is not done twice.
func Absorbable[Params any](x *Expr) (params Params, operands []*Expr, alone, ok bool) {
	t := x.term
	if t.standing < shared || !slices.Equal(shape.Pad(x.shape, len(t.shape)), shape.Pad(t.shape, x.Rank())) {
		return params, nil, false, false
	}
	params, ok = t.primitive.Params.(Params)
	return params, t.operands, t.standing == sole, ok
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
		s := shared
		if isOutput[t] {
			s = kept
		} else if purpose == ForProgram && m.uses[t] == 1 {
			s = sole
		}
		replace(t.operands)
		better := t
		if t.primitive.Absorb != nil {
			if x := t.primitive.Absorb(t.operands); x != nil {
				better, absorbed[t] = x.term, x.term
			}
		}
		switch {
		case better.standing != unknown: // The primitive came to nothing, and its operand gains consumers.
			better.standing = min(better.standing, s, shared)
		case better.primitive != nil && !better.Before(t):
			better.standing = s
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
	k := t.primitive
	switch {
	case k == nil || t.origin != nil && m.purpose == ForGraph:
		return t
	case k == alias || k.Identity && m.purpose == ForProgram:
		return m.merge(t.Operands()[0]).term
	}
	operands := slices.Clone(t.Operands())
	var identities []byte
	for i, x := range operands {
		if k.Reads(i) || m.purpose == ForGraph {
			operands[i] = m.merge(x)
			identities = binary.LittleEndian.AppendUint64(identities, operands[i].term.serial)
		}
	}
	c := t.With(operands)
	key := c.Key() + string(identities)
	if equal := m.byKey[key]; equal != nil {
		return equal
	}
	m.byKey[key], m.order = c, append(m.order, c)
	for i, x := range operands {
		if k.Reads(i) && !slices.ContainsFunc(operands[max(0, i-2):i], func(y *Expr) bool { return Same(x, y) }) {
			m.uses[x.term]++
		}
	}
	return c
}
