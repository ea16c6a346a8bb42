package main

import (
	"math"

	"github.com/backsolve/backsolve/internal/cpu/kernel/_asm/vec"
)

// arctangent fits atan(a)/a in u = a² − ½, for a up to 1. The series is that of half the angle, whose tangent is a·k.
var arctangent = relativeFit(-0.5, 0.5, func(u wide) wide {
	k := u.plus(1.5).sqrt().plus(1).inverse()
	return oddReciprocals(u.plus(0.5).mul(k).mul(k).times(-1)).mul(k).times(2)
})

// atan2 finds the angle in the first octant, and reflects it.
func atan2(v vec.Vec, y, x reg) reg {
	across, up := abs(v, x), abs(v, y)
	steep := v.Compare(across, vec.Less, up)
	a := v.Div(choose(v, steep, across, up), choose(v, steep, up, across))
	v.MoveIf(a, v.Compare(across, vec.Equal, up), unlessZero(v, up, v.Const(1))) // in place of 0/0 and ∞/∞
	u := v.Const(-0.5)
	v.MulAdd(u, a, a)
	angle := v.Mul(arctangent.at(v, u), a)
	v.MoveIf(angle, steep, v.Sub(v.Const(math.Pi/2), angle))
	leftwards := isNegative(v, withSignOf(v, v.Const(1), x))
	return withSignOf(v, choose(v, leftwards, v.Sub(v.Const(math.Pi), angle), angle), y)
}

// atan2Slope is x/(x² + y²), with both scaled by a power of two that brings the larger near 1.
func atan2Slope(v vec.Vec, x, y reg) reg {
	normal, _ := logDomain(v)
	size := v.Min(v.Max(v.Max(abs(v, x), abs(v, y)), v.Const(normal)), v.Const(1/normal))
	scale := v.SubInt(v.Bits(2*bitsOf(v, 1)), v.And(size, v.Const(math.Inf(1))))
	x, y = v.Mul(x, scale), v.Mul(y, scale)
	squares := v.Mul(y, y)
	v.MulAdd(squares, x, x)
	slope := unlessZero(v, squares, v.Div(v.Mul(x, scale), squares))
	return choose(v, v.Compare(squares, vec.Equal, v.Const(math.Inf(1))), v.Zero(), slope)
}
