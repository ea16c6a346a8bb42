package compose

import (
	"fmt"
	"slices"

	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/loop"
	"github.com/backsolve/backsolve/vjp"
)

// This file draws loops and derivatives.

// scan draws a loop that carries x. Any of its carries, sequences and results may go unused.
func (d *drawer) scan(x *variable) *variable {
	if d.loops == 0 || d.depth == 2 {
		return d.binary(x)
	}
	d.loops--
	steps := min(d.length(), 4-d.depth)
	init, xs := []*variable{x}, []*variable{}
	for range d.IntN(3) {
		init = slices.Insert(init, d.IntN(len(init)+1), choose(d, d.pool...))
	}
	for range 1 + d.IntN(2) {
		xs = append(xs, d.operand(d.typ, join([]int{steps}, d.partner(x.shape, d.elements/2)...)))
	}
	table := d.ranked(choose(d, d.pool...), 1)
	axis := d.IntN(table.rank())
	if table.shape[axis] > 0 && d.oneIn(2) {
		xs = append(xs, d.indices(table.shape[axis], steps, choose(d, 1, 1, 2)))
	}

	inner := &drawer{drawing: d.drawing, formula: &formula{}, pool: slices.Clone(d.pool), depth: d.depth + 1}
	carries := each(init, func(v *variable) *variable { return inner.parameter(v.typ, v.shape, 0) })
	for _, v := range xs {
		if slice := inner.parameter(v.typ, v.shape[1:], v.limit); v.typ == ops.Int {
			inner.take(table, axis, slice)
		}
	}
	inner.outputs = each(carries, inner.next)
	for range d.IntN(3) {
		inner.outputs = append(inner.outputs, inner.recent())
	}

	// The body takes the outer values that it reads as further inputs.
	body, own := inner.formula, inner.variables()
	read := body.outputs
	for _, s := range body.statements {
		read = union(read, s.operands)
	}
	outer := slices.DeleteFunc(union(nil, read), func(v *variable) bool { return slices.Contains(own, v) })
	body.inputs = append(body.inputs, outer...)
	results := d.emit(scanStatement(body, init, xs, outer), each(body.outputs, func(v *variable) ops.Type { return v.typ })...)
	return d.binary(choose(d, results...))
}

// next returns the next value of a carry.
func (d *drawer) next(carry *variable) *variable {
	if d.oneIn(6) { // A carry may be handed on as it is, or take the place of another.
		return d.operand(carry.typ, carry.shape)
	}
	d.moves(1 + d.IntN(3))
	y := d.fit(d.recent(), carry.typ, carry.shape)
	if d.oneIn(2) {
		return d.call2("Add", carry, y, ops.Add, add)
	}
	return d.squash(d.call2("Sub", y, carry, ops.Sub, sub))
}

func scanStatement(body *formula, init, xs, outer []*variable) *statement {
	c, s, steps := len(init), len(init)+len(xs), xs[0].shape[0]
	return &statement{
		text:     fmt.Sprintf("Scan(init: %s; xs: %s)", names(init), names(xs)),
		operands: slices.Concat(init, xs, outer), body: body,
		expr: func(in []*ops.Expr) []*ops.Expr {
			final, ys := loop.Scan(func(carry, x []*ops.Expr) (next, y []*ops.Expr) {
				out := body.expr(slices.Concat(carry, x, in[s:]))
				return out[:c], out[c:]
			}, in[:c], in[c:s])
			return slices.Concat(final, ys)
		},
		plain: func(in []*value) []*value {
			carry, ys := slices.Clone(in[:c]), make([][]*value, len(body.outputs)-c)
			for t := range steps {
				// A derivative in the body must tell a carry from an outer value that equals it.
				carry = each(carry, func(v *value) *value { return reshape(v, v.Shape...) })
				out := body.plain(slices.Concat(carry, each(in[c:s], func(x *value) *value { return index(x, 0, t) }), in[s:]))
				carry = out[:c]
				for i, y := range out[c:] {
					ys[i] = append(ys[i], reshape(y, join([]int{1}, y.Shape...)...))
				}
			}
			for i, v := range body.outputs[c:] {
				carry = append(carry, concat(join([]int{steps}, v.shape...), 0, ys[i]))
			}
			return carry
		},
	}
}

// derivative differentiates something recent in the inputs of the formula or body that d writes.
func (d *drawer) derivative() {
	d.derivatives--
	forward, out := d.oneIn(3), d.pool[len(d.pool)-1]
	if !forward {
		out = d.cost()
	}
	numbers := slices.DeleteFunc(slices.Clone(d.inputs), func(v *variable) bool { return v.typ == ops.Int })
	wrt := []*variable{choose(d, numbers...)} // out need not depend on this one.
	for _, v := range numbers {
		if slices.Contains(out.sources, v) && !d.oneIn(4) {
			wrt = union(wrt, []*variable{v})
		}
	}
	d.Shuffle(len(wrt), func(i, j int) { wrt[i], wrt[j] = wrt[j], wrt[i] })
	if !forward {
		d.binary(choose(d, d.emit(gradStatement(out, wrt), each(wrt, func(v *variable) ops.Type { return v.typ })...)...))
		return
	}
	operands := []*variable{out, wrt[0], d.operand(wrt[0].typ, wrt[0].shape)}
	d.call("JVP", out.typ, operands, func(in []*ops.Expr) *ops.Expr { return vjp.JVP(in[0], in[1], in[2]) }, func(in []*value) *value {
		if !out.typ.IsComplex() {
			return realPart(pushforward(in[0], in[1], in[2]))
		}
		return pushforward(in[0], in[1], in[2])
	})
	d.statements[len(d.statements)-1].node = func(in G.Nodes) (G.Nodes, error) {
		n, err := backsolve.JVP(in[0], in[1], in[2])
		return G.Nodes{n}, err
	}
}

func gradStatement(cost *variable, wrt []*variable) *statement {
	return &statement{
		text: fmt.Sprintf("Grad(%v, %s)", cost, names(wrt)), operands: slices.Concat([]*variable{cost}, wrt),
		expr:  func(in []*ops.Expr) []*ops.Expr { return vjp.Grad(in[0], in[1:]...) },
		plain: func(in []*value) []*value { return pullback(in[0], one(), in[1:]...) },
		node:  func(in G.Nodes) (G.Nodes, error) { return backsolve.Grad(in[0], in[1:]...) },
	}
}
