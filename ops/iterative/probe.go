package iterative

import (
	"math"

	"github.com/backsolve/backsolve/ops"
)

// probe applies A to two random vectors like b, and to the first one's image. For each system it returns an estimate
// of ‖A‖ from below, and 1 if Re(xᴴ·A·y) is not Re(yᴴ·A·x). A function that is not linear fails that test too.
func (m method) probe(b *ops.Expr) (norm, notHermitian *ops.Expr) {
	u, v := m.noise(b, 1), m.noise(b, 2)
	au, av := m.timesA(u), m.timesA(v)
	y := times(ops.Div(m.norm(u), m.norm(au)), au)
	ay := m.timesA(y)
	// The error that A may make adds up at random along v, so it grows as a norm does, and not as a product of two.
	slack := max(m.Tolerance, math.Sqrt(b.Type().Epsilon()))
	differs := func(x, ax *ops.Expr) *ops.Expr {
		return ops.Less(ops.Scale(ops.Add(m.norm(ax), m.norm(av)), slack), ops.Abs(ops.Sub(m.dot(v, ax), m.dot(x, av))))
	}
	return ops.Div(m.norm(ay), m.norm(u)), ops.Maximum(differs(u, au), differs(y, ay))
}

// noise returns a vector like b whose elements look random, have a modulus up to 1, and are the same for each
// system. They are a formula of their position in a square, so nothing is sent to a device.
func (s systems) noise(b *ops.Expr, seed float64) *ops.Expr {
	system, n := b.Shape()[len(s.batch):], s.unknowns
	side := int(math.Sqrt(float64(n))) + 1
	count := ops.Sum(ops.Tril(ops.BroadcastTo(ops.Constant(b.Type().Real(), 1), side, side), 0), -1)
	wave := func(rate float64) *ops.Expr { return ops.Scale(ops.Sin(ops.Scale(count, seed*rate)), 200) }
	angles := ops.Slice(ops.Add(wave(math.Sqrt2).As(side, 1), wave(math.E)).As(side*side), 0, 0, n).As(system...)
	if !b.Type().IsComplex() {
		return ops.BroadcastTo(ops.Sin(angles), b.Shape()...)
	}
	return ops.BroadcastTo(ops.Exp(timesI(ops.Complex(angles))), b.Shape()...)
}
