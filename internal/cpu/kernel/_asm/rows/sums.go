package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"

	"github.com/backsolve/backsolve/internal/cpu/kernel/_asm/vec"
)

// addRows emits the kernel of kernel.AddRows, for terms of v's precision.
func addRows(v vec.Vec) {
	TEXT(v.Name("addRows"), NOSPLIT, fmt.Sprintf("func(n, cols int, sums *float64, to *int, src *%s, from *int)", v.Type()))
	Pragma("noescape")
	wide := vec.Vec{Bytes: v.Bytes, Size: 8, NEON: v.NEON}
	n, cols, sums, to, src, from := vec.Arg("n"), vec.Arg("cols"), vec.Arg("sums"), vec.Arg("to"), vec.Arg("src"), vec.Arg("from")
	sumsStep, srcStep := vec.Copy(cols), vec.Copy(cols)
	SHLQ(U8(3), sumsStep)
	SHLQ(U8(vec.BySize(v, 2, 3)), srcStep)
	widen := func(x Op) Op {
		if v.Size == 8 {
			return x
		}
		if r, ok := x.(vec.Reg); ok {
			x = r.AsX()
		}
		r := wide.New()
		VCVTPS2PD(x, r)
		return r
	}
	add := func(terms, ahead vec.Int) {
		sum, term, left := listed(sums, sumsStep, to), vec.Copy(terms), vec.Copy(cols)
		PREFETCHT0(vec.At(ahead).Idx(srcStep, 1).Offset(-1))
		PREFETCHT0(vec.At(ahead))
		for _, count := range []int{cacheLine / v.Size, wide.Lanes(), 1} {
			vec.Chunks(left, count, func() {
				if count*v.Size == cacheLine {
					PREFETCHT0(vec.At(ahead))
					ADDQ(U8(cacheLine), ahead)
				}
				if count == 1 {
					VMOVSD(wide.Add(wide.Broadcast(vec.At(sum)), widen(v.Broadcast(vec.At(term)))).AsX(), vec.At(sum))
				}
				for j := 0; j+wide.Lanes() <= count; j += wide.Lanes() {
					at := vec.At(sum).Offset(j * wide.Size)
					wide.Store(at, wide.Add(wide.Load(at), widen(vec.At(term).Offset(j*v.Size))))
				}
				ADDQ(U32(count*wide.Size), sum)
				ADDQ(U32(count*v.Size), term)
			})
		}
		ADDQ(U8(8), to)
	}
	TESTQ(from, from)
	vec.Unless(JNE, func() {
		vec.Repeat(n, func() {
			add(src, vec.Address(vec.At(src).Idx(srcStep, rowsAhead)))
			ADDQ(srcStep, src)
		})
		vec.Leave()
	})
	eachListed(n, src, srcStep, from, add)
	vec.Leave()
}

// narrow emits the kernel of kernel.Narrow.
func narrow(set string) {
	TEXT("narrow"+set, NOSPLIT, "func(quads int, dst *float32, src *float64)")
	Pragma("noescape")
	dst, src := vec.Arg("dst"), vec.Arg("src")
	vec.Repeat(vec.Arg("quads"), func() {
		x := XMM()
		VCVTPD2PSY(vec.At(src), x)
		VMOVUPS(x, vec.At(dst))
		ADDQ(U8(vec.QuadBytes), dst)
		ADDQ(U8(2*vec.QuadBytes), src)
	})
	vec.Leave()
}
