// Command eigen generates the kernels that kernel.Passes and kernel.Secular describe.
package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"

	"github.com/backsolve/backsolve/internal/cpu/kernel/_asm/vec"
)

// A gen writes kernels for real numbers, or for complex ones, which have two parts.
type gen struct {
	vec.Vec
	parts int
}

func main() {
	for _, v := range vec.All {
		reals := gen{v, 1}
		for _, g := range []gen{reals, {v, 2}} {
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

// element is the Go type of a number.
func (g gen) element() string {
	if g.parts == 2 {
		return vec.BySize(g.Vec, "complex64", "complex128")
	}
	return g.Type()
}

func (g gen) text(name, signature string) {
	if name = g.Name(name); g.parts == 2 {
		name += "Complex"
	}
	TEXT(name, NOSPLIT, signature)
	Pragma("noescape")
}

// bytes loads a parameter that counts elements, as a number of bytes.
func (g gen) bytes(name string) vec.Int {
	r := vec.Arg(name)
	IMUL3Q(Imm(uint64(g.Size*g.parts)), r, r)
	return r
}

// param is where the caller put an argument.
func param(name string) Mem {
	basic, err := Param(name).Resolve()
	if err != nil {
		panic(err)
	}
	return basic.Addr
}

// upTo runs body, at least once, for offsets from 0 to below end.
func upTo(end vec.Int, step int, body func(offset vec.Int)) {
	offset, loop := vec.Copy(U32(0)), vec.NewLabel("loop")
	Label(string(loop))
	body(offset)
	ADDQ(U32(step), offset)
	CMPQ(offset, end)
	JLT(loop)
}

// in is a place in the array that a parameter points to.
func in(name string, offset vec.Int) Mem { return vec.At(vec.Arg(name)).Idx(offset, 1) }
