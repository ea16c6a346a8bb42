package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"

	"github.com/backsolve/backsolve/internal/cpu/kernel/_asm/vec"
)

// dotRows is the number of rows that share a load of x.
const dotRows = 4

// dots emits Passes.Dots, or Passes.DotsAndAdd if adds is set.
func (g gen) dots(adds bool) {
	most := dotRows
	if adds {
		g.Text("dotsAndAdd", fmt.Sprintf("func(m, n int, a *%s, aRow int, x, out, w, y *%[1]s)", g.Element()))
		most /= g.Parts // the weights need registers too
	} else {
		g.Text("dots", fmt.Sprintf("func(m, n int, a *%s, aRow int, x, out *%[1]s)", g.Element()))
	}
	m, a, aRow, done := vec.Arg("m"), vec.Arg("a"), g.ArgBytes("aRow"), vec.Copy(U32(0))
	aRow3, evenSigns := vec.Triple(aRow), g.Alternate(g.SignBit(), g.Zero())
	for _, rows := range []int{most, 1} {
		vec.Chunks(m, rows, func() {
			s := strip{gen: g, rows: rows, a: vec.Copy(a), x: vec.Arg("x"), evenSigns: evenSigns}
			s.row = vec.Strided(s.a, aRow, aRow3, rows)
			if adds {
				s.y = vec.Arg("y")
				for i, w := 0, argPlus("w", done); i < rows*g.Parts; i++ {
					s.weights = append(s.weights, g.Broadcast(w.Offset(i*g.Size)))
				}
			}
			g.storeTotals(argPlus("out", done), s.run())
			ADDQ(U32(rows*g.Parts*g.Size), done)
			LEAQ(vec.At(a).Idx(aRow, uint8(rows)), a)
		})
	}
	vec.Leave()
}

// A strip is a few rows of A, with two accumulators for each. A real row alternates between the two, which
// hides the latency of the multiply-add. A complex row has one for the real part and one for the imaginary part.
type strip struct {
	gen
	rows          int
	a, x, y       vec.Int // y is nil unless the rows are added to it
	row           func(i int) Mem
	sums, weights []vec.Reg
	evenSigns     vec.Reg
}

// run emits the loop over the columns. It returns a vector of partial sums for each real or imaginary part of the results.
func (s *strip) run() []vec.Reg {
	for range 2 * s.rows {
		s.sums = append(s.sums, s.Zero())
	}
	left := s.ArgBytes("n")
	for count := 2 / s.Parts; count > 0; count-- {
		vec.Chunks(left, count*s.Bytes, func() {
			for j := range count {
				s.vector(j)
			}
			for _, p := range []vec.Int{s.a, s.x, s.y} {
				if p != nil {
					ADDQ(U32(count*s.Bytes), p)
				}
			}
		})
	}
	if s.Parts == 1 {
		for i := range s.rows {
			s.sums[i] = s.Add(s.sums[2*i], s.sums[2*i+1])
		}
	}
	return s.sums[:s.rows*s.Parts]
}

// vector emits the work on vector j of each row.
func (s *strip) vector(j int) {
	offset := j * s.Bytes
	factors := []vec.Reg{s.Load(vec.At(s.x).Offset(offset))}
	if s.Parts == 2 {
		factors = append(factors, s.timesI(factors[0]))
	}
	var totals []vec.Reg // y + Σ Re wᵢ·Aᵢ, and for complex numbers Σ Im wᵢ·Aᵢ
	if s.y != nil {
		if totals = append(totals, s.Load(vec.At(s.y).Offset(offset))); s.Parts == 2 {
			totals = append(totals, s.Zero())
		}
	}
	for i := range s.rows {
		element := s.Load(s.row(i).Offset(offset))
		for part, factor := range factors {
			s.MulAdd(s.sums[2*i+j+part], element, factor)
		}
		for part, total := range totals {
			s.MulAdd(total, element, s.weights[i*s.Parts+part])
		}
	}
	if s.y != nil {
		if s.Parts == 2 {
			totals[0] = s.Add(totals[0], s.timesI(totals[1]))
		}
		s.Store(vec.At(s.y).Offset(offset), totals[0])
	}
}

func (s *strip) timesI(x vec.Reg) vec.Reg { return s.Xor(s.SwapPairs(x), s.evenSigns) }

// storeTotals stores the horizontal sums of 1, 2, 4 or 8 vectors to consecutive elements at out.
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
