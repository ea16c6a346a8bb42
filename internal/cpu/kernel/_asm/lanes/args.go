package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"

	"github.com/backsolve/backsolve/internal/cpu/kernel/_asm/vec"
)

// A gen writes one kernel for one kind of vector and number.
type gen struct {
	vec.Vec
	parts    int     // vectors in a cell
	args     vec.Int // points to a struct of argsType
	argsType string
	ahead    vec.Int // the field Ahead
}

func (g gen) field(name string) Mem { return vec.Field(g.args, g.argsType, name) }

// scale returns a float64 field in every lane.
func (g gen) scale(field Mem) vec.Reg {
	if g.Size == 8 {
		return g.Broadcast(field)
	}
	x := XMM()
	VXORPS(x, x, x)
	VCVTSD2SS(field, x, x)
	return g.Broadcast(x)
}

// A line is a kernel.Line, with a register that points into the current block.
type line struct {
	p          vec.Int
	step, next Mem
}

func (g gen) line(name string) line {
	at := g.field(name)
	return line{p: vec.Copy(at), step: at.Offset(8), next: at.Offset(16)}
}

func (l line) head() Mem { return vec.At(l.p) }

// fork returns a line that moves without l.
func (l line) fork() line { return line{vec.Copy(l.p), l.step, l.next} }

// advance moves l to its next cell and returns that cell.
func (l line) advance() Mem {
	ADDQ(l.step, l.p)
	return l.head()
}

// each runs body on n ≥ 1 cells of l.
func (l line) each(n Op, body func(cell Mem)) {
	l = l.fork()
	vec.Repeat(n, func() {
		body(l.head())
		l.advance()
	})
}

// unrolled runs body on n cells of l, without a loop.
func (l line) unrolled(n int, body func(j int, cell Mem)) {
	l = l.fork()
	body(0, l.head())
	for j := 1; j < n; j++ {
		body(j, l.advance())
	}
}

// eachAfterHead is each without the first cell.
func (l line) eachAfterHead(n Op, body func(cell Mem)) {
	l = l.fork()
	vec.RepeatAny(lessOne(n), func() { body(l.advance()) })
}

// eachButLast is each without the last cell.
func (l line) eachButLast(n Op, body func(cell Mem)) {
	l = l.fork()
	vec.RepeatAny(lessOne(n), func() {
		body(l.head())
		l.advance()
	})
}

func lessOne(n Op) vec.Int {
	r := vec.Copy(n)
	DECQ(r)
	return r
}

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

// The sizes of a cache line, and of what kernel.LaneArgs.Pace stands for.
const (
	cacheLine = 64
	fullPace  = 3 * cacheLine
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

func (g gen) leave() {
	if g.ahead != nil {
		MOVQ(g.ahead, g.field("Ahead"))
	}
	vec.Leave()
}

// skip moves p on by n·stride.
func skip(p vec.Int, n, stride Op) {
	offset := vec.Copy(n)
	IMULQ(stride, offset)
	ADDQ(offset, p)
}
