package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"

	"github.com/backsolve/backsolve/internal/cpu/kernel/_asm/vec"
)

// gaps goes down each column of M and along the matching row together.
func (g gen) gaps() {
	m, x, n := g.line("M"), g.line("X"), g.field("Width")
	toY := vec.Copy(g.field("Y"))
	SUBQ(m.p, toY)
	signBit, zero := g.SignBit(), g.Zero()
	g.blocks(func() {
		bar := g.Zero()
		x.each(n, func(value Mem) { g.Move(bar, g.Max(bar, g.Abs(value, signBit))) })
		bar = g.Mul(bar, g.scale(g.field("Im")))
		top, left := vec.Copy(m.p), vec.Copy(m.p)
		x.each(n, func(value Mem) {
			own, near, used := g.Load(value), g.Zero(), g.Zero()
			column, row := vec.Copy(top), vec.Copy(left)
			x.each(n, func(other Mem) {
				gap, share := g.Sub(own, other), g.scale(g.field("Re"))
				CMPB(g.field("Scaled"), U8(0))
				vec.Unless(JEQ, func() {
					part := g.Mul(g.Sub(g.Const(1), share), other)
					g.MulAdd(part, share, own)
					g.Move(share, g.Div(part, g.Add(own, other)))
				})
				tied := g.Compare(g.Abs(gap, signBit), vec.LessOrEqual, bar)
				g.MoveIf(near, tied, g.Add(near, g.Const(1)))
				weight := g.Select(tied, zero, g.Div(share, gap))
				for part, combine := range []func(vec.Reg, Op) vec.Reg{g.Sub, g.Add}[:g.parts] {
					element, y := g.Load(g.nth(vec.At(column), part)), g.nth(vec.At(column).Idx(toY, 1), part)
					g.Move(used, g.Or(used, element))
					sum := g.Load(y)
					g.MulAdd(sum, weight, combine(element, g.nth(vec.At(row), part)))
					g.Store(y, sum)
				}
				ADDQ(m.step, column)
				ADDQ(g.field("Across"), row)
			})
			first := vec.At(top).Idx(toY, 1)
			used = g.Select(g.Compare(g.Const(1), vec.Less, near), used, zero) // Each value is near itself.
			g.Store(first, g.Select(g.Compare(used, vec.NotEqual, zero), g.Const(math.NaN()), g.Load(first)))
			ADDQ(g.field("Across"), top)
			ADDQ(m.step, left)
		})
	}, m, x)
}
