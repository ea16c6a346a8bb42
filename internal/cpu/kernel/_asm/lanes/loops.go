package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"

	"github.com/backsolve/backsolve/internal/cpu/kernel/_asm/vec"
)

// blocks runs body with the lines at each block in turn.
func (g gen) blocks(body func(), lines ...line) {
	vec.Repeat(g.field("Blocks"), func() {
		body()
		g.prefetch(2 * g.Bytes)
		for _, l := range lines {
			ADDQ(l.next, l.p)
		}
	})
}

const (
	cacheLine = 64
	fullPace  = 3 * cacheLine // kernel.FullPace
)

// prefetch takes enough paces through the next group to cover some bytes, and half as many again.
func (g gen) prefetch(bytes int) {
	for done := 0; done < bytes*3/2; done += fullPace {
		for at := 0; at < fullPace; at += cacheLine {
			PREFETCHT1(vec.At(g.ahead).Offset(at))
		}
		ADDQ(g.field("Pace"), g.ahead)
	}
}

// tiles covers Width with tiles of the given width, and one of what is left. Body
// gets the index of its tile's first column.
func (g gen) tiles(widest int, body func(first Op, width int)) {
	first, left := AllocLocal(8), AllocLocal(8)
	MOVQ(U32(0), first)
	MOVQ(vec.Copy(g.field("Width")), left)
	vec.Chunks(left, widest, func() {
		body(first, widest)
		ADDQ(U8(widest), first)
	})
	done := vec.NewLabel("done")
	for width := range widest {
		CMPQ(left, U8(width))
		vec.Unless(JNE, func() {
			if width > 0 {
				body(first, width)
			}
			JMP(done)
		})
	}
	Label(string(done))
}

// leave ends a kernel.
func (g gen) leave() {
	if g.ahead != nil {
		MOVQ(g.ahead, g.field("Ahead"))
	}
	vec.Leave()
}
