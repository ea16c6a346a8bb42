package vec

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

// Numbers is the element type of a kernel: a Vec's real type, or the complex type made of it.
type Numbers struct {
	Vec
	Parts int // 1 for real numbers, 2 for complex ones
}

// Element is the Go type of a number.
func (n Numbers) Element() string {
	if n.Parts == 2 {
		return BySize(n.Vec, "complex64", "complex128")
	}
	return n.Type()
}

// Text declares a kernel, with a name that ends in the instruction set and the element type.
func (n Numbers) Text(name, signature string) {
	if name = n.Name(name); n.Parts == 2 {
		name += "Complex"
	}
	TEXT(name, NOSPLIT, signature)
	Pragma("noescape")
}

// ArgBytes loads a parameter that counts elements, and converts it to bytes.
func (n Numbers) ArgBytes(name string) Int {
	r := Arg(name)
	IMUL3Q(Imm(uint64(n.Size*n.Parts)), r, r)
	return r
}

// ArgAt returns an argument's stack slot, for use as a memory operand.
func ArgAt(name string) Mem {
	basic, err := Param(name).Resolve()
	check(err)
	return basic.Addr
}
