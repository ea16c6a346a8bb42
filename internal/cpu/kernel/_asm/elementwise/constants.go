package main

import (
	"slices"

	. "github.com/mmcloughlin/avo/build"

	"github.com/backsolve/backsolve/internal/cpu/kernel/_asm/vec"
)

// reserved is the number of vector registers that are left for a kernel's temporaries.
const reserved = 11

// hoisted lists the constants that the kernel being generated keeps in registers.
var hoisted struct {
	values    []float64
	registers []reg
}

// constant returns x in a register that must not be written. Constants are hoisted out of the loop while
// registers last, since reloading a series' coefficients for each vector would take longer than the arithmetic.
func constant(v vec.Vec, x float64) reg {
	i := slices.Index(hoisted.values, x)
	if i < 0 {
		if i = len(hoisted.values); i == v.Regs()-reserved {
			return v.Const(x)
		}
		hoisted.values, hoisted.registers = append(hoisted.values, x), append(hoisted.registers, v.New())
	}
	return hoisted.registers[i]
}

// withConstants emits body, which must end in a return, and the loads of its hoisted constants. Those are
// known only once body has been generated, so the loads follow it in the text, and the entry jumps to them.
func withConstants(v vec.Vec, body func()) {
	hoisted.values, hoisted.registers = nil, nil
	loads, start := vec.NewLabel("loads"), vec.NewLabel("start")
	JMP(loads)
	Label(string(start))
	body()
	Label(string(loads))
	for i, x := range hoisted.values {
		v.Move(hoisted.registers[i], v.Const(x))
	}
	JMP(start)
}
