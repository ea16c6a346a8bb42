package ops

import (
	"reflect"
	"slices"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/shape"
)

// Absorb has a product read its factors in place, where they are transposed, conjugated or broadcast.
func (p product) Absorb(in []*Expr) *Expr {
	if len(in) > 2 {
		return nil
	}
	a, moreA := unwrapped(in[0], in[1])
	b, moreB := unwrapped(in[1], a)
	if formula.Same(a, in[0]) && formula.Same(b, in[1]) {
		return nil
	}
	p.A, p.B = p.A^moreA, p.B^moreB
	return p.of(a, b)
}

// unwrapped returns a y and an op such that op(y) can stand for x in a product with other.
func unwrapped(x, other *Expr) (y *Expr, op backend.Op) {
	if axes, operands, use := formula.Absorbable[permutation](x); use != formula.Kept && slices.Equal(axes, swapLast(x.Rank())) {
		y, op = unwrapped(operands[0], other)
		return y, op ^ backend.Transpose
	}
	// The transpose of a vector is a reshape, so a conjugate is looked for in its own shape.
	whole := formula.Wrap[Expr](formula.TermOf(x).Expr())
	if m, operands, use := formula.Absorbable[mapping](whole); use != formula.Kept && m.is(backend.Conj) && !m.reduces() && operands[0].Size() == x.Size() {
		y, op = unwrapped(operands[0].As(x.Shape()...), other)
		return y, op ^ backend.Conjugate
	}
	if m, operands, use := formula.Absorbable[mapping](x); use != formula.Kept && m.is(backend.Load) && !m.reduces() {
		if y = operands[0]; y.Rank() >= 2 && y.Dim(-2) == x.Dim(-2) && y.Dim(-1) == x.Dim(-1) && slices.Equal(formula.Batch(y, other), formula.Batch(x, other)) {
			return y, backend.Plain
		}
	}
	return x, backend.Plain
}

// productIn returns the product behind x, if nothing else in the formula reads it.
func productIn(x *Expr) (p product, factors []*Expr, ok bool) {
	p, factors, use := formula.Absorbable[product](x)
	return p, factors, use >= formula.Single && x.Rank() >= 2
}

// intoProduct returns one product for m on its operands, if m negates a product, sums it for [SumTo] over batch axes, or adds two.
func (m mapping) intoProduct(in []*Expr) *Expr {
	if len(in) == 0 || slices.ContainsFunc(in, func(x *Expr) bool { return x.Size() != shape.Size(m.Over) }) {
		return nil
	}
	p, factors, ok := productIn(in[0])
	switch {
	case !ok:
		return nil
	case m.is(backend.Neg) && !m.reduces():
		p.Scale = -p.Scale
	case m.is(backend.Load) && m.ofCotangents:
		to := shape.Pad(m.Shape, 2)
		if !slices.Equal(to[len(to)-2:], p.Shape[len(p.Shape)-2:]) {
			return nil
		}
		p.Shape = to
	case m.Adds():
		q, more, ok := productIn(in[1])
		if !ok || len(factors)+len(more) != 4 || !reflect.DeepEqual(p, q) ||
			!slices.EqualFunc(factors, more, func(x, y *Expr) bool { return slices.Equal(x.Shape(), y.Shape()) }) {
			return nil
		}
		factors = slices.Concat(factors, more)
	default:
		return nil
	}
	return p.of(factors...)
}

// Absorb computes only a triangle of a square product, in half the time.
func (b band) Absorb(in []*Expr) *Expr {
	p, factors, ok := productIn(in[0])
	n := in[0].Dim(-1)
	if !ok || p.Mask != backend.Full || in[0].Dim(-2) != n {
		return nil
	}
	for _, p.Mask = range []backend.Triangle{backend.Lower, backend.Upper, backend.Lower | backend.Strict, backend.Upper | backend.Strict} {
		if lo, hi := p.Mask.Band(n); b == (band{lo, hi}) {
			return p.of(factors...)
		}
	}
	return nil
}
