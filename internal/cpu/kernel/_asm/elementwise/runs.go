package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"

	"github.com/backsolve/backsolve/internal/cpu/kernel/_asm/vec"
)

// eachRun emits a kernel that loops over one or more runs of n consecutive elements. The body
// gets the pointers, a copy of n, and the mask of the remainder after the last whole vector.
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

// fold emits a kernel that reduces each run of x to one element of dst. It applies flip, which must be
// its own inverse, to the elements and to the result. With negation, that makes a maximum of a minimum.
func fold(v vec.Vec, name string, identity float64, flip func(x reg) reg, combine func(x, y reg) reg) {
	eachRun(v, name, func(dst, x, left vec.Int, tail vec.Mask) {
		none := v.Const(identity)
		total := v.Load(none)
		take := func(parts ...reg) {
			vec.Chunks(left, len(parts)*v.Lanes(), func() {
				for i, part := range parts {
					v.Move(part, combine(part, flip(v.Load(vec.At(x).Offset(i*v.Bytes)))))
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
		all := combine(total, v.Select(tail, flip(v.LoadIf(tail, vec.At(x))), none))
		for bytes := v.Bytes / 2; bytes >= v.Size; bytes /= 2 {
			all = combine(all, exchange(v, all, bytes))
		}
		vec.BySize(v, VMOVSS, VMOVSD)(flip(all).AsX(), vec.At(dst))
		LEAQ(vec.At(x).Idx(left, uint8(v.Size)), x)
		ADDQ(U8(v.Size), dst)
	})
}

// exchange swaps adjacent groups of the given number of bytes: one butterfly step of a horizontal reduction.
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

// repeat emits a kernel that fills each run of dst with one element of x.
// A run's last vector overlaps the one before, if there is one, since masked stores are slow.
func repeat(v vec.Vec) {
	eachRun(v, "repeat", func(dst, x, left vec.Int, tail vec.Mask) {
		value := v.Broadcast(vec.At(x))
		vec.Chunks(left, v.Lanes(), func() {
			v.Store(vec.At(dst), value)
			ADDQ(U8(v.Bytes), dst)
		})
		end := vec.At(dst).Idx(left, uint8(v.Size))
		CMPQ(vec.ArgAt("n"), Imm(uint64(v.Lanes())))
		vec.Either(JGE, func() { v.Store(end.Offset(-v.Bytes), value) }, func() { v.StoreIf(vec.At(dst), tail, value) })
		LEAQ(end, dst)
		ADDQ(U8(v.Size), x)
	})
}
