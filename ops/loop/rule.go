package loop

import (
	"slices"

	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/vjp/reverse"
)

// RuleFor is backpropagation through time (Werbos, 1990), as a scan in the other direction.
// For (cₜ₊₁, yₜ) = f(cₜ, xₜ, w), each step takes cₜ from the history and finds
//
//	(dcₜ, dxₜ, dwₜ) = f′(cₜ, xₜ, w)ᴴ·(dcₜ₊₁, dyₜ)
//
// The dcₜ are its carries, the dxₜ its ys, and dw = Σ dwₜ its sums.
func (s *scan) RuleFor(wanted []bool, in, out, g []*ops.Expr) []*ops.Expr {
	if s.looksEvery > 0 {
		ops.Failf("cannot differentiate through loop.While, which keeps no steps; use iterative.Root or iterative.Implicit, or loop.Repeat")
	}
	b := s.backward(wanted, g)
	b.operands = in
	init := formula.OrZeros(slices.Concat(at(g, b.carried), make([]*ops.Expr, len(b.captured))), at(in, slices.Concat(b.carried, b.captured)))
	xs := slices.Concat(out[s.history():], in[s.carries:][:s.sequences], at(g, b.given))
	final, ys := (&scan{steps: s.steps, backwards: !s.backwards, sums: len(b.captured)}).apply(b.step, init, xs)

	cotangents := make([]*ops.Expr, len(in))
	put(cotangents, b.carried, final)
	put(cotangents, b.varying, ys)
	for j, i := range b.captured {
		if b.summed[j] {
			cotangents[i] = final[len(b.carried)+j]
		}
	}
	for j, p := range b.putOff {
		dw := p.SumOverSteps(ys[len(b.varying)+2*j], ys[len(b.varying)+2*j+1]).As(in[p.operand].Shape()...)
		cotangents[p.operand] = formula.Accumulate(ops.Add, cotangents[p.operand], dw)
	}
	return cotangents
}

// A backward writes the body of the scan that differentiates another.
type backward struct {
	*scan
	operands []*ops.Expr
	// These list the carries, the sequences and the captured values that lie between a wanted operand and a cotangent.
	carried, varying, captured []int
	given                      []int // lists the ys that have cotangents

	// Writing the body sets these.
	summed []bool // marks the captured values to whose sums it adds anything
	putOff []putOff
	opened map[*formula.Term]bool // marks the sums that have been searched, since many paths may lead to one
}

func (s *scan) backward(wanted []bool, g []*ops.Expr) *backward {
	b, reached := &backward{scan: s}, make([]bool, len(s.Inputs))
	for r := range g {
		if g[r] == nil {
			continue
		}
		if r < s.carries {
			reached[r] = true
		} else {
			b.given = append(b.given, r)
		}
		for i, flows := range s.Flows(r) {
			reached[i] = reached[i] || flows
		}
	}
	for i := range reached {
		switch {
		case !reached[i]:
		case i < s.carries && (wanted[i] || meet(s.Flows(i), wanted)):
			b.carried = append(b.carried, i)
		case i < s.carries || !wanted[i]:
		case i < s.carries+s.sequences:
			b.varying = append(b.varying, i)
		default:
			b.captured = append(b.captured, i)
		}
	}
	return b
}

// meet reports whether two sets have a member in common.
func meet(a, b []bool) bool {
	for i := range a {
		if a[i] && b[i] {
			return true
		}
	}
	return false
}

// step is the body. Its sequences are the history, the forward scan's sequences, and the cotangents of the given ys.
func (b *backward) step(carry, sequences []*ops.Expr) (next, y []*ops.Expr) {
	c, x, kept := b.carries, b.carries+b.sequences, b.carries-b.sums
	in := slices.Concat(sequences[:kept], b.operands[kept:c], sequences[kept:kept+b.sequences], b.operands[x:])
	for i := kept; i < c; i++ { // No derivative depends on the value of a sum.
		in[i] = formula.Zeros(in[i])
	}
	put(in, b.captured, formula.Aliases(at(in, b.captured)))

	g := make([]*ops.Expr, len(b.Results))
	put(g, b.carried, carry)
	put(g, b.given, sequences[kept+b.sequences:])
	wrt := at(in, slices.Concat(b.carried, b.varying, b.captured))
	d := reverse.Pullback(b.Apply(in), g, wrt)

	perStep := len(b.carried) + len(b.varying)
	formula.OrZeros(d[:perStep], wrt)
	next, y = slices.Clone(d[:len(b.carried)]), slices.Clone(d[len(b.carried):perStep])
	for j, dw := range d[perStep:] {
		b.opened = map[*formula.Term]bool{}
		dw = b.lessScattered(dw, b.captured[j], &y)
		b.summed = append(b.summed, dw != nil)
		next = append(next, formula.Accumulate(ops.Add, carry[len(b.carried)+j], dw))
	}
	return next, y
}

// A scatterer is the primitive of the gradient of ops.Take. Its operands are the slices and their indices.
type scatterer interface {
	SumOverSteps(xs, indices *ops.Expr) *ops.Expr
}

// A putOff is a term of a captured value's cotangent that is scattered once, after the loop. Scattering
// at each step would take time in the size of the whole value, and so be quadratic for a table with a row to each step.
type putOff struct {
	scatterer
	operand int
}

// lessScattered returns the cotangent dw of an operand without the terms that can be put off, whose slices and indices it appends to y.
func (b *backward) lessScattered(dw *ops.Expr, operand int, y *[]*ops.Expr) *ops.Expr {
	if dw == nil {
		return nil
	}
	t, before := formula.TermOf(dw), len(*y)
	in := formula.WrapAll[ops.Expr](t.Operands())
	switch p := t.Primitive().(type) {
	case scatterer:
		if in[0].Size() < dw.Size() {
			b.putOff, *y = append(b.putOff, putOff{p, operand}), append(*y, in...)
			return nil
		}
	case interface{ Adds() bool }:
		if p.Adds() && !b.opened[t] && t.Origin() == nil && in[0].Size() == dw.Size() && in[1].Size() == dw.Size() {
			b.opened[t] = true
			rest := formula.Accumulate(ops.Add, b.lessScattered(in[0].As(dw.Shape()...), operand, y), b.lessScattered(in[1].As(dw.Shape()...), operand, y))
			if len(*y) > before {
				return rest
			}
		}
	}
	return dw
}

func at(xs []*ops.Expr, positions []int) (picked []*ops.Expr) {
	for _, i := range positions {
		picked = append(picked, xs[i])
	}
	return picked
}

func put(xs []*ops.Expr, positions []int, values []*ops.Expr) {
	for j, i := range positions {
		xs[i] = values[j]
	}
}
