package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"

	"github.com/backsolve/backsolve/internal/cpu/kernel/_asm/vec"
)

// dotRows is the number of rows that share a load of x.
const dotRows = 4

// dots keeps two sums for each row. Real rows put alternate vectors in them, which hides
// the time that an addition takes. Complex rows put the real part in one and the imaginary in the other.
func (g gen) dots() {
	g.text("dots", fmt.Sprintf("func(m, n int, a *%s, aRow int, x, out *%[1]s)", g.element()))
	m, a, aRow, out := vec.Arg("m"), vec.Arg("a"), g.bytes("aRow"), vec.Arg("out")
	aRow3, width, evenSigns := vec.Triple(aRow), g.bytes("n"), g.Alternate(g.SignBit(), g.Zero())
	for _, rows := range []int{dotRows, 1} {
		vec.Chunks(m, rows, func() {
			sums := make([]vec.Reg, 2*rows)
			for i := range sums {
				sums[i] = g.Zero()
			}
			p, x, left := vec.Copy(a), vec.Arg("x"), vec.Copy(width)
			row := vec.Strided(p, aRow, aRow3, rows)
			for count := 2 / g.parts; count > 0; count-- {
				vec.Chunks(left, count*g.Bytes, func() {
					for j := range count {
						factors := []vec.Reg{g.Load(vec.At(x).Offset(j * g.Bytes))}
						if g.parts == 2 {
							factors = append(factors, g.Xor(g.SwapPairs(factors[0]), evenSigns))
						}
						for i := range rows {
							element := g.Load(row(i).Offset(j * g.Bytes))
							for part, factor := range factors {
								g.MulAdd(sums[2*i+j+part], element, factor)
							}
						}
					}
					ADDQ(U32(count*g.Bytes), p)
					ADDQ(U32(count*g.Bytes), x)
				})
			}
			if g.parts == 1 {
				for i := range rows {
					sums[i] = g.Add(sums[2*i], sums[2*i+1])
				}
			}
			g.storeTotals(out, sums[:rows*g.parts])
			ADDQ(U32(rows*g.parts*g.Size), out)
			LEAQ(vec.At(a).Idx(aRow, uint8(rows)), a)
		})
	}
	vec.Leave()
}

// storeTotals writes the total of each vector's lanes, in a row. There are 1, 2, 4 or 8 of them.
func (g gen) storeTotals(out vec.Int, x []vec.Reg) {
	add, addPairs := vec.BySize(g.Vec, VADDPS, VADDPD), vec.BySize(g.Vec, VHADDPS, VHADDPD)
	for _, r := range x {
		if g.AVX512() {
			high := YMM()
			VEXTRACTF64X4(U8(1), r, high)
			add(high, r.AsY(), r.AsY())
		}
	}
	for first := 0; first < len(x); first += g.QuadLanes() {
		quad := x[first:min(first+g.QuadLanes(), len(x))]
		for step := 1; step < g.QuadLanes(); step *= 2 {
			for i := 0; i < len(quad); i += 2 * step {
				addPairs(quad[min(i+step, len(quad)-1)].AsY(), quad[i].AsY(), quad[i].AsY())
			}
		}
		high := XMM()
		VEXTRACTF128(U8(1), quad[0].AsY(), high)
		add(quad[0].AsX(), high, high)
		map[int]func(...Op){4: VMOVSS, 8: VMOVSD, 16: VMOVUPS}[len(quad)*g.Size](high, vec.At(out).Offset(first*g.Size))
	}
}
