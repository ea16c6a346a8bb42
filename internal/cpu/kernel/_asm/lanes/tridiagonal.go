package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"

	"github.com/backsolve/backsolve/internal/cpu/kernel/_asm/vec"
)

// The cells in a row of a tridiagonal matrix's factors: the multiplier to the left of the diagonal, and U's three.
const (
	cellL = iota
	cellU0
	cellU1
	cellU2
	cellsInRow
)

func (g gen) factorCell(row line, cell int) Mem { return row.head().Offset(cell * g.Bytes) }

// A tridiagonal writes the elimination of a real tridiagonal matrix. If lone, a cell is one number, and a pivot an int32.
// No branch predictor can learn the exchanges, so one long system too gains by choosing its pivots with a mask.
type tridiagonal struct{ lone bool }

func (t tridiagonal) factor(g gen) {
	rows, subs, diagonals, pivots := g.line("Y"), g.line("X"), g.line("M"), g.line("D")
	toSuper, signBit, zero := vec.Copy(g.field("Across")), g.SignBit(), g.Zero()
	growth, limit := g.spill(g.Mul(g.scale(g.field("Re")), g.Const(rowSlack))), g.spill(g.scale(g.field("Im")))
	load, storePivot, cellBytes := g.Load, g.storeBytes, g.Bytes
	store := func(row line, cell int, x vec.Reg) { g.Store(g.factorCell(row, cell), x) }
	if t.lone {
		load, storePivot, cellBytes = g.Broadcast, func(to Mem, x vec.Reg) { VMOVSS(x.AsX(), to) }, g.Size
		store = func(row line, cell int, x vec.Reg) {
			vec.BySize(g.Vec, VMOVSS, VMOVSD)(x.AsX(), row.head().Offset(cell*g.Size))
		}
	}
	size := func(cell Mem) vec.Reg { return g.Abs(load(cell), signBit) }
	g.blocks(func() {
		row, sub, diagonal, pivot := rows.fork(), subs.fork(), diagonals.fork(), pivots.fork()
		d, e := load(diagonal.head()), load(sub.head().Idx(toSuper, 1)) // what is left of this row
		// The screen runs alongside. A column grows by 2 at most, and of the rows only the one in d and e changes.
		column := g.Abs(d, signBit)             // the peak of this column, down to the diagonal
		own := g.Max(column, g.Abs(e, signBit)) // and of the row that d and e came from
		sum, later := g.Zero(), g.Zero()        // what the probe's next two equations have gained; NaN after a failure
		fail := func(m vec.Mask) { g.MoveIf(later, m, g.Const(math.NaN())) }
		// screen takes in U's row. Where that is the one in d and e, it may have grown.
		screen := func(u func(cell int) vec.Reg, carried func(vec.Reg) vec.Reg) {
			y := g.Mul(g.Add(sum, g.Or(column, g.And(sum, signBit))), g.Div(g.Const(1), u(cellU0)))
			g.Move(sum, later)
			g.MulSub(sum, y, u(cellU1))
			g.Move(later, zero)
			g.MulSub(later, y, u(cellU2))
			fail(g.Compare(g.Abs(y, signBit), vec.NotLess, limit))
			excess := carried(g.Max(g.Abs(u(cellU0), signBit), g.Abs(u(cellU1), signBit)))
			g.MulSub(excess, own, growth)
			fail(g.Compare(zero, vec.Less, excess))
		}
		stored := func(cell int) vec.Reg { return load(row.head().Offset(cell * cellBytes)) }
		step := func(last bool) {
			s, here := load(sub.head()), sub.fork()
			swap := g.GreaterInt(g.Abs(s, signBit), g.Abs(d, signBit))
			u0 := g.Select(swap, s, d)
			store(row, cellU0, u0)
			l, next := g.Div(g.Select(swap, d, s), u0), load(diagonal.advance())
			u1 := g.Select(swap, next, e)
			store(row, cellU1, u1)
			g.Move(d, g.Select(swap, e, next))
			g.MulSub(d, l, u1)
			beyond := func() vec.Reg { return zero }
			if sub.advance(); !last {
				beyond = func() vec.Reg { return load(sub.head().Idx(toSuper, 1)) }
			}
			u2 := g.Select(swap, beyond(), zero)
			store(row, cellU2, u2)
			g.Move(e, g.Select(swap, zero, beyond()))
			g.MulSub(e, l, u2)
			storePivot(pivot.head(), g.Select(swap, g.Bits(1), zero))
			store(row, cellsInRow+cellL, l)

			g.Move(column, g.Max(column, size(here.head())))
			screen(stored, func(x vec.Reg) vec.Reg { return g.Select(swap, zero, x) })
			g.Move(column, size(diagonal.head()))
			g.Move(own, g.Select(swap, own, g.Max(g.Max(column, size(here.head())), g.Abs(beyond(), signBit))))
			g.Move(column, g.Max(column, size(here.head().Idx(toSuper, 1))))
			row.advance()
			pivot.advance()
		}
		count := lessOne(g.field("Width"))
		DECQ(count)
		vec.RepeatAny(count, func() {
			if step(false); !t.lone {
				g.prefetch(2 * g.Bytes)
			}
		})
		step(true)
		store(row, cellU0, d)
		store(row, cellU1, zero)
		store(row, cellU2, zero)
		storePivot(pivot.head(), zero)
		screen(stored, func(x vec.Reg) vec.Reg { return x })
		store(rows, cellL, g.Select(g.Compare(sum, vec.Equal, g.Add(sum, later)), g.Const(1), zero))
	}, rows, subs, diagonals, pivots)
}

