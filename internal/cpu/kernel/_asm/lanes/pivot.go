package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"

	"github.com/backsolve/backsolve/internal/cpu/kernel/_asm/vec"
)

func (g gen) pivot() {
	y, d := g.line("Y"), g.line("D")
	signBit, one := g.SignBit(), g.Bits(1)
	size := func(cell Mem) vec.Reg { return g.magnitude(g.load(cell), signBit, g.Add) }
	g.blocks(func() {
		greatest, where, j := size(y.head()), g.Zero(), g.Zero()
		y.eachAfterHead(g.field("Width"), func(cell Mem) {
			g.Move(j, g.AddInt(j, one))
			candidate := size(cell)
			greater := g.GreaterInt(candidate, greatest)
			g.MoveIf(greatest, greater, candidate)
			g.MoveIf(where, greater, j)
		})
		g.storeBytes(d.head(), where)
	}, y, d)
}

func (g gen) divide() {
	y, d := g.line("Y"), g.line("D")
	signBit, zero, one := g.SignBit(), g.Zero(), g.Const(1)
	g.blocks(func() {
		pivot := g.load(d.head())
		g.MoveIf(pivot[0], g.Compare(g.magnitude(pivot, signBit, g.Or), vec.Equal, zero), one)
		divide := g.divider(pivot)
		y.each(g.field("Width"), func(cell Mem) { g.store(cell, divide(g.load(cell))) })
	}, y, d)
}

func (g gen) root() {
	y, x := g.line("Y"), g.line("X")
	zero, one := g.Zero(), g.Const(1)
	g.blocks(func() {
		root := g.Sqrt(y.head())
		g.store(y.head(), number{root, zero}[:g.parts])
		// The root of a positive number is far from both ends of the range, so its reciprocal is safe.
		inverse, mirror := g.Div(one, root), x.fork()
		y.eachAfterHead(g.field("Width"), func(cell Mem) {
			g.store(cell, g.times(g.load(cell), inverse))
			g.store(mirror.advance(), number{zero, zero}[:g.parts])
		})
	}, y, x)
}

func (g gen) check() {
	y, bad := g.line("Y"), vec.Copy(U32(0))
	g.blocks(func() {
		y.each(g.field("Width"), func(cell Mem) { ORQ(g.MaskBits(g.isBad(g.load(cell))), bad) })
	}, y)
	MOVQ(bad, g.field("Bad"))
}

// isBad picks the lanes where x is zero or not finite: x − x is zero for a finite x, and otherwise NaN.
func (g gen) isBad(x number) vec.Mask {
	if !g.isComplex() {
		return g.Compare(x[0], vec.EqualOrNaN, g.Sub(x[0], x[0]))
	}
	nothing := g.Add(g.Sub(x[0], x[0]), g.Sub(x[1], x[1]))
	return g.Compare(g.magnitude(x, g.SignBit(), g.Max), vec.NotGreater, nothing)
}

func (g gen) det() {
	y, swaps, d := g.line("Y"), g.line("X"), g.line("D")
	signBit, zero := g.SignBit(), g.Zero()
	g.blocks(func() {
		product, scale := number{g.Const(1), g.Zero()}[:g.parts], g.Zero()
		normalized := func(x number) number {
			s := g.normalizer(g.magnitude(x, signBit, g.Max))
			g.Move(scale, g.AddInt(scale, g.exponentOf(s)))
			return g.times(x, s)
		}
		y.each(g.field("Width"), func(cell Mem) {
			unfinished := g.Compare(g.magnitude(product, signBit, g.Or), vec.NotEqual, zero)
			for i, part := range normalized(g.mul(product, normalized(g.load(cell)))) {
				g.MoveIf(product[i], unfinished, part)
			}
		})
		sign := g.Const(1)
		swaps.eachButLast(g.field("Width"), func(rows Mem) {
			g.Move(sign, g.Select(g.EqualInt(g.loadBytes(rows), zero), sign, g.Xor(sign, signBit)))
		})
		g.store(d.head(), append(g.times(product, sign), scale))
	}, y, swaps, d)
}
