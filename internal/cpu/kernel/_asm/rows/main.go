// Command rows generates the kernel behind kernel.CopyRows.
package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"

	"github.com/backsolve/backsolve/internal/cpu/kernel/_asm/vec"
)

func main() {
	copyRows("copyRowsAVX2")
	copyRows("copyRowsNEON")
	vec.Emit("..", "kernel", "rows")
}

// copyRows emits loops for each size of move from 64 bytes down to 4, and rows use the largest that fits in them.
// A row's last move overlaps the one before it, so that no remainder loop is needed.
func copyRows(name string) {
	TEXT(name, NOSPLIT, "func(n, width int, dst *byte, dstStep int, src *byte, srcStep int, rows *int)")
	Pragma("noescape")
	n, width, dst, dstStep := vec.Arg("n"), vec.Arg("width"), vec.Arg("dst"), vec.Arg("dstStep")
	src, srcStep, rows := vec.Arg("src"), vec.Arg("srcStep"), vec.Arg("rows")
	eachRow := func(row func(from vec.Int)) {
		TESTQ(rows, rows)
		vec.Unless(JNE, func() {
			vec.Repeat(n, func() {
				row(src)
				ADDQ(dstStep, dst)
				ADDQ(srcStep, src)
			})
			vec.Leave()
		})
		vec.Repeat(n, func() {
			from := vec.Copy(vec.At(rows))
			IMULQ(srcStep, from)
			ADDQ(src, from)
			row(from)
			ADDQ(dstStep, dst)
			ADDQ(Imm(8), rows)
		})
		vec.Leave()
	}
	const most = 64
	for bytes := most; bytes >= 4; bytes /= 2 {
		CMPQ(width, Imm(uint64(bytes)))
		vec.Unless(JNE, func() { eachRow(func(from vec.Int) { move(bytes, vec.At(from), vec.At(dst)) }) })
		CMPQ(width, Imm(uint64(bytes)))
		vec.Unless(JLT, func() {
			last := vec.Address(vec.At(width).Offset(-bytes))
			eachRow(func(from vec.Int) {
				at := GP64()
				XORQ(at, at)
				loop := vec.NewLabel("along")
				Label(string(loop))
				move(bytes, vec.At(from).Idx(at, 1), vec.At(dst).Idx(at, 1))
				if bytes == most {
					ADDQ(Imm(most), at)
					CMPQ(at, last)
					JLT(loop)
				}
				move(bytes, vec.At(from).Idx(last, 1), vec.At(dst).Idx(last, 1))
			})
		})
	}
	RET()
}

func move(bytes int, from, to Mem) {
	instruction := map[int]func(...Op){4: VMOVSS, 8: VMOVSD, 16: VMOVUPS, 32: VMOVUPS, 64: VMOVUPS}[bytes]
	for done := 0; done < bytes; done += 32 {
		x := XMM()
		if bytes >= 32 {
			x = YMM()
		}
		instruction(from.Offset(done), x)
		instruction(x, to.Offset(done))
	}
}
