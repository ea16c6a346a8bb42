package vec

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

// Numbers are the real numbers of a kind of vector, or the complex ones, which have two parts.
type Numbers struct {
	Vec
	Parts int
}

// Element is the Go type of a number.
func (n Numbers) Element() string {
	if n.Parts == 2 {
		return BySize(n.Vec, "complex64", "complex128")
	}
	return n.Type()
}

// Text begins the version of a kernel for these numbers.
func (n Numbers) Text(name, signature string) {
	if name = n.Name(name); n.Parts == 2 {
		name += "Complex"
	}
	TEXT(name, NOSPLIT, signature)
	Pragma("noescape")
}

// ArgBytes loads a parameter that counts numbers, as a count of bytes.
func (n Numbers) ArgBytes(name string) Int {
	r := Arg(name)
	IMUL3Q(Imm(uint64(n.Size*n.Parts)), r, r)
	return r
}

// ArgAt is where the caller put an argument.
func ArgAt(name string) Mem {
	basic, err := Param(name).Resolve()
	check(err)
	return basic.Addr
}
