package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"

	"github.com/backsolve/backsolve/internal/cpu/kernel/_asm/vec"
)

func (g gen) dot() {
	g.tiles(8/g.parts, func(first Op, width int) {
		y, x, m, d := g.line("Y"), g.line("X"), g.line("M"), g.line("D")
		skip(y.p, first, y.step)
		skip(m.p, first, g.field("Across"))
		walker, conjugate := g.walker(width), g.conjugator()
		g.blocks(func() {
			sums := make([]number, width)
			y.unrolled(width, func(j int, cell Mem) { sums[j] = g.load(cell) })
			walker.walk(g.field("Depth"), x.fork(), m.fork(), func(xp number, mp func(int) Mem) { g.mulSubRow(sums, conjugate(xp), mp) })
			TESTQ(d.p, d.p)
			vec.Unless(JEQ, func() {
				divide := g.divider(g.load(d.head()))
				for _, sum := range sums {
					g.assign(sum, divide(sum))
				}
			})
			y.unrolled(width, func(j int, cell Mem) { g.store(cell, sums[j]) })
		}, y, x, m, d)
	})
}

// substitute takes from each tile of y what the earlier ones account for, and solves the
// triangle that remains in registers.
func (g gen) substitute() {
	g.tiles(4, func(first Op, width int) {
		y, x, m := g.line("Y"), g.line("X"), g.line("M")
		skip(y.p, first, y.step)
		skip(m.p, first, g.field("Across"))
		walker := g.walker(width)
		g.blocks(func() {
			sums, m := make([]number, width), m.fork()
			y.unrolled(width, func(j int, cell Mem) { sums[j] = g.load(cell) })
			walker.walk(first, x.fork(), m, func(xp number, mp func(int) Mem) { g.mulSubRow(sums, xp, mp) })
			y.unrolled(width, func(p int, cell Mem) {
				mp := walker.row(m)
				CMPQ(g.field("D"), U8(0))
				vec.Unless(JEQ, func() { g.assign(sums[p], g.divider(g.load(mp(p)))(sums[p])) })
				g.store(cell, sums[p])
				g.mulSubRow(sums[p+1:], sums[p], func(j int) Mem { return mp(p + 1 + j) })
				ADDQ(walker.mStep, m.p)
			})
		}, y, x, m)
	})
}

// mulSubRow does sums −= x·row.
func (g gen) mulSubRow(sums []number, x number, row func(j int) Mem) {
	for j, sum := range sums {
		if g.isComplex() {
			g.mulSub(sum, x, g.load(row(j)))
		} else {
			g.MulSub(sum[0], x[0], row(j))
		}
	}
}

// A walker holds the strides for going along X and down some columns of M together.
type walker struct {
	gen
	width                         int
	xStep, mStep, across, across3 vec.Int
}

func (g gen) walker(width int) walker {
	w := walker{gen: g, width: width, xStep: vec.Copy(g.field("X").Offset(8)), mStep: vec.Copy(g.field("M").Offset(8))}
	if width > 1 {
		w.across = vec.Copy(g.field("Across"))
	}
	if width > 2 {
		w.across3 = vec.Triple(w.across)
	}
	return w
}

// row returns the cells of the row that m has reached.
func (w walker) row(m line) func(j int) Mem { return vec.Strided(m.p, w.across, w.across3, w.width) }

// walk moves x and m on by depth steps. It calls body before each.
func (w walker) walk(depth Op, x, m line, body func(xp number, mp func(j int) Mem)) {
	vec.RepeatAny(depth, func() {
		body(w.load(x.head()), w.row(m))
		ADDQ(w.xStep, x.p)
		ADDQ(w.mStep, m.p)
	})
}
