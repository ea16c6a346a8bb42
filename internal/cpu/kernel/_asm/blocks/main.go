// Command blocks generates the kernels that kernel.Blocks describes.
package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"

	"github.com/backsolve/backsolve/internal/cpu/kernel/_asm/vec"
)

// These must equal kernel.TileRows and the values of kernel.Mode.
const (
	tileRows = 6

	modeAdd   = 1
	modeUnit  = 2
	modeConjA = 4
	modeConjB = 8
)

// A gen emits the kernels for one instruction set and element type.
type gen struct{ vec.Numbers }

func main() {
	for _, v := range vec.All {
		reals := gen{vec.Numbers{Vec: v, Parts: 1}}
		for _, g := range []gen{reals, {vec.Numbers{Vec: v, Parts: 2}}} {
			g.multiply()
			g.copy()
			g.peaks()
			if !v.AVX512() {
				g.permute()
			}
		}
		reals.substitute()
		reals.eliminate()
		if v.Size == 8 {
			reals.peak()
		}
		if v.Lanes() <= 8 { // A block of 16 rows would need more addresses than there are registers.
			reals.transpose()
		}
	}
	vec.Emit("..", "kernel", "blocks")
}

// scale broadcasts the float64 parameter named scale, rounded to the kernel's precision.
func (g gen) scale() vec.Reg {
	x := XMM()
	VMOVSD(vec.ArgAt("scale"), x)
	if g.Size == 4 {
		VCVTSD2SS(x, x, x)
	}
	return g.Broadcast(x)
}

// spill moves a value to the stack, since avo's register allocator does not spill.
func spill(x vec.Int) Mem {
	m := AllocLocal(8)
	MOVQ(x, m)
	return m
}

// ifMode runs body if the mode has the flag.
func ifMode(flag uint64, body func()) {
	TESTQ(U32(flag), vec.ArgAt("mode"))
	vec.Unless(JEQ, body)
}

// peak emits the loop behind kernel.Peak: independent multiply-adds, with as many accumulators as a tile has.
func (g gen) peak() {
	g.Text("peak", "func(rounds int)")
	x, y := g.Const(1), g.Const(0.5)
	if g.NEON { // Package neon would compute only one half of a uniform vector, which would double the figure.
		x = g.Or(x, g.Iota())
	}
	sums := make([]vec.Reg, tileRows*g.tileVectors())
	for i := range sums {
		sums[i] = g.Zero()
	}
	vec.Repeat(vec.ArgAt("rounds"), func() {
		for _, sum := range sums {
			g.MulAdd(sum, x, y)
		}
	})
	vec.Leave()
}
