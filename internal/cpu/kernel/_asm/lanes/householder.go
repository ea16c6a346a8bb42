package main

import (
	. "github.com/mmcloughlin/avo/operand"

	"github.com/backsolve/backsolve/internal/cpu/kernel/_asm/vec"
)

// householder works on y·s, for a power of two s that keeps the sum of squares in range.
func (g gen) householder() {
	y, d, width := g.line("Y"), g.line("D"), g.field("Width")
	signBit, zero := g.SignBit(), g.Zero()
	g.blocks(func() {
		head := g.load(y.head())
		greatest, rest := g.magnitude(head, signBit, g.Max), g.Zero()
		if g.isComplex() {
			g.Move(rest, head[1])
		}
		y.eachAfterHead(width, func(cell Mem) {
			for _, part := range g.load(cell) {
				g.Move(greatest, g.Max(greatest, g.Abs(part, signBit)))
				g.Move(rest, g.Or(rest, part))
			}
		})
		// Where y is a real multiple of e₀ already, H is the identity.
		identity := g.Compare(rest, vec.Equal, zero)

		s, squares := g.normalizer(greatest), g.Zero()
		y.each(width, func(cell Mem) { g.addSquare(squares, g.times(g.load(cell), s)) })
		alpha := g.times(head, s)
		minusBeta := g.Or(g.Sqrt(squares), g.And(alpha[0], signBit))
		beta := g.Select(identity, head[0], g.Div(g.Xor(minusBeta, signBit), s))
		g.store(y.head(), number{beta, zero}[:g.parts])

		// τ = (α − β)/−β, and v = y/(α − β).
		alpha[0] = g.Add(alpha[0], minusBeta)
		g.store(d.head(), g.number(func(i int) vec.Reg { return g.Select(identity, zero, g.Div(alpha[i], minusBeta)) }))
		g.MoveIf(alpha[0], identity, g.Const(1))
		inverse := g.inverse(alpha)
		y.eachAfterHead(width, func(cell Mem) { g.store(cell, g.mul(g.times(g.load(cell), s), inverse)) })
	}, y, d)
}

func (g gen) reflect() {
	g.tiles(4, func(first Op, width int) {
		x, m, d := g.line("X"), g.line("M"), g.line("D")
		skip(m.p, first, g.field("Across"))
		walker := g.walker(width)
		belowHead := func(body func(number, func(int) Mem)) {
			x, m := x.fork(), m.fork()
			x.advance()
			m.advance()
			walker.walk(g.field("Depth"), x, m, body)
		}
		head := line{p: m.p, step: g.field("Across")}
		g.blocks(func() {
			// w = τ·vᴴ·M
			w := make([]number, width)
			head.unrolled(width, func(j int, cell Mem) { w[j] = g.load(cell) })
			signBit := g.SignBit()
			belowHead(func(v number, row func(int) Mem) {
				v[0] = g.Xor(v[0], signBit) // −conj(v)
				g.mulSubRow(w, v, row)
			})
			tau := g.conjugator()(g.load(d.head()))

			// M −= v·w
			head.unrolled(width, func(j int, cell Mem) {
				w[j] = g.mul(w[j], tau)
				old := g.load(cell)
				g.store(cell, g.number(func(i int) vec.Reg { return g.Sub(old[i], w[j][i]) }))
			})
			belowHead(func(v number, row func(int) Mem) {
				for j := range w {
					cell := g.load(row(j))
					g.mulSub(cell, v, w[j])
					g.store(row(j), cell)
				}
			})
		}, x, m, d)
	})
}
