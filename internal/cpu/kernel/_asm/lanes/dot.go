package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"

	"github.com/backsolve/backsolve/internal/cpu/kernel/_asm/vec"
)

func (g gen) dot() {
	g.ahead = vec.Copy(g.field("Ahead"))
	defer MOVQ(g.ahead, g.field("Ahead"))
	g.tiles(8/g.parts, func(first Op, width int) {
		y, x, m, d := g.line("Y"), g.line("X"), g.line("M"), g.line("D")
		skip(y.p, first, y.step)
		skip(m.p, first, g.field("Across"))
		down, conjugate := g.walker(width), g.conjugator()
		overTile := func(body func(j int, cell Mem)) {
			to := y.fork()
			body(0, to.head())
			for j := 1; j < width; j++ {
				body(j, to.advance())
			}
		}
		g.blocks(func() {
			sums := make([]number, width)
			overTile(func(j int, cell Mem) { sums[j] = g.load(cell) })
			down(x.fork(), m.fork(), func(xp number, mp func(int) Mem) {
				xp = conjugate(xp)
				for j := range sums {
					g.mulSubCell(sums[j], xp, mp(j))
				}
			})
			g.prefetch()
			TESTQ(d.p, d.p)
			vec.Unless(JEQ, func() {
				divide := g.divider(g.load(d.head()))
				for _, sum := range sums {
					for i, part := range divide(sum) {
						g.Move(sum[i], part)
					}
				}
			})
			overTile(func(j int, cell Mem) { g.store(cell, sums[j]) })
		}, y, x, m, d)
	})
}

// prefetch asks for two cells' worth of the next group. Spread through the arithmetic,
// these requests hide the time that memory takes.
func (g gen) prefetch() {
	const cacheLine = 64
	size := 2 * g.parts * g.Bytes
	for at := 0; at < size; at += cacheLine {
		PREFETCHT1(vec.At(g.ahead).Offset(at))
	}
	ADDQ(U32(size), g.ahead)
}

// walker loads the strides for a loop over Depth, and returns that loop. It moves x and m,
// and gives body each cell of x with the row of the given width that m has reached.
func (g gen) walker(width int) func(x, m line, body func(xp number, mp func(j int) Mem)) {
	xStep, mStep := vec.Copy(g.field("X").Offset(8)), vec.Copy(g.field("M").Offset(8))
	var across, across3 vec.Int
	if width > 1 {
		across = vec.Copy(g.field("Across"))
	}
	if width > 2 {
		across3 = vec.Triple(across)
	}
	return func(x, m line, body func(number, func(int) Mem)) {
		vec.RepeatAny(g.field("Depth"), func() {
			body(g.load(x.head()), vec.Strided(m.p, across, across3, width))
			g.prefetch()
			ADDQ(xStep, x.p)
			ADDQ(mStep, m.p)
		})
	}
}
