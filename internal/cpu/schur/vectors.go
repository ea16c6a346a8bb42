package schur

import (
	"math"
	"math/cmplx"
	"slices"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/dense"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
)

// finishVectors writes the results after the values.
func (p *problem[T]) finishVectors(member int) {
	n := p.n
	if !finite(n, p.t) { // A's norm is out of range.
		p.fillNaN(member, p.results[vectorsAt:])
		return
	}
	exponent := normalize(n, p.t)
	if exponent != 0 {
		Values(n, p.t, p.values)
	}
	noise, refining := p.noise(), p.mayNeedRefining()
	p.eigenvectors(p.t, p.x, p.values, noise)
	p.multiply(p.right, p.z, p.x, 0)
	if p.wants(inverseAt) || refining {
		p.invert(noise)
		p.multiply(p.left, p.y, p.z.Transposed(), kernel.ConjB)
	}
	var poor []int
	if refining {
		poor = p.refine(member, exponent)
	}
	if poor != nil {
		exponent -= p.loadHessenberg(member)
	}
	for j := 0; j < n; j += p.blockAt(j) {
		divisor, shift := p.rightVector(j)
		if slices.Contains(poor, j) {
			overlap := p.iterateInversely(p.vector, scalar.Ldexp(p.values[j], exponent))
			if divisor /= overlap; 1-square(overlap) > 16*p.epsilon { // The left vector is no match for one that has changed.
				divisor = cmplx.NaN()
			}
		}
		p.scatter(p.results[vectorsAt], member, j, n, 1)
		if p.wants(inverseAt) {
			p.leftVector(j, divisor, shift)
			p.scatter(p.results[inverseAt], member, j, 1, n)
		}
	}
	for j := 0; j < n && p.wants(labelsAt); j++ {
		put(p.results[labelsAt], member*n+p.places[j], complex(float64(p.labels[j]), 0))
	}
}

func (p *problem[T]) multiply(c, a, b dense.Mat[T], mode kernel.Mode) {
	p.blocked.Multiply(&dense.Gemm[T]{M: p.n, N: p.n, K: p.n, C: c, A: a, B: b, Scale: 1, Mode: mode}, p.workers)
}

// rightVector sets the vector to A's, for the block at row j. It has been divided by divisor·2^shift.
func (p *problem[T]) rightVector(j int) (divisor complex128, shift int) {
	v, width := p.vector, p.blockAt(j)
	for i, to := range p.order {
		v[to] = element(p.right.From(i, j), width)
	}
	if p.balanced() {
		shift = p.magnitude(p.right, j)
		for i, to := range p.order {
			v[to] = dense.TimesPower(v[to], p.exponents[i]-shift)
		}
	}
	return standardizeVector(v), shift
}

// leftVector sets the vector to the row of V⁻¹ that goes with rightVector's.
func (p *problem[T]) leftVector(j int, divisor complex128, shift int) {
	v, width, rows := p.vector, p.blockAt(j), p.left.Transposed()
	for i, to := range p.order {
		if v[to] = element(rows.From(i, j), width); width == 2 {
			v[to] = complex(real(v[to])/2, -imag(v[to])/2)
		}
		v[to] *= divisor
	}
	if p.balanced() {
		for i, to := range p.order {
			v[to] = dense.TimesPower(v[to], shift-p.exponents[i])
		}
	}
}

func (p *problem[T]) balanced() bool {
	return slices.ContainsFunc(p.exponents, func(e int) bool { return e != 0 })
}

// scatter writes the vector for the block at row j, and its conjugate if that is a pair. Its elements lie along apart, and vectors across.
func (p *problem[T]) scatter(result backend.Array, member, j, along, across int) {
	for k := range p.blockAt(j) {
		first, sign := member*p.n*p.n+p.places[j+k]*across, float64(1-2*k)
		if result.Type == backend.Complex64 {
			spread(backend.Slice[complex64](result)[first:], along, p.vector, sign)
		} else {
			spread(backend.Slice[complex128](result)[first:], along, p.vector, sign)
		}
	}
}

// spread sets evenly spaced elements to v, with the imaginary parts times a sign. It writes no −0.
func spread[C complex64 | complex128](to []C, step int, v []complex128, sign float64) {
	for i, x := range v {
		to[i*step] = C(complex(real(x)+0, sign*imag(x)+0))
	}
}

// standardizeVector gives v length 1 and the phase of backend.Spectral, and returns what it divided by.
func standardizeVector(v []complex128) (divisor complex128) {
	var sum float64
	var most uint64
	for _, x := range v {
		sum += square(x)
		most = max(most, math.Float64bits(square(x)))
	}
	lead := 0
	for 4*square(v[lead]) < math.Float64frombits(most) && lead < len(v)-1 {
		lead++
	}
	modulus, length := math.Sqrt(square(v[lead])), math.Sqrt(sum)
	phase := scalar.Shrink(v[lead], complex(modulus, 0))
	factor := scalar.Shrink(cmplx.Conj(phase), complex(length, 0))
	for i := range v {
		v[i] *= factor
	}
	v[lead] = complex(modulus/length, 0)
	return phase * complex(length, 0)
}
