package main

import (
	"slices"

	. "github.com/mmcloughlin/avo/build"

	"github.com/backsolve/backsolve/internal/cpu/kernel/_asm/vec"
)

// working is how many registers a kernel needs besides its constants.
const working = 10

// hoisted lists the constants that the kernel being written keeps in registers.
var hoisted struct {
	values    []float64
	registers []reg
}

// constant returns x in a register that must not be written. Loading a series' coefficients
// afresh for each vector would take longer than the arithmetic, so they stay as far as they fit.
func constant(v vec.Vec, x float64) reg {
	i := slices.Index(hoisted.values, x)
	if i < 0 {
		if i = len(hoisted.values); i == v.Regs()-working {
			return v.Const(x)
		}
		hoisted.values, hoisted.registers = append(hoisted.values, x), append(hoisted.registers, v.New())
	}
	return hoisted.registers[i]
}

// withConstants writes a body that ends the kernel. Its constants are known only afterwards,
// so their loads come last in the text, and are run first.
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
