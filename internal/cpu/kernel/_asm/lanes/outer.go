package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"

	"github.com/backsolve/backsolve/internal/cpu/kernel/_asm/vec"
)

func (g gen) outer() {
	// For complex numbers x·y = Re x·y + Im x·swap(y), once y's parts have the right signs.
	scales := make([]vec.Reg, g.parts)
	for i := range scales {
		pair := g.field("Scales").Offset(16 * i)
		scales[i] = g.Alternate(g.scale(pair), g.scale(pair.Offset(8)))
	}
	CMPQ(g.field("Pairs"), U8(1))
	vec.Unless(JEQ, func() {
		g.outerSum(2, scales)
		vec.Leave()
	})
	g.outerSum(1, scales)
}

// outerSum writes each member in strips a vector wide. The last strip overlaps the one before it.
func (g gen) outerSum(pairs int, scales []vec.Reg) {
	c, rowBytes := vec.Copy(g.field("C")), vec.Copy(g.field("RowBytes"))
	var xs, ys []vec.Int
	for i := range pairs {
		xs, ys = append(xs, vec.Copy(g.field("X").Offset(8*i))), append(ys, vec.Copy(g.field("Y").Offset(8*i)))
	}
	elements := vec.Copy(rowBytes)
	SHRQ(U8(vec.BySize(g.Vec, 2, 3)), elements)
	inRow, zero, size := g.First(elements), g.Zero(), g.Size*g.parts

	vec.Repeat(g.field("Members"), func() {
		strip, next := vec.Copy(U32(0)), vec.NewLabel("strip")
		Label(string(next))
		var terms []vec.Reg
		for _, y := range ys {
			row := g.LoadIf(inRow, vec.At(y).Idx(strip, 1))
			if terms = append(terms, g.Mul(row, scales[0])); g.isComplex() {
				terms = append(terms, g.Mul(g.SwapPairs(row), scales[1]))
			}
		}
		to, mask, i := vec.Address(vec.At(c).Idx(strip, 1)), vec.Copy(g.field("Mask")), vec.Copy(U32(0))
		ADDQ(strip, mask)
		down := vec.NewLabel("row")
		Label(string(down))
		sum := g.Broadcast(vec.At(xs[0]).Idx(i, 1))
		g.Horner(sum, terms[0], zero)
		for t := 1; t < len(terms); t++ {
			g.MulAdd(sum, terms[t], g.Broadcast(vec.At(xs[t/g.parts]).Idx(i, 1).Offset(t%g.parts*g.Size)))
		}
		g.Store(vec.At(to), g.And(sum, vec.At(mask)))
		ADDQ(rowBytes, to)
		SUBQ(U8(size), mask)
		ADDQ(U8(size), i)
		CMPQ(i, g.field("ColumnBytes"))
		JLT(down)

		last := vec.Address(vec.At(rowBytes).Offset(-g.Bytes))
		CMPQ(strip, last)
		vec.Unless(JGE, func() {
			ADDQ(U8(g.Bytes), strip)
			CMPQ(strip, last)
			CMOVQGT(last, strip)
			JMP(next)
		})
		SUBQ(strip, to)
		MOVQ(to, c)
		for i := range pairs {
			ADDQ(g.field("NextX"), xs[i])
			ADDQ(g.field("NextY"), ys[i])
		}
	})
}
