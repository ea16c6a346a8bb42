package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"

	"github.com/backsolve/backsolve/internal/cpu/kernel/_asm/vec"
)

func (g gen) deflate() {
	needed := vec.Copy(U32(0))
	g.blocks(func(offset, state vec.Int) {
		// The shifts are the eigenvalues of the block's last corner, [a, b; c, d].
		a, d, bc, first := g.Zero(), g.Zero(), g.Zero(), g.Const(-1)
		row, run := g.Zero(), g.Zero() // run is the row where the present block starts
		p, end := sum(g.field("H"), offset), vec.Copy(U32(2))
		vec.Repeat(difference(g.field("Width"), U8(1)), func() {
			kept := g.keep(p)
			long := g.Compare(g.Select(kept, run, row), vec.Less, row)
			g.MoveIf(a, long, g.cell(p, 0, 0))
			g.MoveIf(d, long, g.cell(p, 1, 1))
			g.MoveIf(bc, long, g.Mul(g.Load(g.cell(p, 0, 1)), g.cell(p, 1, 0)))
			g.MoveIf(first, long, run)
			g.Move(row, g.Add(row, g.Const(1)))
			g.Move(run, g.Select(kept, run, row))

			lanes, reach := g.MaskBits(long), vec.Copy(end)
			TESTQ(lanes, lanes)
			CMOVQEQ(lanes, reach)
			CMPQ(reach, needed)
			CMOVQGT(reach, needed)
			INCQ(end)
			g.downDiagonal(p)
		})
		g.Store(g.cell(state, 0, 0), first)
		g.firstColumn(sum(g.field("H"), offset), state, first, a, d, bc)
	})
	MOVQ(needed, g.field("Width"))
}

// keep picks the lanes where c, in the corner [a, b; c, d] at p, is not negligible, and clears it in
// the others. That is where |c| > ε·(|a| + |d|) or |b·c| > ε·|d|·|a − d| (Ahues and Tisseur, 1997).
func (g gen) keep(p vec.Int) vec.Mask {
	signBit, zero := g.SignBit(), g.Zero()
	epsilon, tiny := g.Const(vec.BySize(g.Vec, 0x1p-23, 0x1p-52)), g.Const(vec.BySize(g.Vec, 0x1p-96, 0x1p-960))
	c, d := g.Abs(g.cell(p, 1, 0), signBit), g.Mul(g.Abs(g.cell(p, 1, 1), signBit), epsilon)
	gap := g.Abs(g.Sub(g.Load(g.cell(p, 0, 0)), g.cell(p, 1, 1)), signBit)
	matters := g.Compare(g.Mul(d, gap), vec.Less, g.Mul(c, g.Abs(g.cell(p, 0, 1), signBit)))
	g.MulAdd(d, epsilon, g.Abs(g.cell(p, 0, 0), signBit))
	kept := g.Compare(g.Max(g.Select(matters, zero, d), tiny), vec.Less, c)
	g.Store(g.cell(p, 1, 0), g.Select(kept, g.cell(p, 1, 0), zero))
	return kept
}

// firstColumn writes the last three vectors of the state, from the corner of H at each lane's first row.
func (g gen) firstColumn(p, state vec.Int, first, a, d, bc vec.Reg) {
	h00, h01, h10, h11, h21, row := g.Zero(), g.Zero(), g.Zero(), g.Zero(), g.Zero(), g.Zero()
	vec.Repeat(difference(g.field("Width"), U8(2)), func() {
		here := g.Compare(row, vec.Equal, first)
		g.MoveIf(h00, here, g.cell(p, 0, 0))
		g.MoveIf(h01, here, g.cell(p, 0, 1))
		g.MoveIf(h10, here, g.cell(p, 1, 0))
		g.MoveIf(h11, here, g.cell(p, 1, 1))
		g.MoveIf(h21, here, g.cell(p, 2, 1))
		g.Move(row, g.Add(row, g.Const(1)))
		g.downDiagonal(p)
	})
	left := g.Sub(h00, a)
	x := g.Sub(g.Mul(left, g.Sub(h00, d)), bc)
	g.MulAdd(x, h01, h10)
	g.Store(g.cell(state, 0, 1), x)
	g.Store(g.cell(state, 0, 2), g.Mul(g.Add(left, g.Sub(h11, d)), h10))
	g.Store(g.cell(state, 0, 3), g.Mul(h21, h10))
}
