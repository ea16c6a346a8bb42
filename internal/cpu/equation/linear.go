package equation

import (
	"cmp"
	"math"
	"math/rand/v2"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
)

// An operator is the map L(X) = A·X + X·B or, if discrete, X − A·X·B. Its methods are for the balanced A and B.
type operator[T double] struct {
	a, b     *form[T]
	discrete bool
}

// linear solves L(X) = C by the method of Bartels and Stewart (1972), with iterative refinement.
// If lenient is set, a C that is not finite gives NaN and no fault.
func (c careful[T]) linear(l operator[T], rhs matrix[T], lenient bool) (x matrix[T], fault backend.Fault) {
	switch fault = cmp.Or(l.a.fault, l.b.fault); {
	case fault != 0:
		return x, fault
	case !lenient && !finite(rhs.data):
		return x, backend.NotFinite
	case !c.regular(l):
		return x, backend.NotUnique
	}
	rhs = rhs.between(l.a.d.inverse(), l.b.d)
	x = c.solve(l, rhs)
	// The operator is regular, so the corrections shrink until they are rounding errors.
	for last := math.Inf(1); ; {
		step := c.solve(l, c.residual(l, x, rhs))
		size := step.norm()
		if !(size < last/2) {
			break
		}
		if x, last = x.plus(1, step), size; size <= math.Sqrt(roundoff)*x.norm() {
			break
		}
	}
	return x.between(l.a.d, l.b.d.inverse()), 0
}

// solve returns L⁻¹(C).
func (c careful[T]) solve(l operator[T], rhs matrix[T]) matrix[T] {
	y := c.times(c.times(l.a.zAdjoint, rhs), l.b.z)
	c.triangular(l, y)
	return c.times(c.times(l.a.z, y), l.b.zAdjoint)
}

// residual returns C − L(X).
func (c careful[T]) residual(l operator[T], x, rhs matrix[T]) matrix[T] {
	ax := c.times(l.a.balanced, x)
	if l.discrete {
		return c.times(ax, l.b.balanced).plus(-1, x).plus(1, rhs)
	}
	return rhs.plus(-1, ax).plus(-1, c.times(x, l.b.balanced))
}

// regular reports whether L is regular to working precision. Gaps between computed eigenvalues cannot tell: they
// are too wide at a defective eigenvalue, and a narrow one is harmless if it is exact, as in a triangular matrix.
//
// So it solves L(Y) = P for a fixed probe. If Y is large, it asks how much ‖Y‖² could change, to first order, with
// the residual E that was left and with one rounding of each element of A and B. For Z = L⁻ᴴ(Y), half of that is
//
//	|⟨Z, E⟩| + ε·⟨|Z|, |A|·|Y| + |Y|·|B|⟩    or in discrete time    |⟨Z, E⟩| + 2ε·⟨|Z|, |A|·|Y|·|B|⟩
//
// For a singular L it is at least ‖Y‖².
func (c careful[T]) regular(l operator[T]) bool {
	probe := zeros[T](l.a.t.rows, l.b.t.rows)
	var source rand.PCG
	source.Seed(1, 2)
	for i := range probe.data {
		probe.data[i] = scalar.New[T](float64(int64(source.Uint64()))*0x1p-63, 0)
	}
	size := l.a.t.norm() + l.b.t.norm()
	if l.discrete {
		size = 1 + l.a.t.norm()*l.b.t.norm()
	}
	y := probe.clone()
	if c.triangular(l, y); y.norm()*size*math.Sqrt(c.epsilon) < probe.norm() {
		return true
	}

	y = c.solve(l, probe)
	probe, y = probe.scaled(1/y.norm()), y.scaled(1/y.norm())
	z := c.solve(operator[T]{l.a.adjoint(), l.b.adjoint(), l.discrete}, y)
	left := c.times(l.a.balanced.abs(), y.abs())
	var change matrix[T]
	if l.discrete {
		change = c.times(left, l.b.balanced.abs()).scaled(2)
	} else {
		change = left.plus(1, c.times(y.abs(), l.b.balanced.abs()))
	}
	bound := scalar.Abs(z.dot(c.residual(l, y, probe))) + c.epsilon/2*scalar.Real(z.abs().dot(change))
	return bound < scalar.Real(y.dot(y))/4
}
