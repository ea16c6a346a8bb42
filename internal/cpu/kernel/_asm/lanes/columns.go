package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"

	"github.com/backsolve/backsolve/internal/cpu/kernel/_asm/vec"
)

// A column runs body on each of its cells.
type column func(body func(cell Mem))

// columns calls body on each column of a block of m, with the matching cell of d.
func (g gen) columns(m, d line, body func(c column, d Mem)) {
	m, d = m.fork(), d.fork()
	vec.Repeat(g.field("Width"), func() {
		body(func(body func(Mem)) { m.each(g.field("Depth"), body) }, d.head())
		ADDQ(g.field("Across"), m.p)
		d.advance()
	})
}

func (g gen) normalize() {
	m, d := g.line("M"), g.line("D")
	signBit, zero := g.SignBit(), g.Zero()
	g.blocks(func() {
		greatest, poison := g.Zero(), g.Zero()
		g.columns(m, d, func(each column, _ Mem) {
			each(func(cell Mem) {
				for _, part := range g.load(cell) {
					g.Move(greatest, g.Max(greatest, g.Abs(part, signBit)))
					g.Move(poison, g.Or(poison, g.Mul(part, zero)))
				}
			})
		})
		s := g.Add(g.normalizer(greatest), poison)
		g.store(d.head(), number{s, zero}[:g.parts])
		g.columns(m, d, func(each column, _ Mem) {
			each(func(cell Mem) { g.store(cell, g.times(g.load(cell), s)) })
		})
	}, m, d)
}

func (g gen) scaleColumns() {
	m, d, conjugate := g.line("M"), g.line("D"), g.conjugator()
	g.blocks(func() {
		g.columns(m, d, func(each column, d Mem) {
			factor := conjugate(g.load(d))
			each(func(cell Mem) { g.store(cell, g.mul(g.load(cell), factor)) })
		})
	}, m, d)
}

func (g gen) phase() {
	m, d := g.line("M"), g.line("D")
	signBit, one := g.SignBit(), g.Const(1)
	size, half := func(x number) vec.Reg { return g.Abs(x[0], signBit) }, g.Const(0.5)
	if g.isComplex() {
		size, half = g.square, g.Const(0.25)
	}
	g.blocks(func() {
		g.columns(m, d, func(each column, d Mem) {
			greatest := g.Zero()
			each(func(cell Mem) { g.Move(greatest, g.Max(greatest, size(g.load(cell)))) })
			// search calls body on each element, with the lanes in which it is the lead.
			search := func(body func(cell Mem, x number, isLead vec.Mask)) {
				bar, never := g.Mul(greatest, half), g.Const(math.NaN())
				each(func(cell Mem) {
					x := g.load(cell)
					isLead := g.Compare(bar, vec.LessOrEqual, size(x))
					g.MoveIf(bar, isLead, never)
					body(cell, x, isLead)
				})
			}
			lead := g.number(func(int) vec.Reg { return g.Zero() })
			search(func(_ Mem, x number, isLead vec.Mask) {
				for i := range x {
					g.MoveIf(lead[i], isLead, x[i])
				}
			})
			if !g.isComplex() {
				sign := g.And(lead[0], signBit)
				g.Store(d, g.Or(sign, one))
				each(func(cell Mem) { g.Store(cell, g.Xor(sign, cell)) })
				return
			}
			turn := g.times(number{lead[0], g.Xor(lead[1], signBit)}, g.Div(one, g.Sqrt(g.square(lead))))
			g.store(d, turn)
			search(func(cell Mem, x number, isLead vec.Mask) {
				x = g.mul(x, turn)
				g.MoveIf(x[1], isLead, g.Zero())
				g.store(cell, x)
			})
		})
	}, m, d)
}

func (g gen) order() {
	y, x, d := g.line("Y"), g.line("X"), g.line("D")
	zero, one := g.Zero(), g.Const(1)
	g.blocks(func() {
		wrong := g.Compare(g.Load(x.head()), vec.Less, y.head())
		g.exchangeIf(wrong, y.head(), x.head())
		g.Store(d.head(), g.Select(wrong, one, zero))
	}, y, x, d)
}

func (g gen) exchange() {
	y, x, d := g.line("Y"), g.line("X"), g.line("D")
	zero := g.Zero()
	g.blocks(func() {
		chosen, x := g.Compare(zero, vec.Less, d.head()), x.fork()
		y.each(g.field("Width"), func(cell Mem) {
			g.exchangeIf(chosen, cell, x.head())
			x.advance()
		})
	}, y, x, d)
}

func (g gen) exchangeIf(chosen vec.Mask, first, second Mem) {
	x, y := g.load(first), g.load(second)
	g.store(first, g.number(func(i int) vec.Reg { return g.Select(chosen, y[i], x[i]) }))
	g.store(second, g.number(func(i int) vec.Reg { return g.Select(chosen, x[i], y[i]) }))
}

func (g gen) fill() {
	y, value := g.line("Y"), g.scale(g.field("Re"))
	g.blocks(func() { y.each(g.field("Width"), func(cell Mem) { g.Store(cell, value) }) }, y)
}

// square returns |x|².
func (g gen) square(x number) vec.Reg {
	sum := g.Mul(x[0], x[0])
	g.addSquare(sum, x[1:])
	return sum
}
