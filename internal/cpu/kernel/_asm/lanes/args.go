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
func (g gen) scale(field Mem) vec.Reg { return g.Scalar(field) }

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

// skip moves p on by n·stride.
func skip(p vec.Int, n, stride Op) {
	offset := vec.Copy(n)
	IMULQ(stride, offset)
	ADDQ(offset, p)
}

// A stride is a distance in bytes, and three times that.
type stride struct{ once, thrice vec.Int }

func newStride(bytes Op) stride {
	once := vec.Copy(bytes)
	return stride{once, vec.Triple(once)}
}

func (s stride) from(p vec.Int, n int) func(int) Mem { return vec.Strided(p, s.once, s.thrice, n) }
