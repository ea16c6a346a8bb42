package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"

	"github.com/backsolve/backsolve/internal/cpu/kernel/_asm/vec"
)

// permute emits kernel.Permute. It prefetches the next pivot row, which the hardware cannot predict.
func (g gen) permute() {
	g.Text("permute", fmt.Sprintf("func(from, to, n int, x *%s, xRow int, pivots *int)", g.Element()))
	i, last, pivots := vec.Arg("from"), vec.Arg("to"), vec.Arg("pivots")
	stride, width := g.ArgBytes("xRow"), spill(g.ArgBytes("n"))
	row := func(number Op) vec.Int {
		p := vec.Copy(number)
		IMULQ(stride, p)
		ADDQ(vec.ArgAt("x"), p)
		return p
	}
	loop := vec.NewLabel("permute")
	Label(string(loop))
	next := vec.Copy(i)
	CMPQ(i, last)
	vec.Unless(JEQ, func() { vec.Either(JLT, func() { INCQ(next) }, func() { DECQ(next) }) })
	here, there, ahead := row(i), row(vec.At(pivots).Idx(i, 8)), row(vec.At(pivots).Idx(next, 8))
	rest := vec.Copy(width)
	swap := func(bytes int) {
		x, y := piece(bytes), piece(bytes)
		move(bytes)(vec.At(here), x)
		move(bytes)(vec.At(there), y)
		move(bytes)(y, vec.At(here))
		move(bytes)(x, vec.At(there))
		ADDQ(Imm(uint64(bytes)), here)
		ADDQ(Imm(uint64(bytes)), there)
	}
	vec.Chunks(rest, 64, func() {
		PREFETCHT0(vec.At(ahead))
		ADDQ(Imm(64), ahead)
		swap(32)
		swap(32)
	})
	g.eachPiece(rest, 32, swap)
	CMPQ(i, last)
	MOVQ(next, i)
	JNE(loop)
	vec.Leave()
}

// eachPiece handles a remainder of rest bytes in power-of-two pieces: it runs body for each set bit, from most down.
func (g gen) eachPiece(rest vec.Int, most int, body func(bytes int)) {
	for bytes := most; bytes >= g.Size*g.Parts; bytes /= 2 {
		TESTQ(U32(bytes), rest)
		vec.Unless(JEQ, func() { body(bytes) })
	}
}

// piece returns a register that can hold the given number of bytes.
func piece(bytes int) Op {
	if bytes == 32 {
		return YMM()
	}
	return XMM()
}

// move returns the instruction that loads or stores the given number of bytes.
func move(bytes int) func(...Op) {
	return map[int]func(...Op){4: VMOVSS, 8: VMOVSD, 16: VMOVUPS, 32: VMOVUPS}[bytes]
}
