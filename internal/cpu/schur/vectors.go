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
	most := greatest(n, p.t)
	exponent := normalizeFrom(n, p.t, most)
	noise, refining := p.noise(dense.TimesPower(most, -exponent)), p.mayNeedRefining()
	if exponent += p.shrunk; exponent != 0 {
		Values(n, p.t, p.values)
	}
	p.eigenvectors(p.t, p.x, p.values, noise)
	p.multiply(p.right, p.z, p.x, 0)
	var lost, poor []int
	if p.wants(inverseAt) || refining {
		lost = p.invert(noise)
		p.blocked.Copy(n, n, p.x, p.z.Transposed())
		p.multiply(p.left, p.y, p.x, kernel.ConjB)
	}
	if refining {
		poor = p.refine(member, exponent)
	}
	if poor != nil {
		exponent -= p.loadHessenberg(member)
	}
	balanced := slices.ContainsFunc(p.exponents, func(e int) bool { return e != 0 })
	for j := 0; j < n; j += p.blockAt(j) {
		width := p.blockAt(j)
		p.gather(p.right.From(0, j), width)
		shift := 0
		if refining { // D may be so wide that the vector needs a scale of its own.
			shift = p.magnitude(p.right, j)
		} else if balanced {
			shift = p.exponents[0]
		}
		if balanced {
			p.unbalance(1, shift)
		}
		divisor := standardizeVector(p.vector)
		if slices.Contains(poor, j) {
			overlap := p.iterateInversely(p.vector, scalar.Ldexp(p.values[j], exponent))
			if divisor /= overlap; 1-square(overlap) > 16*p.epsilon { // The left vector is no match for one that has changed.
				divisor = cmplx.NaN()
			}
		}
		p.scatter(&p.results[vectorsAt], member, p.places[j:j+width], n, 1)
		if !p.wants(inverseAt) {
			continue
		}
		if slices.Contains(lost, j) || slices.Contains(lost, j+width-1) {
			divisor = cmplx.NaN()
		}
		p.gather(p.left.From(j, 0).Transposed(), width)
		sign, factor := float64(3-2*width), over(divisor, float64(width)) // For a pair, the row is half the conjugate.
		for i, x := range p.vector {
			p.vector[i] = complex(real(x), imag(x)*sign) * factor
		}
		if balanced {
			p.unbalance(-1, shift)
		}
		p.scatter(&p.results[inverseAt], member, p.places[j:j+width], 1, n)
	}
	if p.wants(labelsAt) {
		for j, label := range p.labels {
			p.vector[j] = complex(float64(label), 0)
		}
		put(&p.results[labelsAt], member*n, p.places, p.vector)
	}
}

func (p *problem[T]) multiply(c, a, b dense.Mat[T], mode kernel.Mode) {
	if k := &p.blocked.Kernels; p.n <= laneOrder { // The checks of a blocked product would take longer.
		k.Multiply(p.n, p.n, p.n, a.At(0, 0), a.Down, a.By, b.At(0, 0), b.Down, k.TileCols, c.At(0, 0), c.Down, 1, mode)
		return
	}
	p.blocked.Multiply(&dense.Gemm[T]{M: p.n, N: p.n, K: p.n, C: c, A: a, B: b, Scale: 1, Mode: mode}, p.workers)
}

// gather sets the vector to the one in m's first column, or first two, in the order of A's rows.
func (p *problem[T]) gather(m dense.Mat[T], width int) {
	v := p.vector
	if width == 1 {
		for i, to := range p.order {
			v[to] = wide(*m.At(i, 0))
		}
		return
	}
	for i, to := range p.order {
		v[to] = complex(scalar.Real(*m.At(i, 0)), scalar.Real(*m.At(i, 1)))
	}
}

// unbalance multiplies the vector by D/2^shift, or by its inverse if the sign is negative.
func (p *problem[T]) unbalance(sign, shift int) {
	for i, to := range p.order {
		if e := p.exponents[i] - shift; e != 0 {
			p.vector[to] = dense.TimesPower(p.vector[to], sign*e)
		}
	}
}

// scatter writes the vector to its place, and its conjugate to any second one. Its elements lie along apart, and vectors across.
func (p *problem[T]) scatter(result *backend.Array, member int, places []int, along, across int) {
	for k, place := range places {
		first, sign := member*p.n*p.n+place*across, float64(1-2*k)
		if result.Type == backend.Complex64 {
			spread(backend.Slice[complex64](*result)[first:], along, p.vector, sign)
		} else {
			spread(backend.Slice[complex128](*result)[first:], along, p.vector, sign)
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
	leading, length := math.Sqrt(square(v[lead])), math.Sqrt(sum)
	phase := over(v[lead], leading)
	factor := over(cmplx.Conj(phase), length)
	for i := range v {
		v[i] *= factor
	}
	v[lead] = complex(leading/length, 0)
	return phase * complex(length, 0)
}
