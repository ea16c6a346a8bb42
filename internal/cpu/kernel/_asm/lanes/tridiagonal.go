package main

import (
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
)

func (g gen) factorCell(row line, cell int) Mem { return row.head().Offset(cell * g.Bytes) }

// A tridiagonal writes the elimination of a real tridiagonal matrix. If lone, a cell is one number, and a pivot an int32.
// No branch predictor can learn the exchanges, so one long system too gains by choosing its pivots with a mask.
type tridiagonal struct{ lone bool }

func (t tridiagonal) factor(g gen) {
	rows, subs, diagonals, pivots := g.line("Y"), g.line("X"), g.line("M"), g.line("D")
	toSuper, signBit, zero, one := vec.Copy(g.field("Across")), g.SignBit(), g.Zero(), g.Bits(1)
	load, storePivot := g.Load, g.storeBytes
	store := func(row line, cell int, x vec.Reg) { g.Store(g.factorCell(row, cell), x) }
	if t.lone {
		load, storePivot = g.Broadcast, func(to Mem, x vec.Reg) { VMOVSS(x.AsX(), to) }
		store = func(row line, cell int, x vec.Reg) {
			vec.BySize(g.Vec, VMOVSS, VMOVSD)(x.AsX(), row.head().Offset(cell*g.Size))
			if cell == cellU0 {
				ORQ(g.MaskBits(g.isBad(number{x})), g.field("Bad"))
			}
		}
	}
	g.blocks(func() {
		row, sub, diagonal, pivot := rows.fork(), subs.fork(), diagonals.fork(), pivots.fork()
		d, e := load(diagonal.head()), load(sub.head().Idx(toSuper, 1)) // what is left of this row
		store(row, cellL, zero)
		step := func(last bool) {
			s, next, beyond := load(sub.head()), load(diagonal.advance()), zero
			if sub.advance(); !last {
				beyond = load(sub.head().Idx(toSuper, 1))
			}
			swap := g.GreaterInt(g.Abs(s, signBit), g.Abs(d, signBit))
			u0, u1, u2 := g.Select(swap, s, d), g.Select(swap, next, e), g.Select(swap, beyond, zero)
			l := g.Div(g.Select(swap, d, s), u0)
			g.Move(d, g.Select(swap, e, next))
			g.MulSub(d, l, u1)
			g.Move(e, g.Select(swap, zero, beyond))
			g.MulSub(e, l, u2)
			store(row, cellU0, u0)
			store(row, cellU1, u1)
			store(row, cellU2, u2)
			storePivot(pivot.head(), g.Select(swap, one, zero))
			row.advance()
			pivot.advance()
			store(row, cellL, l)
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
	}, rows, subs, diagonals, pivots)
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
