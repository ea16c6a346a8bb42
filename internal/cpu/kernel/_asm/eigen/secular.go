package main

import (
	. "github.com/mmcloughlin/avo/build"

	"github.com/backsolve/backsolve/internal/cpu/kernel/_asm/vec"
)

func (g gen) rotate() {
	g.Text("rotateRows", "func(n int, x, y *float64, c, s float64)")
	x, y, c, s := vec.Arg("x"), vec.Arg("y"), g.Broadcast(vec.ArgAt("c")), g.Broadcast(vec.ArgAt("s"))
	upTo(g.ArgBytes("n"), g.Bytes, func(i vec.Int) {
		atX, atY := vec.At(x).Idx(i, 1), vec.At(y).Idx(i, 1)
		a, b := g.Load(atX), g.Load(atY)
		first, second := g.Mul(c, a), g.Mul(c, b)
		g.MulAdd(first, s, b)
		g.MulSub(second, s, a)
		g.Store(atX, first)
		g.Store(atY, second)
	})
	vec.Leave()
}

// gapsFrom returns kernel.PoleGap(a, ·) as a function.
func (g gen) gapsFrom(a vec.Reg) func(b vec.Reg) vec.Reg {
	squared := g.Broadcast(vec.ArgAt("squared"))
	base := g.Sub(g.Const(1), squared)
	g.MulAdd(base, a, squared)
	return func(b vec.Reg) vec.Reg {
		sum := g.Load(base)
		g.MulAdd(sum, b, squared)
		return g.Mul(g.Sub(a, b), sum)
	}
}

// eachPole loads the vector of roots λ at the offset roots, and emits a loop over the poles pⱼ.
// The body gets λ − pⱼ, and element j of the parameter that array names.
func (g gen) eachPole(roots vec.Int, array string, body func(distance, element vec.Reg)) {
	gap, tau := g.gapsFrom(g.Load(argPlus("o", roots))), g.Load(argPlus("tau", roots))
	d, other := vec.Arg("d"), vec.Arg(array)
	upTo(g.ArgBytes("k"), g.Size, func(j vec.Int) {
		body(g.Add(gap(g.Broadcast(vec.At(d).Idx(j, 1))), tau), g.Broadcast(vec.At(other).Idx(j, 1)))
	})
}

func (g gen) sums() {
	g.Text("secularSums", "func(k, n int, d, w, o, tau *float64, squared float64, out *float64)")
	row, zero, minusOne := g.ArgBytes("n"), g.Zero(), g.Const(-1)
	upTo(row, g.Bytes, func(i vec.Int) {
		sums := []vec.Reg{g.Zero(), g.Zero(), g.Zero(), g.Zero()}
		g.eachPole(i, "w", func(distance, w vec.Reg) {
			r := g.Div(minusOne, distance)
			term := g.Mul(w, r)
			// r = 1/(pⱼ − λ) is negative for a pole below the root, so Min and Max split the sums without a branch.
			for side, part := range []vec.Reg{g.Min(r, zero), g.Max(r, zero)} {
				g.MulAdd(sums[side], part, w)
				g.MulAdd(sums[2+side], part, term)
			}
		})
		out := vec.Address(argPlus("out", i))
		for _, sum := range sums {
			g.Store(vec.At(out), sum)
			ADDQ(row, out)
		}
	})
	vec.Leave()
}

func (g gen) weights() {
	g.Text("secularWeights", "func(k, n int, d, below, o, tau *float64, squared float64, out *float64)")
	below, origin, tau, zero, one := vec.Arg("below"), vec.Arg("o"), vec.Arg("tau"), g.Zero(), g.Const(1)
	upTo(g.ArgBytes("n"), g.Bytes, func(j vec.Int) {
		gap, product := g.gapsFrom(g.Load(argPlus("d", j))), g.Load(one)
		upTo(g.ArgBytes("k"), g.Size, func(i vec.Int) {
			element := func(p vec.Int) vec.Reg { return g.Broadcast(vec.At(p).Idx(i, 1)) }
			divisor := gap(element(below))
			g.MoveIf(divisor, g.Compare(divisor, vec.Equal, zero), one)
			VMULPD(g.Div(g.Sub(gap(element(origin)), element(tau)), divisor), product, product)
		})
		g.Store(argPlus("out", j), product)
	})
	vec.Leave()
}

// columns divides by λ − pⱼ, which is what eachPole gives, and corrects the sign when it normalizes.
func (g gen) columns() {
	g.Text("secularColumns", "func(k, n int, d, z, o, tau *float64, squared float64, s *float64, sRow int, squares *float64)")
	row := g.ArgBytes("sRow")
	upTo(g.ArgBytes("n"), g.Bytes, func(i vec.Int) {
		sum, s := g.Load(argPlus("squares", i)), vec.Address(argPlus("s", i))
		g.eachPole(i, "z", func(distance, z vec.Reg) {
			x := g.Div(z, distance)
			g.MulAdd(sum, x, x)
			g.Store(vec.At(s), x)
			ADDQ(row, s)
		})
		scale := g.Div(g.Const(1), g.Sqrt(sum))
		g.Store(argPlus("squares", i), scale)
		scale = g.Xor(scale, g.SignBit())
		vec.Repeat(vec.ArgAt("k"), func() {
			SUBQ(row, s)
			g.Store(vec.At(s), g.Mul(scale, vec.At(s)))
		})
	})
	vec.Leave()
}
