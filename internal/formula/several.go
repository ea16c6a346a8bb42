package formula

import (
	"slices"

	"github.com/backsolve/backsolve/internal/backend"
)

// NewAll is [New] for several results, none of them opaque.
//
// A node of a graph has one value, so the primitive's own term is opaque, and each result is a term that picks from it.
func NewAll[E Alike](p Primitive, results []Spec, operands ...*E) []*E {
	d := define(p, operands)
	d.Opaque, d.results = true, results
	for _, s := range results {
		CheckShape(s.Shape)
	}
	return WrapAll[E](slices.Clone(newTerm(d, wholeSpec, slices.Clone(UnwrapAll(operands))).Results()))
}

var wholeSpec = Spec{backend.Float32, []int{1}}

// Several returns the types and shapes of t's results if [NewAll] made it, and otherwise nil.
func (t *Term) Several() []Spec {
	if t.definition == nil {
		return nil
	}
	return t.results
}

// Results returns the results of t's primitive.
func (t *Term) Results() []*Expr {
	if t.Several() == nil {
		return []*Expr{t.Expr()}
	}
	if t.picks == nil {
		operands := append([]*Expr{t.Expr()}, t.Operands()...)
		for i, s := range t.results {
			t.picks = append(t.picks, newTerm(define(pick{i, t.definition, len(t.operands)}, operands), s, operands).Expr())
		}
	}
	return t.picks
}

// Picks reports whether t is result i of its first operand.
func (t *Term) Picks() (i int, ok bool) {
	p, ok := t.Primitive().(pick)
	return p.result, ok
}

// pick is one of several results. Gorgonia differentiates one node at a time, so it also has the
// primitive's operands, unread, and a rule for its cotangent alone. Our reverse pass applies the rule once, to all.
type pick struct {
	result   int
	of       *definition `key:"-"`
	operands int
}

func (p pick) Traits() Traits {
	var flows []bool
	if r, ok := p.of.primitive.(Router); ok {
		flows = r.Flows(p.result)
	}
	roles := []Role{Saved}
	for i := range p.operands {
		if roles = append(roles, p.of.Role(i)|Unread); flows != nil && !flows[i] {
			roles[1+i] |= Saved
		}
	}
	return Traits{Name: p.of.Name, Roles: roles, NoGradient: p.of.NoGradient || p.of.results[p.result].Type == backend.Int}
}

func (p pick) Prepare(env *backend.Env, out, in []*backend.Array) backend.Kernel {
	return env.Compute(out[0], func(b backend.Backend) (backend.Array, error) {
		return backend.Duplicate(b, in[0].Handle.(Packed).Results[p.result])
	})
}

func (p pick) RuleFor(wanted []bool, in, _, g []*Expr) []*Expr {
	cotangents := make([]*Expr, len(p.of.results))
	cotangents[p.result] = g[0]
	return append([]*Expr{nil}, newTerm(p.of, wholeSpec, in[1:]).Pull(wanted[1:], cotangents...)...)
}

// Packed holds several results as one value, for a VM that runs each pick as a step. A program gives each its own slot.
type Packed struct {
	Results []backend.Array
	Backend backend.Backend
}

// Bytes is the amount of memory held.
func (p Packed) Bytes() (n int) {
	for _, a := range p.Results {
		n += a.Size() * a.Type.Size()
	}
	return n
}

// Discard frees the results.
func (p Packed) Discard() {
	for _, a := range p.Results {
		backend.Free(p.Backend, a)
	}
}
