package schur

import (
	"math"
	"math/cmplx"
	"slices"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/dense"
	"github.com/backsolve/backsolve/internal/cpu/pool"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
)

// A vector of the balanced matrix B is accurate beside its greatest element. Undoing D can make a small element the
// greatest, and leave a residual far above ε·‖A‖ (Watkins, "A case where balancing is harmful", 2006). The residual in B
// is computed well element by element, whatever D is, so Newton's method on it wins the small elements back.

// mayNeedRefining reports whether D can magnify an error by enough to matter.
func (p *problem[T]) mayNeedRefining() bool {
	return slices.Max(p.exponents)-slices.Min(p.exponents) > 2
}

// refine improves those right and left vectors whose residual in A is large, given the power of two that T was divided by.
// It spoils Z, X and X⁻¹. It returns the rows of the blocks whose right vectors are still poor.
func (p *problem[T]) refine(member, exponent int) (poor []int) {
	n, a, b := p.n, p.matrix(member), p.z
	norm := math.Inf(-1) // is log₂ of the length of A's longest row
	for i, row := range p.order {
		if length := logNorm(n, a.From(row, 0)); length > norm {
			norm = length
		}
		for j, column := range p.order {
			*b.At(i, j) = dense.TimesPower(*a.At(row, column), p.exponents[j]-p.exponents[i]-exponent)
		}
	}
	enough := int(math.Floor(norm)) + 1 + dense.Exponent(p.epsilon) - exponent
	if !p.wants(inverseAt) {
		return p.newton(b, p.right, p.left, enough)
	}
	// Rows of A in different units spoil the left vectors, as columns do the right ones. They are the right vectors of Aᴴ.
	inverse, buffer := p.blocked.Scratch(n, n)
	defer pool.Put(buffer)
	p.blocked.Copy(n, n, inverse, p.right)
	poor = p.newton(b, p.right, p.left, enough)
	p.takeAdjoint(p.left, b, inverse)
	p.newton(b, p.left, inverse, enough)
	p.takeAdjoint(p.left)
	return poor
}

// takeAdjoint gives D and the values those of Aᴴ, and replaces some matrices with their adjoints.
func (p *problem[T]) takeAdjoint(matrices ...dense.Mat[T]) {
	for i := range p.n {
		p.values[i], p.exponents[i] = cmplx.Conj(p.values[i]), -p.exponents[i]
	}
	for _, m := range matrices {
		p.blocked.Copy(p.n, p.n, p.x, m.Transposed())
		p.x.Conjugate(p.n, p.n)
		p.blocked.Copy(p.n, p.n, m, p.x)
	}
}

// newton corrects B's vectors, given their inverse, until their relative residuals in A are under 2^enough. It lists those that stay well over it.
func (p *problem[T]) newton(b, vectors, inverse dense.Mat[T], enough int) (poor []int) {
	const mostSteps = 4
	n, residual := p.n, p.x
	v, buffer := p.blocked.Scratch(n, n)
	defer pool.Put(buffer)
	p.blocked.Copy(n, n, v, vectors)
	least := slices.Repeat([]int{math.MaxInt}, n)
	for step := 0; ; step++ {
		p.multiply(residual, b, v, 0)
		again := false
		for j := 0; j < n; j += p.blockAt(j) {
			width := p.blockAt(j)
			for i := range n {
				setElement(residual.From(i, j), width, element(residual.From(i, j), width)-p.values[j]*element(v.From(i, j), width))
			}
			if miss := p.magnitude(residual, j) - p.magnitude(v, j); miss < least[j] && least[j] > enough || step == 0 {
				least[j], again = miss, again || miss > enough
				p.blocked.Copy(n, width, vectors.From(0, j), v.From(0, j))
			}
		}
		if !again || step == mostSteps {
			break
		}
		p.multiply(p.y, inverse, residual, 0)
		p.divideByGaps(p.y)
		p.multiply(residual, v, p.y, 0)
		for i := range n {
			scalar.SubtractMultiple(v.Row(i, n), 1, residual.Row(i, n))
		}
	}
	for j := 0; j < n; j += p.blockAt(j) {
		if least[j] > enough+1 {
			poor = append(poor, j)
		}
	}
	return poor
}

// magnitude returns the exponent of the greatest element in vector j of D·M.
func (p *problem[T]) magnitude(m dense.Mat[T], j int) int {
	most, width := math.MinInt, p.blockAt(j)
	for i, e := range p.exponents {
		most = max(most, dense.Exponent(element(m.From(i, j), width))+e)
	}
	return most
}

// divideByGaps divides the part of each residual j that lies along vector i by λᵢ − λⱼ. It drops
// the parts along tied vectors, and any others for which a step of first order would mean nothing.
func (p *problem[T]) divideByGaps(parts dense.Mat[T]) {
	for j := 0; j < p.n; j += p.blockAt(j) {
		width := p.blockAt(j)
		divide := func(part complex128, i int) complex128 {
			if step := quotient(part, p.values[i]-p.values[j]); p.labels[i] != p.labels[j] && cmplx.Abs(step) < 0.5 {
				return step
			}
			return 0
		}
		for i := 0; i < p.n; i += p.blockAt(i) {
			first := element(parts.From(i, j), width)
			if p.blockAt(i) == 1 {
				setElement(parts.From(i, j), width, divide(first, i))
				continue
			}
			second := element(parts.From(i+1, j), width) * 1i
			along, against := divide((first-second)*0.5, i), divide((first+second)*0.5, i+1)
			setElement(parts.From(i, j), width, along+against)
			setElement(parts.From(i+1, j), width, (along-against)*1i)
		}
	}
}

// element returns the first element of a vector that takes one column, or two for its real and imaginary parts.
func element[T backend.Number](x dense.Mat[T], width int) complex128 {
	if width == 2 {
		return complex(scalar.Real(*x.At(0, 0)), scalar.Real(*x.At(0, 1)))
	}
	return wide(*x.At(0, 0))
}

func setElement[T backend.Number](x dense.Mat[T], width int, value complex128) {
	if *x.At(0, 0) = narrow[T](value); width == 2 {
		*x.At(0, 1) = scalar.New[T](imag(value), 0)
	}
}
