package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"

	"github.com/backsolve/backsolve/internal/cpu/kernel/_asm/vec"
)

const rowSlack = 4 // backend.RowSlack

// A tally is the peak of a row, that of a column, and a cell of the probe. These find the last two.
func (g gen) columnPeak(tally Mem) Mem { return tally.Offset(g.Bytes) }
func (g gen) probe(tally Mem) Mem      { return tally.Offset(2 * g.Bytes) }

// lift raises a peak in memory to size.
func (g gen) lift(peak Mem, size vec.Reg) { g.Store(peak, g.Max(size, peak)) }

// peaks takes several columns at a time, so that a row's peak goes through memory once for them all.
func (g gen) peaks() {
	y, m := g.line("Y"), g.line("M")
	signBit, zero, across := g.SignBit(), g.Zero(), newStride(g.field("Across"))
	g.blocks(func() {
		y.each(g.field("Width"), func(tally Mem) {
			g.Store(tally, zero)
			g.store(g.probe(tally), number{zero, zero}[:g.parts])
		})
		m, column, left := m.fork(), y.fork(), vec.Copy(g.field("Width"))
		for _, width := range []int{4, 2, 1} {
			vec.Chunks(left, width, func() {
				peaks := make([]vec.Reg, width)
				for j := range peaks {
					peaks[j] = g.Zero()
				}
				row := m.fork()
				y.each(g.field("Depth"), func(tally Mem) {
					cell, sizes := across.from(row.p, width), make([]vec.Reg, width)
					for j, peak := range peaks {
						sizes[j] = g.magnitude(g.load(cell(j)), signBit, g.Max)
						g.Move(peak, g.Max(peak, sizes[j]))
					}
					for len(sizes) > 1 {
						sizes = append(sizes[2:], g.Max(sizes[0], sizes[1]))
					}
					g.lift(tally, sizes[0])
					row.advance()
				})
				for _, peak := range peaks {
					g.Store(g.columnPeak(column.head()), peak)
					column.advance()
				}
				LEAQ(m.head().Idx(across.once, uint8(width)), m.p)
			})
		}
	}, y, m)
}

func (g gen) raise() {
	y, x, d := g.line("Y"), g.line("X"), g.line("D")
	signBit := g.SignBit()
	g.blocks(func() {
		row, column := y.fork(), d.fork()
		x.each(g.field("Width"), func(cell Mem) {
			size := g.magnitude(g.load(cell), signBit, g.Max)
			g.lift(row.head(), size)
			g.lift(g.columnPeak(column.head()), size)
			row.advance()
			column.advance()
		})
	}, y, x, d)
}

func (g gen) screen() {
	y, m, x, d := g.line("Y"), g.line("M"), g.line("X"), g.line("D")
	signBit, growth, limit := g.SignBit(), g.scale(g.field("Re")), g.scale(g.field("Im"))
	one := g.Bits(1)
	g.blocks(func() {
		sound, excess, after := g.Const(1), g.Zero(), vec.Copy(g.field("Width"))
		exceed := func(size vec.Reg, peak Op) {
			over := g.Load(size)
			g.MulSub(over, growth, peak)
			g.Move(excess, g.Max(excess, over))
		}
		y, m, d := y.fork(), m.fork(), d.fork()
		next := vec.NewLabel("row")
		Label(string(next))
		DECQ(after)
		beside := vec.Copy(g.field("Depth"))
		CMPQ(beside, after)
		CMOVQHI(after, beside)

		pivot, t, peak := g.load(m.head()), g.load(g.probe(y.head())), g.Load(g.columnPeak(y.head()))
		top := g.magnitude(pivot, signBit, g.Max)
		exceed(top, peak)
		t[0] = g.Add(t[0], g.Or(peak, g.And(t[0], signBit)))
		t = g.divider(pivot)(t)
		g.MoveIf(sound, g.Compare(g.magnitude(t, signBit, g.Add), vec.NotLess, limit), g.Zero())
		// One pass takes in the row of U, and makes the step's exchange among the peaks of A's rows.
		later, element, below := y.fork(), vec.Copy(m.p), g.loadBytes(d.head())
		own := g.Load(y.head())
		vec.RepeatAny(beside, func() {
			ADDQ(g.field("Across"), element)
			tally, u := later.advance(), g.load(vec.At(element))
			sum := g.load(g.probe(tally))
			g.mulSub(sum, t, u)
			g.store(g.probe(tally), sum)
			size := g.magnitude(u, signBit, g.Max)
			g.Move(top, g.Max(top, size))
			exceed(size, g.columnPeak(tally))

			chosen, other := g.EqualInt(below, one), g.Load(tally)
			g.Store(tally, g.Select(chosen, own, other))
			g.MoveIf(own, chosen, other)
			g.Move(below, g.SubInt(below, one))
		})
		exceed(g.Mul(top, g.Const(1.0/rowSlack)), own)

		y.advance()
		m.advance()
		d.advance()
		TESTQ(after, after)
		JNE(next)
		g.MoveIf(sound, g.Compare(g.Zero(), vec.Less, excess), g.Zero())
		g.store(x.head(), number{sound, g.Zero()}[:g.parts])
	}, y, m, x, d)
}
