package main

import (
	"slices"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"

	"github.com/backsolve/backsolve/internal/cpu/kernel/_asm/vec"
)

// listed holds the functions that take less time on a few vectors than a call from Go does.
func listed() []function {
	cheap := []string{"neg", "abs", "sqrt", "add", "sub", "mul", "div", "maximum", "minimum", "less", "chain", "chainDiv", "where"}
	return append(slices.DeleteFunc(slices.Clone(functions), func(f function) bool { return !slices.Contains(cheap, f.name) }),
		unary("load", func(_ vec.Vec, x reg) reg { return x }))
}

// withProducts are x + y·z and x − y·z. They round twice, as the two calls that each replaces do.
var withProducts = []function{
	{arity: 3, apply: func(v vec.Vec, x []reg) reg { return v.Add(x[0], v.Mul(x[1], x[2])) }},
	{arity: 3, apply: func(v vec.Vec, x []reg) reg { return v.Sub(x[0], v.Mul(x[1], x[2])) }},
}

// list emits the kernel that makes each of a list of calls, up to one of no bytes.
func list(v vec.Vec) {
	call := vec.StructText(v.Name("list"), "call")
	field := func(name string) Mem { return vec.Field(call, "call", name) }
	next, done := vec.NewLabel("next"), vec.NewLabel("done")
	Label(string(next))
	bytes, kind, dst, offset := vec.Copy(field("bytes")), vec.Copy(field("kind")), vec.Copy(field("dst")), vec.Copy(U32(0))
	TESTQ(bytes, bytes)
	JEQ(done)
	var choose func(first int, fs []function)
	choose = func(first int, fs []function) {
		if half := len(fs) / 2; half > 0 {
			CMPQ(kind, U8(first+half))
			vec.Unless(JGE, func() { choose(first, fs[:half]) })
			choose(first+half, fs[half:])
			return
		}
		var sources []vec.Int
		for i := range fs[0].arity {
			sources = append(sources, vec.Copy(field("args").Offset(8*i)))
		}
		along := vec.NewLabel("along")
		Label(string(along))
		var x []reg
		for _, p := range sources {
			x = append(x, v.Load(vec.At(p).Idx(offset, 1)))
		}
		v.Store(vec.At(dst).Idx(offset, 1), fs[0].apply(v, x))
		ADDQ(U8(v.Bytes), offset)
		CMPQ(offset, bytes)
		JLT(along)
		ADDQ(U8(callBytes), call)
		JMP(next)
	}
	choose(0, slices.Concat(listed(), withProducts))
	Label(string(done))
	vec.Leave()
}

const callBytes = 48
