// Package exact is the tests' reference for formulas at extreme arguments. Its numbers have
// hundreds of digits and a vast range, so a formula can be written as a textbook has it,
// and they carry first and second derivatives along.
//
//	x := exact.Variable(1e-300, 1, 1)
//	y := x.Shift(1).Log() // y.Value(), y.First() and y.Second() are 1e-300, 1 and −1
//
// Arguments must be finite, and no divisor, or argument of Log, Sqrt or Abs, may be 0.
package exact

// A Number is a complex function of two real parameters s and t, known at s = t = 0
// by its value, its two slopes and its mixed second derivative.
type Number struct{ v, s, t, st wide }

// Variable returns z + s·ds + t·dt. For ∂²f/∂x∂y, give x the directions (1, 0) and y (0, 1).
func Variable(z, ds, dt complex128) Number { return Number{widen(z), widen(ds), widen(dt), widen(0)} }

// Constant returns z.
func Constant(z complex128) Number { return Variable(z, 0, 0) }

// Value returns x rounded, which is infinite or 0 outside the range of a float64.
func (x Number) Value() complex128 { return x.v.rounded() }

// First returns ∂x/∂s.
func (x Number) First() complex128 { return x.s.rounded() }

// Second returns ∂²x/∂s∂t.
func (x Number) Second() complex128 { return x.st.rounded() }

// Add returns x + y.
func (x Number) Add(y Number) Number {
	return Number{x.v.add(y.v), x.s.add(y.s), x.t.add(y.t), x.st.add(y.st)}
}

// Sub returns x − y.
func (x Number) Sub(y Number) Number { return x.Add(y.Scale(-1)) }

// Mul returns x·y.
func (x Number) Mul(y Number) Number {
	return Number{
		x.v.mul(y.v), x.s.mul(y.v).add(x.v.mul(y.s)), x.t.mul(y.v).add(x.v.mul(y.t)),
		x.st.mul(y.v).add(x.s.mul(y.t)).add(x.t.mul(y.s)).add(x.v.mul(y.st)),
	}
}

// Div returns x/y.
func (x Number) Div(y Number) Number {
	r := y.v.inverse()
	square := r.mul(r)
	return x.Mul(y.through(r, square.neg(), square.mul(r).shifted(1)))
}

// Scale returns c·x.
func (x Number) Scale(c complex128) Number { return x.Mul(Constant(c)) }

// Shift returns x + c.
func (x Number) Shift(c complex128) Number { return x.Add(Constant(c)) }

// Conj returns the complex conjugate of x.
func (x Number) Conj() Number { return Number{x.v.conj(), x.s.conj(), x.t.conj(), x.st.conj()} }

// through is the chain rule, for a function with the given value and derivatives at x.
func (x Number) through(f, slope, curvature wide) Number {
	return Number{f, slope.mul(x.s), slope.mul(x.t), slope.mul(x.st).add(curvature.mul(x.s).mul(x.t))}
}

// Exp returns eˣ. A real part beyond ±2²⁰ counts as that bound.
func (x Number) Exp() Number {
	e := x.v.exp()
	return x.through(e, e, e)
}

// Log returns the principal logarithm of x.
func (x Number) Log() Number {
	r := x.v.inverse()
	return x.through(x.v.log(), r, r.mul(r).neg())
}

// Pow returns xʸ.
func (x Number) Pow(y Number) Number { return x.Log().Mul(y).Exp() }

// Sqrt returns √x.
func (x Number) Sqrt() Number { return x.Pow(Constant(0.5)) }

// Abs returns |x|.
func (x Number) Abs() Number {
	if x.v.im.Sign() == 0 && x.s.im.Sign() == 0 && x.t.im.Sign() == 0 { // The root would leave noise in a curvature of 0.
		return x.Scale(complex(float64(x.v.re.Sign()), 0))
	}
	return x.Mul(x.Conj()).Sqrt()
}

// Sin returns sin x.
func (x Number) Sin() Number {
	e := x.Scale(1i).Exp()
	return e.Sub(Constant(1).Div(e)).Scale(-0.5i)
}

// Cos returns cos x.
func (x Number) Cos() Number {
	e := x.Scale(1i).Exp()
	return e.Add(Constant(1).Div(e)).Scale(0.5)
}
