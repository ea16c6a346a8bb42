package elementwise

import (
	"math"
	"math/cmplx"

	"github.com/backsolve/backsolve/internal/backend"
)

func realTable[T float32 | float64]() *Table[T] {
	lift := func(f func(float64) float64) Func[T] {
		return func(dst, x, _, _ []T) {
			for i, v := range x[:len(dst)] {
				dst[i] = T(f(float64(v)))
			}
		}
	}
	t := arithmetic[T]()
	t.FromFloat = func(x float64) T { return T(x) }
	t.Fn[backend.Conj] = func(dst, x, _, _ []T) { copy(dst, x) }
	for fn, f := range map[backend.Fn]func(float64) float64{
		backend.Abs: math.Abs, backend.Exp: exp, backend.Log: math.Log,
		backend.Sqrt: math.Sqrt, backend.Sin: math.Sin, backend.Cos: math.Cos,
	} {
		t.Fn[fn] = lift(f)
	}
	t.Fn[backend.Pow] = func(dst, x, y, _ []T) {
		for i := range dst {
			dst[i] = T(math.Pow(float64(x[i]), float64(y[i])))
		}
	}
	return t
}

// exp is math.Exp, which on amd64 overflows early, from 709.44 on.
func exp(x float64) float64 {
	if x > 709 {
		return math.Exp(x-1) * math.E
	}
	return math.Exp(x)
}

func complexTable[T complex64 | complex128]() *Table[T] {
	lift := func(f func(complex128) complex128) Func[T] {
		return func(dst, x, _, _ []T) {
			for i, v := range x[:len(dst)] {
				dst[i] = T(f(complex128(v)))
			}
		}
	}
	t := arithmetic[T]()
	t.FromFloat = func(x float64) T { return T(complex(x, 0)) }
	for fn, f := range map[backend.Fn]func(complex128) complex128{
		backend.Abs:  func(x complex128) complex128 { return complex(cmplx.Abs(x), 0) },
		backend.Conj: cmplx.Conj, backend.Exp: cmplx.Exp, backend.Log: cmplx.Log,
		backend.Sqrt: cmplx.Sqrt, backend.Sin: cmplx.Sin, backend.Cos: cmplx.Cos,
	} {
		t.Fn[fn] = lift(f)
	}
	t.Fn[backend.Pow] = func(dst, x, y, _ []T) {
		for i := range dst {
			dst[i] = T(complexPow(complex128(x[i]), complex128(y[i])))
		}
	}
	return t
}

// complexPow is cmplx.Pow, less its panic on 0 to a power whose real part is NaN and
// whose imaginary part is infinite.
func complexPow(x, y complex128) complex128 {
	if x == 0 && math.IsNaN(real(y)) {
		return cmplx.NaN()
	}
	return cmplx.Pow(x, y)
}

// arithmetic returns a table with the functions that read the same in every type.
func arithmetic[T backend.Number]() *Table[T] {
	t := &Table[T]{Sum: sum[T]}
	t.Fn[backend.Neg] = func(dst, x, _, _ []T) {
		for i := range dst {
			dst[i] = -x[i]
		}
	}
	t.Fn[backend.Add] = func(dst, x, y, _ []T) {
		for i := range dst {
			dst[i] = x[i] + y[i]
		}
	}
	t.Fn[backend.Sub] = func(dst, x, y, _ []T) {
		for i := range dst {
			dst[i] = x[i] - y[i]
		}
	}
	t.Fn[backend.Mul] = func(dst, x, y, _ []T) {
		for i := range dst {
			dst[i] = x[i] * y[i]
		}
	}
	t.Fn[backend.Div] = func(dst, x, y, _ []T) {
		for i := range dst {
			dst[i] = x[i] / y[i]
		}
	}
	t.Fn[backend.IfZero] = func(dst, c, x, y []T) {
		for i := range dst {
			if c[i] == 0 {
				dst[i] = x[i]
			} else {
				dst[i] = y[i]
			}
		}
	}
	return t
}

// sum adds pairwise down to short runs, and those in four interleaved parts.
func sum[T backend.Number](x []T) T {
	if len(x) > 128 {
		half := len(x) / 8 * 4
		return sum(x[:half]) + sum(x[half:])
	}
	var a, b, c, d T
	for ; len(x) >= 4; x = x[4:] {
		a, b, c, d = a+x[0], b+x[1], c+x[2], d+x[3]
	}
	for _, v := range x {
		a += v
	}
	return (a + b) + (c + d)
}
