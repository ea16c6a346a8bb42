package schur

import (
	"math"
	"slices"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/dense"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
)

// invert sets y to X⁻¹ and labels the values. If any is defective, y has left vectors instead, and zeros in the rows that it returns.
//
// Rounding moves a value by up to the noise times its condition number, κ = ‖x‖·‖y‖, and two values tie if
// each could be the other. A repeated value with a full set of vectors has a moderate κ. A defective one is split by
// rounding into values whose κ is ε^(−1/2) or more, if its coupling is as large as T. The line is drawn at ε^(−1/4).
func (p *problem[T]) invert(r noise) (lost []int) {
	n := p.n
	setIdentity(n, p.y)
	p.blocked.Substitute(dense.NewTriangle(n, p.x, backend.Upper, backend.Plain), n, p.y, p.workers)
	if !p.label(r) {
		return nil
	}
	// Nearly parallel columns spoil all of an inverse, but the left vectors of simple values stand on their own.
	p.leftVectors(r)
	p.label(r)
	for j := range n {
		if slices.Contains(p.labels[:j], p.labels[j]) || slices.Contains(p.labels[j+1:], p.labels[j]) {
			clear(p.y.Row(j, n))
			lost = append(lost, j)
		}
	}
	return lost
}

// label gives tied values one label, and reports whether any is defective.
func (p *problem[T]) label(r noise) (defective bool) {
	conditions, limit := p.peaks, 1/math.Sqrt(math.Sqrt(p.epsilon))
	for j := 0; j < p.n; j += p.blockAt(j) {
		width := p.blockAt(j)
		var right, left float64
		for k := j; k < j+width; k++ {
			for i := range k + 1 {
				right += square(*p.x.At(i, k))
			}
			for _, x := range p.y.Row(k, p.n)[j:] {
				left += square(x)
			}
		}
		condition := math.Sqrt(right*left) / float64(width)
		if !(condition < 1/p.epsilon) {
			condition = 1 / p.epsilon
		}
		radius := condition * r.around(p.values[j])
		if condition >= limit { // The values that a Jordan block splits into lie further apart than κ says.
			radius *= max(1, 32*p.epsilon/r.unit)
		}
		for k := j; k < j+width; k++ {
			conditions[k], p.radii[k], p.labels[k] = condition, radius, k
		}
	}
	for j, value := range p.values {
		for i, other := range p.values[:j] {
			if size(value-other) > 2*p.radii[j] || modulus(value-other) > min(p.radii[i], p.radii[j]) {
				continue
			}
			if p.join(i, j); max(conditions[i], conditions[j]) < limit {
				continue
			}
			// A value between those that rounding has split belongs with them, even if it has a vector of its own.
			defective = true
			for k, third := range p.values {
				if square(third-value) <= square(other-value) {
					p.join(k, j)
				}
			}
		}
	}
	return defective
}

// join gives two values, and all that tie with them, one label.
func (p *problem[T]) join(i, j int) {
	if from, to := p.labels[j], p.labels[i]; from != to {
		for k, label := range p.labels {
			if label == from {
				p.labels[k] = to
			}
		}
	}
}

// leftVectors sets each row of y to a left eigenvector whose product with its own right one is 1.
// They are the right vectors of T's mirror image in the antidiagonal, which is a Schur form too.
func (p *problem[T]) leftVectors(r noise) {
	n, mirror := p.n, p.left
	for i := range n {
		for j := range n {
			*mirror.At(i, j) = *p.t.At(n-1-j, n-1-i)
		}
	}
	Values(n, mirror, p.vector)
	p.eigenvectors(mirror, p.y, p.vector, r)
	for i := range n {
		for j := range n - 1 - i {
			*p.y.At(i, j), *p.y.At(n-1-j, n-1-i) = *p.y.At(n-1-j, n-1-i), *p.y.At(i, j)
		}
	}
	// A pair's rows are the parts of i·conj(y), which are those that an inverse has. Both X's and y's diagonal blocks are diagonal.
	for j := range n {
		scalar.Divide(p.y.At(j, j), n-j, 1, *p.y.At(j, j)**p.x.At(j, j))
	}
}
