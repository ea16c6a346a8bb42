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

func (g gen) peaks() {
	y, m := g.line("Y"), g.line("M")
	signBit, zero := g.SignBit(), g.Zero()
	g.blocks(func() {
		y.each(g.field("Width"), func(tally Mem) {
			g.Store(tally, zero)
			g.store(g.probe(tally), number{zero, zero}[:g.parts])
		})
		g.columns(m, y, func(each column, tally Mem) {
			peak, row := g.Zero(), y.fork()
			each(func(cell Mem) {
				size := g.magnitude(g.load(cell), signBit, g.Max)
				g.Move(peak, g.Max(peak, size))
				g.lift(row.head(), size)
				row.advance()
			})
			g.Store(g.columnPeak(tally), peak)
		})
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
		later, element := y.fork(), vec.Copy(m.p)
		vec.RepeatAny(beside, func() {
			ADDQ(g.field("Across"), element)
			tally, u := later.advance(), g.load(vec.At(element))
			sum := g.load(g.probe(tally))
			g.mulSub(sum, t, u)
			g.store(g.probe(tally), sum)
			size := g.magnitude(u, signBit, g.Max)
			g.Move(top, g.Max(top, size))
			exceed(size, g.columnPeak(tally))
		})
		exceed(g.Mul(top, g.Const(1.0/rowSlack)), g.pivotRowPeak(y, d, beside))

		y.advance()
		m.advance()
		d.advance()
		TESTQ(after, after)
		JNE(next)
		g.MoveIf(sound, g.Compare(g.Zero(), vec.Less, excess), g.Zero())
		g.store(x.head(), number{sound, g.Zero()}[:g.parts])
	}, y, m, x, d)
}

// pivotRowPeak makes a step's exchange among the peaks of the rows, and returns the one that comes first.
func (g gen) pivotRowPeak(y, d line, candidates vec.Int) vec.Reg {
	first, peak, below := g.Load(y.head()), g.Load(y.head()), g.loadBytes(d.head())
	y, count, one := y.fork(), g.Zero(), g.Bits(1)
	vec.RepeatAny(candidates, func() {
		g.Move(count, g.AddInt(count, one))
		chosen, other := g.EqualInt(below, count), g.Load(y.advance())
		g.MoveIf(peak, chosen, other)
		g.Store(y.head(), g.Select(chosen, first, other))
	})
	return peak
}
