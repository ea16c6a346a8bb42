package ref

import (
	"math"
	"math/cmplx"

	"github.com/backsolve/backsolve/internal/backend"
)

// A Family is a kind of matrix on which eigenvalue and singular value algorithms have been known to fail.
type Family struct {
	Name   string
	Matrix Array
}

// Families returns an m×n matrix of each kind in LAPACK's tests, and of some others. They are Hermitian if asked, for m = n.
func (r Source) Families(m, n int, hermitian bool) []Family {
	k, eps := min(m, n), r.Type.Epsilon()
	huge, tiny, subnormal := 0x1p1023, 0x1p-1022, 0x1p-1060
	if r.Type.Real() == backend.Float32 {
		huge, tiny, subnormal = 0x1p127, 0x1p-126, 0x1p-140
	}
	fall := func(i int) float64 { return float64(i) / float64(max(k-1, 1)) }
	banded := func(diagonal, beside func(i int) float64) Array {
		return Matrix(m, n, func(i, j int) complex128 {
			switch {
			case i == j:
				return complex(diagonal(i), 0)
			case j == i+1:
				return complex(beside(i), 0)
			}
			return 0
		})
	}
	constant := func(x float64) func(int) float64 { return func(int) float64 { return x } }
	spectrum := func(value func(i int) float64) Array {
		signed := func(i int) float64 { return math.Copysign(value(i), r.NormFloat64()) }
		return r.rotated(banded(signed, constant(0)), hermitian)
	}
	only := func(yes bool, x, otherwise float64) float64 {
		if yes {
			return x
		}
		return otherwise
	}
	graded := func(size func(i int) float64) Array {
		return r.Normal(m, n).Entries(func(i, j int, x complex128) complex128 { return x * complex(size(i)*size(j), 0) })
	}
	geometric := func(i int) float64 { return math.Pow(eps, fall(i)) }
	wilkinson := func(i int) float64 { return math.Abs(float64(i%21 - 10)) }
	dense := r.Uniform(m, n)
	families := []Family{
		{"zero", Zeros(m, n)},
		{"identity", banded(constant(1), constant(0))},
		{"diagonal", banded(func(i int) float64 { return -geometric(i) }, constant(0))},
		{"ones", Matrix(m, n, func(_, _ int) complex128 { return 1 })},
		{"random", dense},
		{"evenly spaced", spectrum(func(i int) float64 { return 1 - fall(i)*(1-eps) })},
		{"geometrically spaced", spectrum(geometric)},
		{"clustered at epsilon", spectrum(func(i int) float64 { return only(i == 0, 1, eps) })},
		{"clustered at one", spectrum(func(i int) float64 { return 1 + 4*eps*float64(i) })},
		{"loosely clustered", spectrum(func(i int) float64 { return float64(1+i%3) + math.Sqrt(eps)*fall(i) })},
		{"half rank", spectrum(func(i int) float64 { return float64(i % 2) })},
		{"graded down", graded(geometric)},
		{"graded up", graded(func(i int) float64 { return geometric(max(k-1-i, 0)) })},
		{"graded to underflow", graded(func(i int) float64 { return math.Pow(tiny, fall(i)/2) })},
		{"zero rows and columns", graded(func(i int) float64 { return float64(i % 3) })},
		{"one large element", graded(func(i int) float64 { return only(i == 0, 1, math.Sqrt(subnormal)) })},
		{"Toeplitz", banded(constant(2), constant(-1))},
		{"zero diagonal", banded(constant(0), constant(1))},
		{"glued Wilkinson", banded(wilkinson, func(i int) float64 { return only(i%21 == 20, math.Sqrt(eps), 1) })},
		{"wild band", banded(func(int) float64 { return math.Pow(eps, 2*r.Float64()) }, func(int) float64 { return math.Pow(eps, 2*r.Float64()) })},
		{"near overflow", dense.Scaled(huge / float64(4*max(m, n)))},
		{"root of overflow", dense.Scaled(math.Sqrt(huge))},
		{"root of underflow", dense.Scaled(math.Sqrt(tiny))},
		{"near underflow", dense.Scaled(4 * tiny)},
	}
	for i, f := range families {
		if hermitian {
			f.Matrix = f.Matrix.Entries(func(i, j int, x complex128) complex128 {
				if i == j {
					return complex(real(x), 0)
				}
				return x
			}).Part(backend.Upper, 0)
			f.Matrix = f.Matrix.Plus(f.Matrix.Part(backend.Upper|backend.Strict, 0).Adjoint())
		}
		families[i].Matrix = f.Matrix.Rounded(r.Type)
	}
	return families
}

