// Command eigen generates the kernels that kernel.Passes and kernel.Secular describe.
package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"

	"github.com/backsolve/backsolve/internal/cpu/kernel/_asm/vec"
)

// A gen emits the kernels for one instruction set and element type.
type gen struct{ vec.Numbers }

func main() {
	for _, v := range vec.All {
		reals := gen{vec.Numbers{Vec: v, Parts: 1}}
		for _, g := range []gen{reals, {vec.Numbers{Vec: v, Parts: 2}}} {
			g.dots(false)
			g.dots(true)
		}
		if v.Size == 8 {
			reals.rotate()
			reals.sums()
			reals.weights()
			reals.columns()
		}
	}
	vec.Emit("..", "kernel", "eigen")
}

// upTo emits a loop over the offsets 0, step, 2·step and so on below end, which must be positive.
func upTo(end vec.Int, step int, body func(offset vec.Int)) {
	offset, loop := vec.Copy(U32(0)), vec.NewLabel("loop")
	Label(string(loop))
	body(offset)
	ADDQ(U32(step), offset)
	CMPQ(offset, end)
	JLT(loop)
}

// argPlus returns the address offset bytes past a pointer parameter.
func argPlus(name string, offset vec.Int) Mem { return vec.At(vec.Arg(name)).Idx(offset, 1) }
