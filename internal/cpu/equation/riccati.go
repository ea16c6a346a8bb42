package equation

import (
	"math"
	"slices"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
	"github.com/backsolve/backsolve/internal/cpu/schur"
)

// A regulator holds the matrices of a Riccati equation. Its states are in units that make its solution D·X·D.
type regulator[T double] struct {
	a, b, q, r matrix[T]
	discrete   bool
	d          powers
}

// riccati returns the stabilizing solution. A deflating subspace gives a start, and Newton's method makes it exact or refuses it.
func (c careful[T]) riccati(p regulator[T]) (x matrix[T], fault backend.Fault) {
	if !finite(p.a.data) || !finite(p.b.data) || !finite(p.q.data) || !finite(p.r.data) {
		return x, backend.NotFinite
	}
	n := p.a.rows
	p.q, p.r, p.d = p.q.hermitianPart(), p.r.hermitianPart(), make(powers, n)
	p = c.balance(p)
	if !p.discrete && !(c.times(c.divide(p.r, identity[T](p.r.rows)).abs(), p.r.abs()).norm()*c.epsilon < 1) {
		return x, backend.SingularCost
	}
	if p.q.norm() == 0 { // Newton's method reaches X = 0 only by underflow.
		if x, outcome := c.polish(p, zeros[T](n, n)); outcome == solved {
			return x, 0
		}
	}
	tries := [...]try{{0, 1, 1, 0, 0}, {1, 0, 0, 1, 0}, {0, 1, 1, 0, 0x1p-10}}
	if p.discrete {
		tries = [...]try{{1, 1, 1, -1, 0}, {1, -1, 1, 1, 0}, {1, 1, 1, -1, 0x1p-10}}
	}
	fault = backend.NotStabilizing
	for _, t := range tries {
		for p, round := p, 0; round < rescalings; round++ {
			start, ok := c.subspace(p, t)
			if !ok {
				break
			}
			switch x, outcome := c.polish(p, start); outcome {
			case solved:
				return x.between(p.d.inverse(), p.d.inverse()), 0
			case onBoundary:
				return x, backend.NotStabilizing
			case unsettled:
				fault = backend.NoConvergence
			}
			units := unitsFor(start)
			if !slices.ContainsFunc(units, func(e int) bool { return e < -4 }) {
				break
			}
			p = p.inUnits(units)
		}
	}
	return x, fault
}

// rescalings bounds how often a try is repeated in other units. Each repeat reaches an X that is 1/ε times as large.
const rescalings = 4

// unitsFor returns the units that bring the large elements on X's diagonal to 1. A subspace holds X to no more than 1/ε.
func unitsFor[T double](x matrix[T]) powers {
	units := make(powers, x.rows)
	for i := range units {
		size := scalar.Abs(*x.at(i, i))
		if !(size < 1/roundoff) {
			size = 1 / roundoff
		}
		units[i] = -scalar.Exponent(max(size, 1)) / 2
	}
	return units
}

// inUnits returns the regulator whose solution is D·X·D.
func (p regulator[T]) inUnits(d powers) regulator[T] {
	p.a, p.b, p.q = p.a.between(d.inverse(), d), p.b.between(d.inverse(), make(powers, p.b.cols)), p.q.between(d, d)
	p.d = slices.Clone(p.d)
	for i, e := range d {
		p.d[i] += e
	}
	return p
}

// balance gives each input a cost near 1, and chooses the states' units from a balancing
// of the Hamiltonian matrix's moduli that keeps its structure (Benner, 2001).
func (c careful[T]) balance(p regulator[T]) regulator[T] {
	n, inputs := p.a.rows, make(powers, p.b.cols)
	for k := range inputs {
		cost := scalar.Abs(*p.r.at(k, k))
		for i := 0; i < n && p.discrete; i++ { // R may be singular, and the next state's cost counts too.
			effect := scalar.Abs(*p.b.at(i, k))
			cost += effect * scalar.Abs(*p.q.at(i, i)) * effect
		}
		if cost == 0 {
			cost = greatest(p.r.row(k))
		}
		if cost > 0 && cost <= math.MaxFloat64 {
			inputs[k] = -scalar.Exponent(cost) / 2
		}
	}
	p.b, p.r = p.b.between(p.d, inputs), p.r.between(inputs, inputs)

	h, exponents := zeros[T](2*n, 2*n), make(powers, 2*n)
	h.place(0, 0, p.a)
	h.place(0, n, c.times(p.b.abs(), p.b.abs().adjoint()))
	h.place(n, 0, p.q)
	h.place(n, n, p.a.adjoint())
	schur.Balance(2*n, h.view(), exponents)
	for i := range n {
		exponents[i] = (exponents[i] - exponents[n+i]) / 2
	}
	return p.inUnits(exponents[:n])
}

// A try is a map (γ·λ + δ)/(α·λ + β) that takes the stable eigenvalues to the left half plane. If it has
// a margin, Q is raised by about that share, which moves the eigenvalues off the boundary.
type try struct{ alpha, beta, gamma, delta, margin float64 }

// subspace returns the X for which [I; X] spans the stable deflating subspace of the pencil M − λ·N, in
// the state, the costate and the input (Van Dooren, 1981). In discrete and in continuous time, that is
//
//	[ A  0  B]     [I  0   0]      [ A  0   B]     [I 0 0]
//	[−Q  I  0] − λ [0  Aᴴ  0]      [−Q −Aᴴ  0] − λ [0 I 0]
//	[ 0  0  R]     [0 −Bᴴ  0]      [ 0  Bᴴ  R]     [0 0 0]
//
// The try's map makes it one matrix, and the same solve eliminates the input. It inverts neither A nor R, and
// is regular if the solution exists, since its pole lies on the boundary. X is not finite if the subspace has no such basis.
func (c careful[T]) subspace(p regulator[T], t try) (x matrix[T], ok bool) {
	n, inputs := p.a.rows, p.b.cols
	m, other := zeros[T](2*n+inputs, 2*n), zeros[T](2*n+inputs, 2*n)
	m.place(0, 0, p.a)
	m.place(n, 0, p.q.scaled(-1).plus(-t.margin*max(p.q.norm(), p.a.norm()), identity[T](n)))
	other.place(0, 0, identity[T](n))
	if p.discrete {
		m.place(n, n, identity[T](n))
		other.place(n, n, p.a.adjoint())
		other.place(2*n, n, p.b.adjoint().scaled(-1))
	} else {
		m.place(n, n, p.a.adjoint().scaled(-1))
		m.place(2*n, n, p.b.adjoint())
		other.place(n, n, identity[T](n))
	}
	pole := zeros[T](m.rows, m.rows)
	pole.place(0, 0, m.scaled(t.alpha).plus(t.beta, other))
	pole.place(0, 2*n, p.b)
	pole.place(2*n, 2*n, p.r)
	h, z := c.divide(pole, m.scaled(t.gamma).plus(t.delta, other)).block(0, 0, 2*n, 2*n), zeros[T](2*n, 2*n)

	w := c.schur.Workspace(2 * n)
	defer w.Release()
	if w.Decompose(h.view(), z.view(), c.workers) != 0 {
		return x, false
	}
	if count, ok := w.Reorder(h.view(), z.view(), func(x complex128) bool { return real(x) < 0 }); !ok || count != n {
		return x, false
	}
	return c.divide(z.block(0, 0, n, n).adjoint(), z.block(n, 0, n, n).adjoint()).hermitianPart(), true
}
