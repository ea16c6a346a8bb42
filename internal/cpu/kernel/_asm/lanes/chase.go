package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"

	"github.com/backsolve/backsolve/internal/cpu/kernel/_asm/vec"
)

// A band writes the kernels of the QR iteration, for a symmetric tridiagonal matrix or an
// upper bidiagonal one. See Golub and Van Loan, Matrix Computations, §8.3.5 and §8.6.3.
type band struct{ bidiagonal bool }

// nth returns the vector that lies n after the given one.
func (g gen) nth(first Mem, n int) Mem { return first.Offset(n * g.Bytes) }

func (b band) deflate(g gen) {
	y, x, d := g.line("Y"), g.line("X"), g.line("D")
	signBit, zero := g.SignBit(), g.Zero()
	tolerance, floor := g.scale(g.field("Re")), g.scale(g.field("Im"))
	needed := vec.Copy(U32(0))
	g.blocks(func() {
		// These are the last 2×2 block that is not diagonal.
		first, coupling, second := g.Zero(), g.Const(1), g.Zero()
		x, j := x.fork(), vec.Copy(U32(0))
		y.each(g.field("Width"), func(cell Mem) {
			this, next, e := g.Load(cell), g.Load(g.nth(cell, 1)), g.Load(x.head())
			bar := g.Add(g.Abs(this, signBit), g.Abs(next, signBit))
			g.Horner(bar, tolerance, floor)
			kept := g.Compare(bar, vec.Less, g.Abs(e, signBit))
			g.Store(x.head(), g.Select(kept, e, zero))
			if b.bidiagonal {
				small := g.Compare(g.Abs(this, signBit), vec.Less, g.Select(kept, floor, zero))
				g.MoveIf(this, small, floor)
				g.Store(cell, this)
			}
			g.MoveIf(first, kept, this)
			g.MoveIf(coupling, kept, e)
			g.MoveIf(second, kept, next)

			INCQ(j)
			lanes, reach := g.MaskBits(kept), vec.Copy(j)
			TESTQ(lanes, lanes)
			CMOVQEQ(lanes, reach)
			CMPQ(reach, needed)
			CMOVQGT(reach, needed)
			x.advance()
		})
		if b.bidiagonal { // That of B·Bᵀ gives the shift 0 where B ends in 0, as no other would converge.
			first, coupling, second = g.square(number{first, coupling}), g.Mul(coupling, second), g.Mul(second, second)
		}
		delta := g.Mul(g.Sub(first, second), g.Const(0.5))
		radius := g.Or(g.Sqrt(g.square(number{delta, coupling})), g.And(delta, signBit))
		g.Store(d.head(), g.Sub(second, g.Div(g.Mul(coupling, coupling), g.Add(delta, radius))))
		g.Store(g.nth(d.head(), 1), zero)
	}, y, x, d)
	MOVQ(needed, g.field("Width"))
}

// A rotation takes (x, y) to (c·x + s·y, c·y − s·x).
type rotation struct{ c, s vec.Reg }

func (g gen) turn(r rotation, x, y vec.Reg) (first, second vec.Reg) {
	first, second = g.Mul(r.s, y), g.Mul(r.c, y)
	g.MulAdd(first, r.c, x)
	g.MulSub(second, r.s, x)
	return first, second
}

// vanishes picks the lanes where a sum of squares may have lost digits to underflow.
func (g gen) vanishes(squares vec.Reg) vec.Mask {
	return g.Compare(squares, vec.Less, g.Const(vec.BySize(g.Vec, 0x1p-120, 0x1p-1000)))
}

// givens returns the rotation that takes (x, y) to (r, 0), and r. It writes the rotation to two
// vectors. Where y is 0, or both vanish, it is exactly the identity.
func (g gen) givens(to Mem, x, y vec.Reg) (rotation, vec.Reg) {
	squares, zero, one := g.square(number{x, y}), g.Zero(), g.Const(1)
	idle := g.Compare(g.Select(g.vanishes(squares), zero, y), vec.Equal, zero)
	length := g.Sqrt(squares)
	inverse := g.Div(one, length)
	r := rotation{g.Select(idle, one, g.Mul(x, inverse)), g.Select(idle, zero, g.Mul(y, inverse))}
	g.Store(to, r.c)
	g.Store(g.nth(to, 1), r.s)
	return r, g.Select(idle, x, length)
}

// chase takes each step on all the blocks before the next, which needs its result.
func (b band) chase(g gen) {
	y, x, m := g.line("Y"), g.line("X"), g.line("M")
	vec.Repeat(g.field("Width"), func() {
		diagonal, beside, turns, state := y.fork(), x.fork(), m.fork(), g.line("D")
		g.blocks(func() { b.step(g, diagonal.head(), beside.head(), turns.head(), state.head()) }, diagonal, beside, turns, state)
		y.advance()
		x.advance()
		m.advance()
	})
}

// step moves the bulge one place down. Where there is none, the matrix has split, and the shift makes a new one.
func (b band) step(g gen, d, e, turns, state Mem) {
	before, after, shift, bulge := g.nth(e, -1), g.nth(e, 1), state, g.nth(state, 1)
	this, coupling, x, y := g.Load(d), g.Load(e), g.Load(before), g.Load(bulge)
	split := g.vanishes(g.square(number{x, y}))
	if b.bidiagonal {
		g.MoveIf(x, split, g.Sub(g.Mul(this, this), shift))
		g.MoveIf(y, split, g.Mul(this, coupling))
	} else {
		g.MoveIf(x, split, g.Sub(this, shift))
		g.MoveIf(y, split, coupling)
	}
	r, length := g.givens(turns, x, y)
	g.Store(before, g.Select(split, g.Zero(), length))

	next := g.Load(g.nth(d, 1))
	if b.bidiagonal {
		this, coupling = g.turn(r, this, coupling)
		below, rest := g.Mul(r.s, next), g.Mul(r.c, next)
		r, this = g.givens(g.nth(turns, 2), this, below)
		coupling, next = g.turn(r, coupling, rest)
	} else {
		t := g.Mul(r.s, g.Sub(next, this))
		g.MulAdd(t, r.c, g.Add(coupling, coupling))
		g.MulAdd(this, r.s, t)
		g.MulSub(next, r.s, t)
		coupling = g.Sub(g.Mul(r.c, t), coupling)
	}
	g.Store(d, this)
	g.Store(e, coupling)
	g.Store(g.nth(d, 1), next)
	g.Store(bulge, g.Mul(r.s, after))
	g.Store(after, g.Mul(r.c, after))
}

// rotate carries a row of a tile down in registers, so each element is read and written once.
func (g gen) rotate() {
	g.tiles(4, func(first Op, width int) {
		x, m := g.line("X"), g.line("M")
		skip(m.p, first, g.field("Across"))
		walker := g.walker(width)
		g.blocks(func() {
			x, m, carried := x.fork(), m.fork(), make([]vec.Reg, width)
			row := walker.row(m)
			for j := range carried {
				carried[j] = g.Load(row(j))
			}
			vec.Repeat(g.field("Depth"), func() {
				r, below := rotation{g.Load(x.head()), g.Load(g.nth(x.head(), 1))}, m.fork()
				ADDQ(walker.mStep, below.p)
				for j := range carried {
					done, next := g.turn(r, carried[j], g.Load(walker.row(below)(j)))
					g.Store(row(j), done)
					g.Move(carried[j], next)
				}
				ADDQ(walker.xStep, x.p)
				MOVQ(below.p, m.p)
			})
			for j := range carried {
				g.Store(row(j), carried[j])
			}
		}, x, m)
	})
}
