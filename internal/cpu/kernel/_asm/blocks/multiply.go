package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"

	"github.com/backsolve/backsolve/internal/cpu/kernel/_asm/vec"
)

// multiply emits kernel.Multiply. It prefetches a tile of C before the loop over k, which hides the latency.
func (g gen) multiply() {
	g.Text("multiply", fmt.Sprintf(
		"func(m, n, k int, a *%s, aRow, aCol int, b *%[1]s, bRow, bPanel int, c *%[1]s, cRow int, scale float64, mode uint64)",
		g.Element()))
	weights := g.weights()
	w := tiling{
		gen: g, a: spill(vec.Arg("a")), b: vec.ArgAt("b"), c: spill(vec.Arg("c")), bPanel: spill(g.ArgBytes("bPanel")),
		aRow: g.ArgBytes("aRow"), aCol: g.ArgBytes("aCol"), bRow: g.ArgBytes("bRow"), cRow: g.ArgBytes("cRow"),
	}
	w.walk(vec.Arg("m"), func(t *tile) {
		if !t.partial {
			t.eachRow(t.atC, func(_ int, row Mem) {
				for line := 64; line <= t.vectors*g.Bytes; line += 64 {
					PREFETCHT0(row.Offset(line - g.Size))
				}
			})
		}
		t.accumulate(vec.ArgAt("k"))
		if g.Parts == 2 {
			t.joinParts(weights)
			ifMode(modeAdd, func() {
				t.eachSum(func(sum vec.Reg, c Op) { vec.BySize(g.Vec, VADDPS, VADDPD)(c, sum, sum) })
			})
		} else {
			scale := g.Load(weights[0])
			TESTQ(U32(modeAdd), vec.ArgAt("mode"))
			vec.Either(JNE, func() {
				t.eachSum(func(sum vec.Reg, c Op) { g.Horner(sum, scale, c) })
			}, func() {
				for _, sums := range t.sums {
					for _, sum := range sums {
						vec.BySize(g.Vec, VMULPS, VMULPD)(scale, sum, sum)
					}
				}
			})
		}
		t.store()
	}, func() {})
}

// weights returns the stack slots of the vectors that scale the accumulators: one for real numbers, and two for
// complex ones. Let α be −1 if A is conjugated and 1 if not, and β the same for B. Then a complex product is
//
//	(1, β)·(Re a·Re b, Re a·Im b) + (−αβ, α)·(Im a·Im b, Im a·Re b).
func (g gen) weights() []Mem {
	weights := []vec.Reg{g.scale()}
	if g.Parts == 2 {
		both := g.SignBit()
		even := g.Alternate(both, g.Zero())
		odd := g.Xor(both, even)
		weights = append(weights, g.Xor(weights[0], even))
		ifMode(modeConjA, func() { VXORPS(both, weights[1], weights[1]) })
		ifMode(modeConjB, func() {
			VXORPS(odd, weights[0], weights[0])
			VXORPS(even, weights[1], weights[1])
		})
	}
	stack := make([]Mem, len(weights))
	for i, weight := range weights {
		stack[i] = AllocLocal(g.Bytes)
		g.Store(stack[i], weight)
	}
	return stack
}

// joinParts combines each pair of accumulator rows into one row of scaled complex numbers, by the formula at weights.
func (t *tile) joinParts(weights []Mem) {
	joined := make([][]vec.Reg, t.rows)
	for i := range joined {
		for j := range t.vectors {
			sum := t.Mul(t.sums[2*i][j], weights[0])
			t.MulAdd(sum, t.SwapPairs(t.sums[2*i+1][j]), weights[1])
			joined[i] = append(joined[i], sum)
		}
	}
	t.sums = joined
}

// substitute emits kernel.Substitute. For each tile of X, it subtracts the product with the rows
// already solved, as multiply would, and then solves with the diagonal block while the tile is in registers.
func (g gen) substitute() {
	g.Text("substitute", fmt.Sprintf("func(from, m, n int, a *%s, aRow, aCol int, x *%[1]s, xRow int, mode uint64)", g.Element()))
	from, xRow := vec.Arg("from"), g.ArgBytes("xRow")
	w := tiling{gen: g, b: vec.ArgAt("x"), bPanel: U32(g.tileVectors() * g.Bytes), aRow: g.ArgBytes("aRow"), aCol: g.ArgBytes("aCol"), bRow: xRow, cRow: xRow}
	w.reversible = true
	firstRow := func(name string, stride vec.Int) Mem {
		p := vec.Copy(from)
		IMULQ(stride, p)
		ADDQ(vec.ArgAt(name), p)
		return spill(p)
	}
	w.a, w.c = firstRow("a", w.aRow), firstRow("x", xRow)
	m, solved := vec.Arg("m"), spill(from)
	SUBQ(from, m)
	w.walk(m, func(t *tile) {
		t.accumulate(solved)
		minusOne := g.Const(-1)
		t.eachSum(func(sum vec.Reg, x Op) { g.Horner(sum, minusOne, x) })
		for i, row := range t.sums {
			TESTQ(U32(modeUnit), vec.ArgAt("mode"))
			vec.Unless(JNE, func() {
				// Multiplying by the reciprocal would be faster, but that can overflow where the quotient does not.
				pivot := g.Broadcast(t.elementOfA(i))
				for _, x := range row {
					vec.BySize(g.Vec, VDIVPS, VDIVPD)(pivot, x, x)
				}
			})
			for below := i + 1; below < t.rows; below++ {
				a := g.Broadcast(t.elementOfA(below))
				for j, x := range row {
					g.MulSub(t.sums[below][j], a, x)
				}
			}
			ADDQ(t.aCol, t.atA)
		}
		t.store()
	}, func() { ADDQ(Imm(tileRows), solved) })
}
