package elementwise

import (
	"math"
	"math/cmplx"
	"slices"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
)

// realTable returns the functions in plain Go. The costly ones work in double precision.
func realTable[T float32 | float64]() *Table[T] {
	t := arithmetic[T]()
	t.FromFloat = func(x float64) T { return T(x) }
	t.Weigh = binary(func(x, y T) T { return T(exp(float64(x - y))) })
	t.Greatest = eachRun(slices.Max[[]T])
	for fn, f := range map[backend.Fn]func(float64) float64{
		backend.Abs: math.Abs, backend.Sign: sign, backend.Sqrt: math.Sqrt,
		backend.Exp: exp, backend.Expm1: math.Expm1, backend.Log: scalar.Log, backend.Log1p: math.Log1p,
		backend.Sin: math.Sin, backend.Cos: math.Cos,
		backend.Tanh: math.Tanh, backend.Sech2: sech2, backend.Sigmoid: sigmoid, backend.Softplus: softplus,
		backend.Lgamma: lgamma, backend.Digamma: digamma, backend.Trigamma: trigamma,
		backend.Erf: math.Erf, backend.Erfc: math.Erfc, backend.Gaussian: func(x float64) float64 { return gaussian(x, 1) },
		backend.LogNormalCDF: logNormalCDF, backend.InverseMills: inverseMills, backend.InverseMillsSlope: inverseMillsSlope,
	} {
		t.Fn[fn] = func(dst, x, _, _ []T) {
			for i, v := range x[:len(dst)] {
				dst[i] = T(f(float64(v)))
			}
		}
	}
	for fn, f := range map[backend.Fn]func(x, y float64) float64{
		backend.Pow: pow, backend.Zeta: zeta, backend.MomentRatio: momentRatio, backend.Atan2: atan2, backend.Atan2Slope: atan2Slope,
	} {
		t.Fn[fn] = binary(func(x, y T) T { return T(f(float64(x), float64(y))) })
	}
	t.Fn[backend.Conj] = func(dst, x, _, _ []T) { copy(dst, x) }
	t.Fn[backend.Div] = binary(func(x, y T) T { return x / y })
	t.Fn[backend.ChainDiv] = binary(func(x, y T) T { return choose(x == 0, 0, x/y) })
	t.Fn[backend.Maximum] = binary(func(x, y T) T { return max(x, y) })
	t.Fn[backend.Minimum] = binary(func(x, y T) T { return min(x, y) })
	t.Fn[backend.Less] = binary(func(x, y T) T { return choose[T](x < y, 1, 0) })
	return t
}

func complexTable[T complex64 | complex128]() *Table[T] {
	t := arithmetic[T]()
	t.FromFloat = func(x float64) T { return T(complex(x, 0)) }
	for fn, f := range map[backend.Fn]func(complex128) complex128{
		backend.Conj: cmplx.Conj, backend.Abs: complexAbs, backend.Sign: complexSign, backend.Sqrt: complexSqrt,
		backend.Exp: complexExp, backend.Expm1: complexExpm1, backend.Log: complexLog, backend.Log1p: complexLog1p,
		backend.Sin: complexSin, backend.Cos: complexCos,
		backend.Tanh: complexTanh, backend.Sech2: complexSech2, backend.Sigmoid: complexSigmoid,
	} {
		t.Fn[fn] = func(dst, x, _, _ []T) {
			for i, v := range x[:len(dst)] {
				dst[i] = T(f(complex128(v)))
			}
		}
	}
	t.Fn[backend.Div] = binary(func(x, y T) T { return T(quotient(complex128(x), complex128(y))) })
	t.Fn[backend.ChainDiv] = binary(func(x, y T) T { return choose(x == 0, 0, T(quotient(complex128(x), complex128(y)))) })
	t.Fn[backend.Pow] = binary(func(x, y T) T { return T(complexPow(complex128(x), complex128(y))) })
	return t
}

// arithmetic returns a table with the functions whose code is the same for every type.
func arithmetic[T backend.Number]() *Table[T] {
	t := &Table[T]{Sum: eachRun(sum[T]), Repeat: repeat[T]}
	t.Fn[backend.Neg] = func(dst, x, _, _ []T) {
		for i := range dst {
			dst[i] = -x[i]
		}
	}
	t.Fn[backend.Add] = binary(func(x, y T) T { return x + y })
	t.Fn[backend.Sub] = binary(func(x, y T) T { return x - y })
	t.Fn[backend.Mul] = binary(func(x, y T) T { return x * y })
	t.Fn[backend.Chain] = binary(func(x, y T) T { return choose(x == 0, 0, x*y) })
	t.Fn[backend.ChainBoth] = binary(func(x, y T) T { return choose(x == 0 || y == 0, 0, x*y) })
	t.Fn[backend.Where] = func(dst, c, x, y []T) {
		for i := range dst {
			dst[i] = choose(c[i] != 0, x[i], y[i])
		}
	}
	return t
}

func binary[T backend.Number](f func(x, y T) T) Func[T] {
	return func(dst, x, y, _ []T) {
		for i := range dst {
			dst[i] = f(x[i], y[i])
		}
	}
}

func choose[T any](first bool, x, y T) T {
	if first {
		return x
	}
	return y
}

func eachRun[T backend.Number](fold func(run []T) T) func(dst, x []T) {
	return func(dst, x []T) {
		n := len(x) / len(dst)
		for i := range dst {
			dst[i] = fold(x[i*n:][:n])
		}
	}
}

func repeat[T backend.Number](dst, x []T) {
	n := len(dst) / len(x)
	for i, value := range x {
		run := dst[i*n:][:n]
		for j := range run {
			run[j] = value
		}
	}
}

// sum is pairwise summation, whose error grows only as log n. It adds up to 128 elements directly, in four accumulators.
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
