package schur

import (
	"math"
	"math/cmplx"
	"math/rand/v2"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/dense"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
)

// A matrix is square and row-major, in the widest type.
type matrix struct {
	n    int
	data []complex128
}

func fill(n int, f func(i, j int) complex128) matrix {
	m := matrix{n, make([]complex128, n*n)}
	for k := range m.data {
		m.data[k] = f(k/n, k%n)
	}
	return m
}

func widen[T backend.Number](n int, data []T) matrix {
	return fill(n, func(i, j int) complex128 { return wide(data[i*n+j]) })
}

func rounded[T backend.Number](m matrix) ([]T, dense.Mat[T]) {
	data := make([]T, len(m.data))
	for k, x := range m.data {
		data[k] = narrow[T](x)
	}
	return data, dense.RowMajor(data, 0, m.n)
}

func (m matrix) at(i, j int) complex128 { return m.data[i*m.n+j] }

func (m matrix) adjoint() matrix {
	return fill(m.n, func(i, j int) complex128 { return cmplx.Conj(m.at(j, i)) })
}

func (m matrix) times(b matrix) matrix {
	c := matrix{m.n, make([]complex128, len(m.data))}
	for k, x := range m.data {
		scalar.SubtractMultiple(c.data[k/m.n*m.n:], -x, b.data[k%m.n*m.n:][:m.n])
	}
	return c
}

func (m matrix) scaled(exponent int) matrix {
	return fill(m.n, func(i, j int) complex128 { return scalar.Ldexp(m.at(i, j), exponent) })
}

func (m matrix) exponent() int { return scalar.Exponent(greatest(m.n, dense.RowMajor(m.data, 0, m.n))) }

// distance is the 1-norm of m − b.
func (m matrix) distance(b matrix) (norm float64) {
	for j := range m.n {
		var sum float64
		for i := range m.n {
			sum += cmplx.Abs(m.at(i, j) - b.at(i, j))
		}
		norm = max(norm, sum)
	}
	return norm
}

func (m matrix) norm() float64 {
	return max(m.distance(matrix{m.n, make([]complex128, len(m.data))}), 0x1p-1000)
}

func where(yes bool, x complex128) complex128 {
	if yes {
		return x
	}
	return 0
}

func identity(n int) matrix { return fill(n, func(i, j int) complex128 { return where(i == j, 1) }) }

type family struct {
	name string
	matrix
}

// families returns matrices of the kinds on which LAPACK tests its eigensolvers, and some known to stall the iteration.
func families[T backend.Number](rng *rand.Rand, n int) []family {
	epsilon, span := backend.TypeOf[T]().Epsilon(), 1000
	if epsilon > 1e-10 {
		span = 110
	}
	draw := func() complex128 {
		return complex(rng.NormFloat64(), 0) + where(scalar.IsComplex[T](), complex(0, rng.NormFloat64()))
	}
	power := func(x, y float64) complex128 { return complex(math.Pow(x, y), 0) }
	place := func(i int) float64 { return float64(i) / float64(max(n-1, 1)) }
	random := fill(n, func(_, _ int) complex128 { return draw() })
	q := identity(n)
	for range 3 {
		v, sum := make([]complex128, n), 0.0
		for i := range v {
			v[i] = draw()
			sum += square(v[i])
		}
		reflectColumns(n, dense.RowMajor(q.data, 0, n), v, complex(2/sum, 0))
	}
	turned := func(m matrix) matrix { return q.times(m).times(q.adjoint()) }
	// similar has the given eigenvalues, and vectors whose matrix has the given condition number.
	similar := func(condition float64, value func(i int) complex128) matrix {
		m := turned(fill(n, func(i, j int) complex128 { return where(i == j, value(i)) }))
		return turned(fill(n, func(i, j int) complex128 { return m.at(i, j) * power(condition, place(i)-place(j)) }))
	}
	even := func(i int) complex128 { return complex((1-place(i)*(1-epsilon))*float64(1-i%2*2), 0) }
	geometric := func(i int) complex128 { return power(epsilon, place(i)) }
	clustered := func(i int) complex128 { return power(epsilon, float64(min(i, 1))) }
	jordan := fill(n, func(i, j int) complex128 { return where(i == j || i+1 == j, 1) })
	shuffle := rng.Perm(n)
	return []family{
		{"zero", fill(n, func(_, _ int) complex128 { return 0 })},
		{"identity", identity(n)},
		{"ones", fill(n, func(_, _ int) complex128 { return 1 })},
		{"Jordan", jordan.adjoint()},
		{"defective", turned(jordan)},
		{"nilpotent", turned(fill(n, func(i, j int) complex128 { return where(i+1 == j, 1) }))},
		{"defective pairs", turned(fill(n, func(i, j int) complex128 { return where(i^1 == j, complex(float64(j-i), 0)) + where(i+2 == j, 1) }))},
		{"even", similar(1, even)},
		{"geometric", similar(1, geometric)},
		{"clustered", similar(1, clustered)},
		{"even, ill-conditioned", similar(1/math.Sqrt(epsilon), even)},
		{"geometric, ill-conditioned", similar(1/math.Sqrt(epsilon), geometric)},
		{"clustered, ill-conditioned", similar(1/math.Sqrt(epsilon), clustered)},
		{"repeated", similar(10, func(i int) complex128 { return complex(float64(i%2), 0) })},
		{"random", random},
		{"huge", random.scaled(span)},
		{"tiny", random.scaled(-span)},
		{"reducible", fill(n, func(i, j int) complex128 {
			i, j = shuffle[i], shuffle[j]
			return where(i <= j || j > 1 && i < n-1, draw())
		})},
		{"sparse", fill(n, func(_, _ int) complex128 { return where(rng.IntN(n) < 2, complex(float64(rng.IntN(5)-2), 0)) })},
		{"badly scaled", fill(n, func(i, j int) complex128 {
			return draw() * power(2, float64(span/4)*(place(shuffle[i])-place(shuffle[j])))
		})},
		{"graded", fill(n, func(i, j int) complex128 { return draw() * power(epsilon, place(i)+place(j)) })},
		{"graded upwards", fill(n, func(i, j int) complex128 { return draw() * power(epsilon, 2-place(i)-place(j)) })},
		{"wild", fill(n, func(_, _ int) complex128 { return draw() * power(2, float64(rng.IntN(span/2)-span/4)) })},
		{"companion", fill(n, func(i, j int) complex128 { return where(i == 0, draw()*power(1e6, rng.Float64())) + where(i == j+1, 1) })},
		{"Hessenberg", fill(n, func(i, j int) complex128 { return where(i <= j, draw()) + where(i == j+1, draw()*1e-4) })},
		{"cyclic shift", fill(n, func(i, j int) complex128 { return where(i == (j+1)%n, 1) })},
		{"nearly nilpotent", fill(n, func(i, j int) complex128 { return where(i+1 == j, 1) + where(i == n-1 && j == 0, power(epsilon, 2)) })},
		{"coupled exchanges", fill(n, func(i, j int) complex128 { return where(i^1 == j, 1) + where(i%2 == 0 && i == (j+1)%n, 1e-5) })},
		{"skew", fill(n, func(i, j int) complex128 { return where(i == j+1, 1) - where(i+1 == j, 1) })},
		{"Frank", fill(n, func(i, j int) complex128 { return where(i <= j+1, complex(float64(n-max(i, j)), 0)) })},
	}
}
