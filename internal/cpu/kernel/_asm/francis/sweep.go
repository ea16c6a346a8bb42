package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"

	"github.com/backsolve/backsolve/internal/cpu/kernel/_asm/vec"
)

// sweep takes each step on all the blocks before the next, which needs its result.
func (g gen) sweep() {
	// These say where the step is: as a vector, as an integer, and in bytes along a row and along the diagonal.
	row, k, along, diagonal := g.Zero(), vec.Copy(U32(0)), AllocLocal(8), AllocLocal(8)
	MOVQ(U32(0), along)
	MOVQ(U32(0), diagonal)
	step := func(rows int, top bool) {
		g.blocks(func(offset, state vec.Int) {
			p := sum(g.field("H"), offset, diagonal)
			r := g.moveBulge(p, state, row, rows, top)
			vec.Repeat(difference(g.field("Columns"), k), func() {
				r.apply(g, func(i int) Mem { return g.cell(p, i, 0) })
				ADDQ(U8(g.Bytes), p)
			})
			columns := func(matrix string, count Op) {
				p := sum(g.field(matrix), offset, along)
				vec.RepeatAny(count, func() {
					r.apply(g, func(j int) Mem { return g.cell(p, 0, j) })
					ADDQ(g.down, p)
				})
			}
			height, width := sum(k, U8(4)), vec.Copy(g.field("Width"))
			CMPQ(height, width)
			CMOVQGT(width, height)
			columns("H", height)
			columns("Z", g.field("Rows"))
		})
		g.Move(row, g.Add(row, g.Const(1)))
		INCQ(k)
		MOVQ(sum(along, U8(g.Bytes)), along)
		MOVQ(sum(diagonal, g.down, U8(g.Bytes)), diagonal)
	}
	step(3, true)
	vec.RepeatAny(difference(g.field("Width"), U8(3)), func() { step(3, false) })
	step(2, false)
}

// A reflector is I − τ·v·vᵀ, for a v of two or three elements whose first is 1.
type reflector struct {
	v      []vec.Reg // without that 1
	scaled []vec.Reg // τ·v
}

// moveBulge returns the reflector for the rows from the diagonal element at p, and applies it to the column before, unless
// that is the top. The lanes whose sweep starts here take the state's column. Where there is no bulge, τ and v are 0.
func (g gen) moveBulge(p, state vec.Int, row vec.Reg, rows int, top bool) reflector {
	starts, zero := g.Compare(row, vec.Equal, g.cell(state, 0, 0)), g.Zero()
	x := make([]vec.Reg, rows)
	for i := range x {
		bulge := zero
		if !top {
			bulge = g.Load(g.cell(p, i, -1))
		}
		x[i] = g.Select(starts, g.cell(state, 0, 1+i), bulge)
	}
	signBit, tail := g.SignBit(), zero
	for _, element := range x[1:] {
		tail = g.Max(tail, g.Abs(element, signBit))
	}
	idle, scale := g.Compare(tail, vec.Equal, zero), g.normalizer(g.Max(tail, g.Abs(x[0], signBit)))
	g.Horner(x[0], scale, zero) // This makes −0 into 0, since a zero's sign depends on the other lanes.
	squares := g.Mul(x[0], x[0])
	for i := 1; i < rows; i++ {
		x[i] = g.Mul(x[i], scale)
		g.MulAdd(squares, x[i], x[i])
	}
	norm := g.Or(g.Sqrt(squares), g.And(x[0], signBit))
	if !top {
		beta := g.Select(idle, g.cell(p, 0, -1), g.Div(g.Xor(norm, signBit), scale))
		g.Store(g.cell(p, 0, -1), g.Select(starts, zero, beta))
		for i := 1; i < rows; i++ {
			g.Store(g.cell(p, i, -1), zero)
		}
	}
	head := g.Add(x[0], norm)
	r := reflector{scaled: []vec.Reg{g.Select(idle, zero, g.Div(head, norm))}}
	for _, element := range x[1:] {
		v := g.Select(idle, zero, g.Div(element, head))
		r.v, r.scaled = append(r.v, v), append(r.scaled, g.Mul(v, r.scaled[0]))
	}
	return r
}

// normalizer returns the power of two that brings m ≥ 0 into [1, 2), or as near as a normal number can, for an m far from overflow.
func (g gen) normalizer(m vec.Reg) vec.Reg {
	fraction, bias := vec.BySize(g.Vec, 23, 52), vec.BySize[uint64](g.Vec, 127, 1023)
	return g.SubInt(g.Bits(2*bias<<fraction), g.And(m, g.Bits((2*bias+1)<<fraction)))
}

// apply reflects one row or column.
func (r reflector) apply(g gen, cell func(int) Mem) {
	r.applyBy(g, func(i int) vec.Reg { return g.Load(cell(i)) }, func(i int, x vec.Reg) { g.Store(cell(i), x) })
}

func (r reflector) applyBy(g gen, load func(int) vec.Reg, store func(int, vec.Reg)) {
	x := make([]vec.Reg, len(r.scaled))
	for i := range x {
		x[i] = load(i)
	}
	dot := g.Load(x[0])
	for i, v := range r.v {
		g.MulAdd(dot, v, x[i+1])
	}
	for i, t := range r.scaled {
		g.MulSub(x[i], t, dot)
		store(i, x[i])
	}
}
