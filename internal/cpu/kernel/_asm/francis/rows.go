package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"

	"github.com/backsolve/backsolve/internal/cpu/kernel/_asm/vec"
)

// reflectRows writes the kernel for the rows of a single matrix, and returns its name.
func reflectRows(v vec.Vec) string {
	name := v.Name("francisReflectRows")
	TEXT(name, NOSPLIT, "func(n int, x *byte, down int, tau, v1, v2 float64)")
	g, n, x := gen{Vec: v, down: vec.Arg("down")}, vec.Arg("n"), vec.Arg("x")
	tau, v1, v2 := g.number("tau"), g.number("v1"), g.number("v2")
	r := reflector{[]vec.Reg{v1, v2}, []vec.Reg{tau, g.Mul(tau, v1), g.Mul(tau, v2)}}
	row := func(i int) Mem { return g.cell(x, i, 0) }
	vec.Chunks(n, g.Lanes(), func() {
		r.apply(g, row)
		ADDQ(U8(g.Bytes), x)
	})
	TESTQ(n, n)
	vec.Unless(JEQ, func() {
		rest := g.First(n)
		r.applyBy(g, func(i int) vec.Reg { return g.LoadIf(rest, row(i)) }, func(i int, x vec.Reg) { g.StoreIf(row(i), rest, x) })
	})
	vec.Leave()
	return name
}

// number returns a float64 parameter in every lane.
func (g gen) number(name string) vec.Reg {
	if g.Size == 8 {
		return g.Broadcast(vec.ArgAt(name))
	}
	x := XMM()
	VXORPS(x, x, x)
	VCVTSD2SS(vec.ArgAt(name), x, x)
	return g.Broadcast(x)
}
