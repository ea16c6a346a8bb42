package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"

	"github.com/backsolve/backsolve/internal/cpu/kernel/_asm/vec"
)

// peaks walks each row backwards in whole vectors, so that the columns' peaks are
// loaded just as they were stored. It masks the two ends.
func (g gen) peaks() {
	g.Text("peaks", fmt.Sprintf("func(n int, a *%s, aRow, skew int, rows, cols *%[1]s)", g.Element()))
	a, stride, rows, cols := vec.Arg("a"), g.ArgBytes("aRow"), vec.Arg("rows"), vec.Arg("cols")
	skew, start, last := g.ArgBytes("skew"), vec.Copy(U32(0)), g.ArgBytes("n")
	// split returns the offset of the vector that holds a byte, and the number of reals before the byte in it.
	split := func(offset vec.Int) (vector, reals vec.Int) {
		vector, reals = vec.Copy(offset), vec.Copy(offset)
		ANDQ(I32(-g.Bytes), vector)
		SUBQ(vector, reals)
		SHRQ(vec.BySize[U8](g.Vec, 2, 3), reals)
		return vector, reals
	}
	DECQ(last)
	last, inLast := split(last)
	INCQ(inLast)
	whole, zero := g.Bits(1<<(8*g.Size-1)-1), g.Zero()
	tail := g.Select(g.First(inLast), whole, zero)
	vec.Repeat(vec.ArgAt("n"), func() {
		first, before := split(start)
		at, keep, peak := vec.Copy(last), g.Load(tail), g.Zero()
		visit := func() {
			size, column := g.And(keep, vec.At(a).Idx(at, 1)), vec.At(cols).Idx(at, 1)
			g.Move(peak, g.Max(peak, size))
			g.Store(column, g.Max(size, column))
		}
		loop := vec.NewLabel("vector")
		Label(string(loop))
		CMPQ(at, first)
		vec.Unless(JEQ, func() {
			visit()
			g.Move(keep, whole)
			SUBQ(U32(g.Bytes), at)
			JMP(loop)
		})
		g.MoveIf(keep, g.First(before), zero)
		visit()
		peak = g.greatest(peak)
		for part := range g.Parts {
			vec.BySize(g.Vec, VMOVSS, VMOVSD)(peak.AsX(), vec.At(rows).Offset(part*g.Size))
		}
		ADDQ(Imm(uint64(g.Parts*g.Size)), rows)
		ADDQ(stride, a)
		ADDQ(skew, start)
	})
	vec.Leave()
}

// greatest returns a vector that starts with the greatest lane of x.
func (g gen) greatest(x vec.Reg) vec.Reg {
	fold := func(shuffle func(to vec.Reg)) {
		other := g.New()
		shuffle(other)
		x = g.Max(x, other)
	}
	if g.AVX512() {
		fold(func(to vec.Reg) { VSHUFF64X2(U8(0b01_00_11_10), x, x, to) })
		fold(func(to vec.Reg) { VSHUFF64X2(U8(0b10_11_00_01), x, x, to) })
	} else {
		fold(func(to vec.Reg) { VPERM2F128(U8(1), x, x, to) })
	}
	fold(func(to vec.Reg) { VUNPCKHPD(x, x, to) })
	if g.Size == 4 {
		x = g.Max(x, g.SwapPairs(x))
	}
	return x
}