// spill keeps a vector on the stack, for want of registers.
func (g gen) spill(x vec.Reg) Mem {
	m := AllocLocal(g.Bytes)
	g.Store(m, x)
	return m
}

// retreat moves l to the cell before.
func (l line) retreat() { SUBQ(l.step, l.p) }

// sweeps runs body on each block. Its lines, which it may move, start at the first unknown, row and pivot.
func (g gen) sweeps(body func(x, row, pivot line, swapped func() vec.Mask)) {
	xs, rows, pivots := g.line("Y"), g.line("M"), g.line("D")
	g.blocks(func() {
		pivot, zero := pivots.fork(), g.Zero()
		body(xs.fork(), rows.fork(), pivot, func() vec.Mask { return g.GreaterInt(g.loadBytes(pivot.head()), zero) })
	}, xs, rows, pivots)
}

func (g gen) solveTridiagonal() {
	g.sweeps(func(x, row, pivot line, swapped func() vec.Mask) {
		rest := g.Load(x.head())
		vec.Repeat(lessOne(g.field("Width")), func() {
			here, swap := x.fork(), swapped()
			next := g.Load(x.advance())
			top := g.Select(swap, next, rest)
			g.Store(here.head(), top)
			g.MoveIf(next, swap, rest)
			g.MulSub(next, top, row.advance())
			g.Move(rest, next)
			pivot.advance()
			g.prefetch(g.Bytes)
		})
		g.Store(x.head(), rest)
		x1, x2 := g.Zero(), g.Zero()
		vec.Repeat(g.field("Width"), func() {
			sum := g.Load(x.head())
			g.MulSub(sum, x2, g.factorCell(row, cellU2))
			g.MulSub(sum, x1, g.factorCell(row, cellU1))
			g.Move(x2, x1)
			g.Move(x1, g.Div(sum, g.factorCell(row, cellU0)))
			g.Store(x.head(), x1)
			x.retreat()
			row.retreat()
			g.prefetch(g.Bytes)
		})
	})
}

func (g gen) solveTridiagonalTransposed() {
	g.sweeps(func(x, row, pivot line, swapped func() vec.Mask) {
		known, next, afterNext := g.Zero(), g.Zero(), g.Zero() // the last two are what the coming equations gain
		vec.Repeat(g.field("Width"), func() {
			g.Move(known, g.Div(g.Add(next, x.head()), g.factorCell(row, cellU0)))
			g.Store(x.head(), known)
			g.Move(next, afterNext)
			g.MulSub(next, known, g.factorCell(row, cellU1))
			g.Move(afterNext, g.Zero())
			g.MulSub(afterNext, known, g.factorCell(row, cellU2))
			x.advance()
			row.advance()
			pivot.advance()
			g.prefetch(g.Bytes)
		})
		x.retreat()
		pivot.retreat()
		vec.Repeat(lessOne(g.field("Width")), func() {
			here := x.fork()
			x.retreat()
			row.retreat()
			pivot.retreat()
			top, swap := g.Load(x.head()), swapped()
			g.MulSub(top, known, g.factorCell(row, cellL))
			g.Store(here.head(), g.Select(swap, top, known))
			g.Move(known, g.Select(swap, known, top))
			g.prefetch(g.Bytes)
		})
		g.Store(x.head(), known)
	})
}
