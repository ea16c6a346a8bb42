package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"

	"github.com/backsolve/backsolve/internal/cpu/kernel/_asm/vec"
)

// dotRows is the number of rows that share a load of x.
const dotRows = 4

// dots writes Dots, or DotsAndAdd. It keeps two sums for each row. Real rows put alternate vectors in them,
// which hides the time that an addition takes. Complex rows put the real part in one and the imaginary in the other.
func (g gen) dots(adds bool) {
	most := dotRows
	if adds {
		g.text("dotsAndAdd", fmt.Sprintf("func(m, n int, a *%s, aRow int, x, out, w, y *%[1]s)", g.element()))
		most /= g.parts // the weights need registers too
	} else {
		g.text("dots", fmt.Sprintf("func(m, n int, a *%s, aRow int, x, out *%[1]s)", g.element()))
	}
	m, a, aRow, done := vec.Arg("m"), vec.Arg("a"), g.bytes("aRow"), vec.Copy(U32(0))
	aRow3, evenSigns := vec.Triple(aRow), g.Alternate(g.SignBit(), g.Zero())
	timesI := func(x vec.Reg) vec.Reg { return g.Xor(g.SwapPairs(x), evenSigns) }
	for _, rows := range []int{most, 1} {
		vec.Chunks(m, rows, func() {
			sums := make([]vec.Reg, 2*rows)
			for i := range sums {
				sums[i] = g.Zero()
			}
			p, x, left := vec.Copy(a), vec.Arg("x"), g.bytes("n")
			row, moving := vec.Strided(p, aRow, aRow3, rows), []vec.Int{p, x}
			var y vec.Int
			var weights []vec.Reg
			if adds {
				y = vec.Arg("y")
				moving = append(moving, y)
				for i, w := 0, in("w", done); i < rows*g.parts; i++ {
					weights = append(weights, g.Broadcast(w.Offset(i*g.Size)))
				}
			}
			for count := 2 / g.parts; count > 0; count-- {
				vec.Chunks(left, count*g.Bytes, func() {
					for j := range count {
						offset := j * g.Bytes
						factors, totals := []vec.Reg{g.Load(vec.At(x).Offset(offset))}, []vec.Reg(nil)
						if g.parts == 2 {
							factors = append(factors, timesI(factors[0]))
						}
						if adds { // y takes the weights' real parts, and a second total their imaginary ones
							if totals = append(totals, g.Load(vec.At(y).Offset(offset))); g.parts == 2 {
								totals = append(totals, g.Zero())
							}
						}
						for i := range rows {
							element := g.Load(row(i).Offset(offset))
							for part, factor := range factors {
								g.MulAdd(sums[2*i+j+part], element, factor)
							}
							for part, total := range totals {
								g.MulAdd(total, element, weights[i*g.parts+part])
							}
						}
						if adds {
							if g.parts == 2 {
								totals[0] = g.Add(totals[0], timesI(totals[1]))
							}
							g.Store(vec.At(y).Offset(offset), totals[0])
						}
					}
					for _, pointer := range moving {
						ADDQ(U32(count*g.Bytes), pointer)
					}
				})
			}
			if g.parts == 1 {
				for i := range rows {
					sums[i] = g.Add(sums[2*i], sums[2*i+1])
				}
			}
			g.storeTotals(in("out", done), sums[:rows*g.parts])
			ADDQ(U32(rows*g.parts*g.Size), done)
			LEAQ(vec.At(a).Idx(aRow, uint8(rows)), a)
		})
	}
	vec.Leave()
}

// storeTotals writes the total of each vector's lanes, in a row. There are 1, 2, 4 or 8 of them.
func (g gen) storeTotals(out Mem, x []vec.Reg) {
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
		map[int]func(...Op){4: VMOVSS, 8: VMOVSD, 16: VMOVUPS}[len(quad)*g.Size](high, out.Offset(first*g.Size))
	}
}
