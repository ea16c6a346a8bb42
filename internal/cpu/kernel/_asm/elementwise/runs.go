package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"

	"github.com/backsolve/backsolve/internal/cpu/kernel/_asm/vec"
)

// eachRun writes a kernel that goes through runs of n elements, one run at least. The
// body gets the pointers, a copy of n, and the mask of the elements after the last whole vector.
func eachRun(v vec.Vec, name string, body func(dst, x, left vec.Int, tail vec.Mask)) {
	TEXT(v.Name(name), NOSPLIT, fmt.Sprintf("func(dst, x *%s, n, runs int)", v.Type()))
	Pragma("noescape")
	dst, x, n := vec.Arg("dst"), vec.Arg("x"), vec.Arg("n")
	rest := vec.Copy(n)
	ANDQ(Imm(uint64(v.Lanes()-1)), rest)
	tail := v.First(rest)
	vec.Repeat(vec.Arg("runs"), func() { body(dst, x, vec.Copy(n), tail) })
	vec.Leave()
}

// fold writes a kernel that combines each run of x into one element of dst.
// The elements go in through turn, which is its own inverse, and the result comes out through it.
func fold(v vec.Vec, name string, identity float64, turn func(x reg) reg, combine func(x, y reg) reg) {
	eachRun(v, name, func(dst, x, left vec.Int, tail vec.Mask) {
		none := v.Const(identity)
		total := v.Load(none)
		take := func(parts ...reg) {
			vec.Chunks(left, len(parts)*v.Lanes(), func() {
				for i, part := range parts {
					v.Move(part, combine(part, turn(v.Load(vec.At(x).Offset(i*v.Bytes)))))
				}
				ADDQ(U32(len(parts)*v.Bytes), x)
			})
		}
		CMPQ(left, Imm(uint64(4*v.Lanes())))
		vec.Unless(JLT, func() {
			a, b, c := v.Load(none), v.Load(none), v.Load(none)
			take(total, a, b, c)
			v.Move(total, combine(combine(total, a), combine(b, c)))
		})
		take(total)
		all := combine(total, v.Select(tail, turn(v.LoadIf(tail, vec.At(x))), none))
		for bytes := v.Bytes / 2; bytes >= v.Size; bytes /= 2 {
			all = combine(all, exchange(v, all, bytes))
		}
		vec.BySize(v, VMOVSS, VMOVSD)(turn(all).AsX(), vec.At(dst))
		LEAQ(vec.At(x).Idx(left, uint8(v.Size)), x)
		ADDQ(U8(v.Size), dst)
	})
}

// exchange swaps each piece of x, of the given size, with its neighbour.
func exchange(v vec.Vec, x reg, bytes int) reg {
	const pairs, halves = U8(0b10_11_00_01), U8(0b01_00_11_10)
	r := v.New()
	switch {
	case bytes == 32:
		VSHUFF32X4(halves, x, x, r)
	case bytes == 16 && v.AVX512():
		VSHUFF32X4(pairs, x, x, r)
	case bytes == 16:
		VPERM2F128(U8(1), x, x, r)
	case bytes == 8:
		VPERMILPS(halves, x, r)
	default:
		VPERMILPS(pairs, x, r)
	}
	return r
}

// repeat writes a kernel that fills each run of dst with one element of x.
func repeat(v vec.Vec) {
	eachRun(v, "repeat", func(dst, x, left vec.Int, tail vec.Mask) {
		value := v.Broadcast(vec.At(x))
		vec.Chunks(left, v.Lanes(), func() {
			v.Store(vec.At(dst), value)
			ADDQ(U8(v.Bytes), dst)
		})
		v.StoreIf(vec.At(dst), tail, value)
		LEAQ(vec.At(dst).Idx(left, uint8(v.Size)), dst)
		ADDQ(U8(v.Size), x)
	})
}
