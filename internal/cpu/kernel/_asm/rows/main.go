// Command rows generates the kernels behind kernel.CopyRows, AddRows and Narrow. They wait for memory, so AVX-512 has none of its own.
package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"

	"github.com/backsolve/backsolve/internal/cpu/kernel/_asm/vec"
)

func main() {
	for _, v := range vec.All {
		if v.AVX512() {
			continue
		}
		if addRows(v); v.Size == 4 {
			copyRows("copyRows" + v.Set())
			narrow(v.Set())
		}
	}
	vec.Emit("..", "kernel", "rows")
}

const (
	cacheLine = 64
	rowsAhead = 8 // are prefetched
)

// listed returns the address of the row whose index is at list.
func listed(rows, step, list vec.Int) vec.Int {
	row := vec.Copy(vec.At(list))
	IMULQ(step, row)
	ADDQ(rows, row)
	return row
}

// eachListed runs body on n listed rows, each with a later one to prefetch.
func eachListed(n, rows, step, list vec.Int, body func(row, ahead vec.Int)) {
	last := vec.Address(vec.At(list).Idx(n, 8).Offset(-8))
	vec.Repeat(n, func() {
		later := vec.Address(vec.At(list).Offset(8 * rowsAhead))
		CMPQ(later, last)
		CMOVQHI(last, later)
		body(listed(rows, step, list), listed(rows, step, later))
		ADDQ(U8(8), list)
	})
}

// copyRows emits loops for each size of move from 64 bytes down to 4, and rows use the largest that fits in them.
// A row's last move overlaps the one before it, so that no remainder loop is needed.
func copyRows(name string) {
	TEXT(name, NOSPLIT, "func(n, width int, dst *byte, dstStep int, src *byte, srcStep int, rows *int)")
	Pragma("noescape")
	n, width, dst, dstStep := vec.Arg("n"), vec.Arg("width"), vec.Arg("dst"), vec.Arg("dstStep")
	src, srcStep, rows := vec.Arg("src"), vec.Arg("srcStep"), vec.Arg("rows")
	eachRow := func(row func(from, ahead vec.Int)) {
		TESTQ(rows, rows)
		vec.Unless(JNE, func() {
			vec.Repeat(n, func() {
				row(src, nil)
				ADDQ(dstStep, dst)
				ADDQ(srcStep, src)
			})
			vec.Leave()
		})
		eachListed(n, src, srcStep, rows, func(from, ahead vec.Int) {
			PREFETCHT0(vec.At(ahead).Idx(width, 1).Offset(-1))
			row(from, ahead)
			ADDQ(dstStep, dst)
		})
		vec.Leave()
	}
	const most = 64
	for bytes := most; bytes >= 4; bytes /= 2 {
		CMPQ(width, Imm(uint64(bytes)))
		vec.Unless(JNE, func() { eachRow(func(from, _ vec.Int) { move(bytes, vec.At(from), vec.At(dst)) }) })
		CMPQ(width, Imm(uint64(bytes)))
		vec.Unless(JLT, func() {
			last := vec.Address(vec.At(width).Offset(-bytes))
			eachRow(func(from, ahead vec.Int) {
				at := GP64()
				XORQ(at, at)
				loop := vec.NewLabel("along")
				Label(string(loop))
				move(bytes, vec.At(from).Idx(at, 1), vec.At(dst).Idx(at, 1))
				if bytes == most {
					if ahead != nil {
						PREFETCHT0(vec.At(ahead).Idx(at, 1))
					}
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
