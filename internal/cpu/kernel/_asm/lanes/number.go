package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"

	"github.com/backsolve/backsolve/internal/cpu/kernel/_asm/vec"
)

// A number is a cell in registers: its real part and, if it is complex, its imaginary part.
type number []vec.Reg

func (g gen) isComplex() bool { return g.parts == 2 }

func (g gen) number(part func(i int) vec.Reg) number {
	x := make(number, g.parts)
	for i := range x {
		x[i] = part(i)
	}
	return x
}

func (g gen) load(cell Mem) number {
	return g.number(func(i int) vec.Reg { return g.Load(cell.Offset(i * g.Bytes)) })
}

func (g gen) store(cell Mem, x number) {
	for i, part := range x {
		g.Store(cell.Offset(i*g.Bytes), part)
	}
}

func (g gen) assign(dst, src number) {
	for i, part := range src {
		g.Move(dst[i], part)
	}
}

// times returns x·s for a real s.
func (g gen) times(x number, s vec.Reg) number {
	return g.number(func(i int) vec.Reg { return g.Mul(x[i], s) })
}

// mul returns x·y.
func (g gen) mul(x, y number) number {
	z := g.times(x, y[0])
	if g.isComplex() {
		g.MulSub(z[0], x[1], y[1])
		g.MulAdd(z[1], x[0], y[1])
	}
	return z
}

// mulSub does acc −= x·y.
func (g gen) mulSub(acc, x, y number) {
	g.MulSub(acc[0], x[0], y[0])
	if g.isComplex() {
		g.MulSub(acc[1], x[0], y[1])
		g.MulAdd(acc[0], x[1], y[1])
		g.MulSub(acc[1], x[1], y[0])
	}
}

// conjugator returns a function that conjugates if the field Im is negative.
func (g gen) conjugator() func(number) number {
	if !g.isComplex() {
		return func(x number) number { return x }
	}
	sign := g.And(g.scale(g.field("Im")), g.SignBit())
	return func(x number) number { return number{x[0], g.Xor(x[1], sign)} }
}

// magnitude combines the absolute values of x's parts by f.
func (g gen) magnitude(x number, signBit vec.Reg, f func(vec.Reg, Op) vec.Reg) vec.Reg {
	m := g.Abs(x[0], signBit)
	if g.isComplex() {
		m = f(m, g.Abs(x[1], signBit))
	}
	return m
}

// addSquare does sum += |x|².
func (g gen) addSquare(sum vec.Reg, x number) {
	for _, part := range x {
		g.MulAdd(sum, part, part)
	}
}

// normalizer returns the power of two that brings m ≥ 0 into [¼, ½), or as near as a
// normal number can. The square of the product neither overflows nor underflows.
func (g gen) normalizer(m vec.Reg) vec.Reg {
	fraction, bias := g.format()
	exponent := func(biased uint64) vec.Reg { return g.Bits(biased << fraction) }
	power := g.Min(g.And(m, exponent(2*bias+1)), exponent(2*bias-3))
	return g.SubInt(exponent(2*bias-2), power)
}

// exponentOf returns the integer log₂ s, for a normal power of two.
func (g gen) exponentOf(s vec.Reg) vec.Reg {
	fraction, bias := g.format()
	biased := g.New()
	vec.BySize(g.Vec, VPSRLD, VPSRLQ)(U8(fraction), s, biased)
	return g.SubInt(biased, g.Bits(bias))
}

// format returns the number of bits in a fraction, and the exponent's bias.
func (g gen) format() (fraction int, bias uint64) {
	return vec.BySize(g.Vec, 23, 52), vec.BySize[uint64](g.Vec, 127, 1023)
}

// inverse returns 1/d for a d whose square is in range.
func (g gen) inverse(d number) number {
	if !g.isComplex() {
		return number{g.Div(g.Const(1), d[0])}
	}
	square := g.Zero()
	g.addSquare(square, d)
	return g.times(number{d[0], g.Xor(d[1], g.SignBit())}, g.Div(g.Const(1), square))
}

// divider returns a function that divides by d, whatever d's scale. A real division is hardly
// slower than the work around it. A complex one is x·s times 1/(d·s), for d's normalizer s.
func (g gen) divider(d number) func(number) number {
	if !g.isComplex() {
		return func(x number) number { return number{g.Div(x[0], d[0])} }
	}
	s := g.normalizer(g.magnitude(d, g.SignBit(), g.Max))
	inverse := g.inverse(g.times(d, s))
	return func(x number) number { return g.mul(g.times(x, s), inverse) }
}
