package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"

	"github.com/backsolve/backsolve/internal/cpu/kernel/_asm/vec"
)

// eliminate emits kernel.Eliminate, which holds a row of the panel in one vector. The pass
// that eliminates one column also searches the next for its pivot, so each step reads the rows once.
func (g gen) eliminate() {
	g.Text("eliminate", fmt.Sprintf("func(m, n int, a *%s, aRow, left, width int, pivots *int)", g.Element()))
	top, stride, j := vec.Arg("a"), g.ArgBytes("aRow"), vec.Copy(U32(0))
	left, width := spill(g.ArgBytes("left")), spill(g.ArgBytes("width"))
	column := func(row, j vec.Int) Mem { return vec.At(row).Idx(j, uint8(g.Size)) }

	// search runs visit on each row from j down, and finds the row whose element in column col is largest in magnitude.
	best, largest := GP64(), GP64()
	search := func(col vec.Int, visit func(row vec.Int)) {
		row, i := vec.Copy(top), vec.Copy(j)
		MOVQ(j, best)
		XORQ(largest, largest)
		loop := vec.NewLabel("search")
		Label(string(loop))
		visit(row)
		size := GP64() // Doubling drops the sign bit, and the other bits order as the magnitudes do.
		if g.Size == 4 {
			MOVL(column(row, col), size.As32())
			ADDL(size.As32(), size.As32())
			CMPL(size.As32(), largest.As32())
			CMOVLHI(size.As32(), largest.As32())
		} else {
			MOVQ(column(row, col), size)
			ADDQ(size, size)
			CMPQ(size, largest)
			CMOVQHI(size, largest)
		}
		CMOVQHI(i, best)
		ADDQ(stride, row)
		INCQ(i)
		CMPQ(i, vec.ArgAt("m"))
		JLT(loop)
	}
	search(j, func(vec.Int) {})

	step := vec.NewLabel("step")
	Label(string(step))
	MOVQ(best, vec.At(vec.Arg("pivots")).Idx(j, 8))
	SUBQ(j, best)
	IMULQ(stride, best)
	// Load the pivot row before the swap, so that the update does not wait for the swap's stores.
	pivotRow := vec.Address(vec.At(top).Idx(best, 1))
	u, pivot := g.Load(vec.At(pivotRow)), XMM()
	vec.BySize(g.Vec, VMOVSS, VMOVSD)(column(pivotRow, j), pivot)
	TESTQ(largest, largest)
	// A zero pivot has only zeros below it, and dividing by 1 leaves them so.
	vec.Unless(JNE, func() { VMOVUPS(g.Const(1).AsX(), pivot) })
	g.swapRows(top, best, left, width)

	// With u = (0, …, 0, −1, uⱼ₊₁, …) and lane j of a row cleared, one multiply-add
	// stores the multiplier and updates what follows it.
	here, before := vec.Copy(j), g.First(j)
	INCQ(j)
	through := g.First(j)
	u = g.Select(before, g.Zero(), g.Select(through, g.Const(-1), u))
	ones := g.Bits(1<<(8*g.Size) - 1)
	others := g.Select(before, ones, g.Select(through, g.Zero(), ones))

	CMPQ(j, vec.ArgAt("m"))
	vec.Unless(JLT, vec.Leave)
	ADDQ(stride, top)
	next := vec.Copy(j)
	CMPQ(j, vec.ArgAt("n"))
	CMOVQEQ(here, next) // there is no next column to search
	search(next, func(row vec.Int) {
		multiplier := XMM()
		vec.BySize(g.Vec, VMOVSS, VMOVSD)(column(row, here), multiplier)
		vec.BySize(g.Vec, VDIVSS, VDIVSD)(pivot, multiplier, multiplier)
		x := g.And(others, vec.At(row))
		g.MulSub(x, g.Broadcast(multiplier), u)
		g.Store(vec.At(row), x)
	})
	CMPQ(j, vec.ArgAt("n"))
	JLT(step)
	vec.Leave()
}

// swapRows exchanges two rows that are distance bytes apart. It swaps width bytes, starting left bytes before row.
func (g gen) swapRows(row, distance vec.Int, left, width Mem) {
	p, rest := vec.Copy(row), vec.Copy(width)
	SUBQ(left, p)
	vec.Chunks(rest, g.Bytes, func() {
		here, there := vec.At(p), vec.At(p).Idx(distance, 1)
		x, y := g.Load(here), g.Load(there)
		g.Store(here, y)
		g.Store(there, x)
		ADDQ(Imm(uint64(g.Bytes)), p)
	})
}
