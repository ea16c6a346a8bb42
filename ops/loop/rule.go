package loop

import (
	"slices"

	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/prim"
	"github.com/backsolve/backsolve/internal/reverse"
	"github.com/backsolve/backsolve/ops"
)

// rule is backpropagation through time (Werbos, 1990), as a scan in the other direction.
// For (cₜ₊₁, yₜ) = f(cₜ, xₜ, w), each step takes cₜ from the history and finds
//
//	(dcₜ, dxₜ, dwₜ) = f′(cₜ, xₜ, w)ᴴ·(dcₜ₊₁, dyₜ)
//
// The dcₜ are its carries, the dxₜ its ys, and dw = Σ dwₜ its sums.
func (s *scan) rule(in, out, g []*ops.Expr) []*ops.Expr {
	c, x := s.carries, s.carries+s.sequences
	var varying, captured []int // These list the sequences and the captured values that have cotangents.
	for i := c; i < len(in); i++ {
		switch {
		case formula.RoleOf(in[i]) != formula.Ordinary:
		case i < x:
			varying = append(varying, i)
		default:
			captured = append(captured, i)
		}
	}
	var given []int // This lists the ys that have cotangents.
	for i := c; i < len(g); i++ {
		if g[i] != nil {
			given = append(given, i)
		}
	}

	history := out[s.history():]
	step := func(carry, sequences []*ops.Expr) (next, y []*ops.Expr) {
		return s.stepBack(in, carry, sequences, varying, captured, given)
	}
	init := reverse.OrZeros(append(slices.Clone(g[:c]), make([]*ops.Expr, len(captured))...), append(in[:c:c], at(in, captured)...))
	back := scan{steps: s.steps, backwards: !s.backwards, sums: len(captured)}
	final, dxs := back.apply(step, init, slices.Concat(history, in[c:x], at(g, given)))

	cotangents := make([]*ops.Expr, len(in))
	copy(cotangents, final[:c])
	put(cotangents, varying, dxs)
	put(cotangents, captured, final[c:])
	return cotangents
}

// stepBack is the body of the scan that rule makes. Its sequences are the history, the
// forward scan's sequences, and the cotangents of the given ys.
func (s *scan) stepBack(operands, carry, sequences []*ops.Expr, varying, captured, given []int) (next, y []*ops.Expr) {
	c, x, kept := s.carries, s.carries+s.sequences, s.carries-s.sums
	in := slices.Concat(sequences[:kept], operands[kept:c], sequences[kept:kept+s.sequences], operands[x:])
	for i := kept; i < c; i++ { // No derivative depends on the value of a sum.
		in[i] = formula.Zeros(in[i])
	}
	put(in, captured, formula.Aliases(at(in, captured)))

	g := make([]*ops.Expr, len(s.Results))
	copy(g, carry[:c])
	put(g, given, sequences[kept+s.sequences:])
	wrt := slices.Concat(in[:c], at(in, varying), at(in, captured))
	d := reverse.Pullback(s.Apply(in), g, wrt)

	reverse.OrZeros(d[:c+len(varying)], wrt)
	next = slices.Clone(d[:c])
	for i, dw := range d[c+len(varying):] {
		next = append(next, prim.Accumulate(carry[c+i], dw))
	}
	return next, d[c : c+len(varying)]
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