// rotated returns U·A·Vᴴ, where U and V are products of a few random reflections, and equal if same.
func (r Source) rotated(a Array, same bool) Array {
	reflect := func(a, v Array) Array { return a.Minus(v.Times(v.Adjoint().Times(a)).Scaled(2 / v.Dot(v))) }
	for range 2 {
		v := r.Normal(a.Rows(), 1)
		if a = reflect(a, v); !same {
			v = r.Normal(a.Cols(), 1)
		}
		a = reflect(a.Adjoint(), v).Adjoint()
	}
	return a
}

// Eigen holds the results of Eigh, for a stack of whole Hermitian matrices, to what backend.Spectral promises.
func (r Rig) Eigen(a Array, results []backend.Array, what ...any) {
	r.Helper()
	v := FromHost(results[1])
	r.decomposes(a, v, FromHost(results[0]), v.Adjoint(), 1, what)
}

// Singular is Eigen for the results of SVD.
func (r Rig) Singular(a Array, results []backend.Array, what ...any) {
	r.Helper()
	s, vh := FromHost(results[0]), FromHost(results[2])
	r.decomposes(a, FromHost(results[1]), s, vh, -1, what)
	r.Near(vh.Times(vh.Adjoint()), Identity(vh.Rows()).Repeated(vh.Shape[:len(vh.Shape)-2]), float64(vh.Cols()), what, "Vᴴ·V")
	for _, x := range s.Data {
		if math.Signbit(real(x)) {
			r.Fatalf("%v: a singular value is %v", what, real(x))
		}
	}
}

// decomposes checks A = U·diag(values)·Vᴴ, the direction in which the values run, and U's columns.
func (r Rig) decomposes(a, u, values, vh Array, direction float64, what []any) {
	r.Helper()
	k, us, vhs := u.Cols(), u.Members(), vh.Members()
	for member, a := range a.Members() {
		u, values := us[member], values.Data[member*k:][:k]
		for j := 1; j < k; j++ {
			if !(direction*real(values[j]) >= direction*real(values[j-1])) {
				r.Fatalf("%v: member %d has the values %v and %v in a row", what, member, real(values[j-1]), real(values[j]))
			}
		}
		// The residual is taken at a scale near 1, where it can neither overflow nor underflow.
		_, exponent := math.Frexp(a.Largest())
		unit := math.Ldexp(1, min(-exponent, 1022))
		a = a.Scaled(unit)
		scaled := u.Entries(func(_, j int, x complex128) complex128 { return x * complex(real(values[j])*unit, 0) })
		r.Near(scaled.Times(vhs[member]), a, float64(max(a.Rows(), a.Cols()))*a.Norm(), what, member, "residual")
		r.Near(u.Adjoint().Times(u), Identity(k), float64(u.Rows()), what, member, "Uᴴ·U")
		columns := u.Transposed()
		for j := range k {
			if !hasPhase(columns.Row(j), r.Type.Epsilon()) {
				r.Fatalf("%v: vector %d of member %d breaks the phase rule", what, j, member)
			}
		}
	}
}

// hasPhase reports whether the first element of at least half the largest modulus is real and
// positive. One within rounding of half may count or not.
func hasPhase(v []complex128, eps float64) bool {
	half := Of([]int{len(v)}, v...).Largest() / 2
	for _, x := range v {
		if size := cmplx.Abs(x); size >= half*(1-8*eps) && imag(x) == 0 && real(x) > 0 {
			return true
		} else if size > half*(1+8*eps) {
			break
		}
	}
	return false
}
