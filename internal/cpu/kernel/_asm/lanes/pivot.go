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

// eliminate collects each lane's pivot row in registers. The row that it displaces goes to its place on the way through the update.
func (g gen) eliminate() {
	g.tiles(g.Regs()/4/g.parts, func(first Op, width int) {
		y, keys, l := g.line("Y"), g.line("X"), g.line("D")
		skip(y.p, first, vec.Copy(U32(g.parts*g.Bytes)))
		one, across := g.Bits(1), vec.Copy(g.field("Across"))
		cell := func(row vec.Int, j int) Mem { return vec.At(row).Offset(j * g.parts * g.Bytes) }
		g.blocks(func() {
			key := g.loadBytes(keys.head())
			below := func(body func(row vec.Int, chosen vec.Mask)) {
				row, turn := vec.Copy(y.p), g.Zero()
				vec.Repeat(g.field("Depth"), func() {
					ADDQ(across, row)
					g.Move(turn, g.AddInt(turn, one))
					body(row, g.EqualInt(key, turn))
				})
			}
			top, u := make([]number, width), make([]number, width)
			for j := range u {
				top[j], u[j] = g.load(cell(y.p, j)), g.load(cell(y.p, j))
			}
			below(func(row vec.Int, chosen vec.Mask) {
				for j := range u {
					for i, part := range u[j] {
						g.MoveIf(part, chosen, cell(row, j).Offset(i*g.Bytes))
					}
				}
			})
			l := l.fork()
			below(func(row vec.Int, chosen vec.Mask) {
				multiplier := g.load(l.head())
				for j := range u {
					x := g.load(cell(row, j))
					for i, part := range x {
						g.MoveIf(part, chosen, top[j][i])
					}
					g.mulSub(x, multiplier, u[j])
					g.store(cell(row, j), x)
				}
				l.advance()
			})
			for j := range u {
				g.store(cell(y.p, j), u[j])
			}
		}, y, keys, l)
	})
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
