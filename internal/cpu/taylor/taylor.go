// Package taylor finds matrix exponentials and their Fréchet derivatives by scaling and squaring:
//
//	exp(A) = T(A/2ˢ)^(2ˢ)
//
// where T is a Taylor polynomial, evaluated as Paterson and Stockmeyer do. That takes nothing but
// products. Each member gets its own s, from the norms of its third and fourth powers, which for a
// matrix far from normal are much less than its own norm suggests (Al-Mohy and Higham, "A new scaling
// and squaring algorithm for the matrix exponential", 2009, theorem 4.2).
//
// In a stiff matrix the fast modes set s, and leave the slow ones as diagonal elements 1 + d with a tiny d. Rounding
// that sum loses d, and each squaring doubles the loss. So such a member carries each d beside its matrix X,
//
//	d ← 2d + diag((X − I)²)
//
// and takes its diagonal from there, unless the element has decayed and it is 1 + d that would cancel.
package taylor

import (
	"math"

	"github.com/backsolve/backsolve/internal/backend"
)

// A Slot numbers one of the square matrices that a Workspace has for each member.
type Slot int

// A Workspace computes on several members at once. Its lists have a number for each member.
type Workspace interface {
	// Normalize multiplies A by a power of two that brings its elements near 1, and
	// reports that factor. It multiplies by NaN if an element is not finite.
	Normalize(a Slot, factors []float64)
	// SquaredNorms reports Σ |aᵢⱼ|².
	SquaredNorms(a Slot, norms []float64)
	// Scale multiplies A by a factor.
	Scale(a Slot, factors []float64)
	// Combine sets C to the sum of consecutive slots, each times its weight, and of a multiple of the identity.
	Combine(c Slot, identity float64, first Slot, weights []float64)
	// MulAdd adds A·B to C.
	MulAdd(c, a, b Slot)
	// AddIdentity saves A's diagonal as d, and then adds I to A. From then on the
	// workspace has the slots before [Partial] to itself, for d and for scratch.
	AddIdentity(a Slot)
	// MendSquare takes d from A to its square, which C holds. Where chosen is 1, it
	// sets each diagonal element of C whose d has a real part over −½ to 1 + d. Any other
	// element sets its d instead, since squaring would drive two roundings of one number apart.
	MendSquare(c, a Slot, chosen []float64)
	// Restore sets C to A where chosen is 1, and not where it is 0. It may spoil A.
	Restore(c, a Slot, chosen []float64)
}

// The slots that have names.
const (
	Input   Slot = 0      // A starts here, and its powers follow it.
	Partial Slot = powers // Two partial results start here.
)

// Slots is the number that the exponential needs. The derivative of slot i is slot i + Slots.
const Slots = powers + 2

const (
	powers = 4
	// radius is the greatest norm at which both polynomials are exact but for rounding.
	radius  = 1.4
	radius2 = radius * radius
	// A member with more squarings than this counts as stiff.
	plainSquarings = 4
)

// coefficients are those of eˣ − 1.
var coefficients = func() (c [21]float64) {
	c[1] = 1
	for k := 2; k < len(c); k++ {
		c[k] = c[k-1] / float64(k)
	}
	return c
}()

// Products is about how many matrix products an exponential takes. With its derivative it takes three times as many.
const Products = 8

// An Exponential holds what one thread needs to work on a Workspace.
type Exponential struct {
	derivative bool
	degree     int
	leastNorm  int // the least log₂ of a norm whose eighth power does not underflow
	lists      [4][]float64
	w          Workspace
}

// New returns an Exponential for workspaces of up to the given number of members.
func New(t backend.Type, members int, derivative bool) *Exponential {
	e := &Exponential{derivative: derivative, degree: 20, leastNorm: -120}
	if t.Real() == backend.Float32 {
		e.degree, e.leastNorm = 12, -15
	}
	memory := make([]float64, len(e.lists)*members)
	for i := range e.lists {
		e.lists[i] = memory[i*members:][:members]
	}
	return e
}

// Run returns the slot in which it leaves exp(A), or with a derivative the change in exp(A) for the
// change in A that slot Input + Slots holds. It calls fail for each member whose A is not finite.
func (e *Exponential) Run(w Workspace, members int, fail func(member int)) Slot {
	e.w = w
	for i := range e.lists {
		e.lists[i] = e.lists[i][:members]
	}
	squarings, most := e.scaledPowers(fail)

	x, next := Partial, Partial+1
	k := e.degree - powers
	e.combine(x, coefficients[k:k+powers+1])
	for k -= powers; k >= 0; k -= powers {
		e.combine(next, coefficients[k:k+powers])
		e.mulAdd(next, Input+powers-1, x)
		x, next = next, x
	}
	w.AddIdentity(x)

	stiff, shrink := e.lists[1], e.lists[2]
	if most > plainSquarings {
		for i, s := range squarings {
			if stiff[i], shrink[i] = 0, 1; s > plainSquarings {
				stiff[i], shrink[i] = 1, 0.5
			}
		}
	}
	for done := range most {
		e.combine(next, zero)
		e.mulAdd(next, x, x)
		if most > plainSquarings {
			w.MendSquare(next, x, stiff)
			if e.derivative {
				w.Scale(next+Slots, shrink)
			}
		}
		x, next = next, x
		e.undo(x, next, squarings, done)
	}
	if e.derivative {
		return x + Slots
	}
	return x
}

var zero = []float64{0}

// scaledPowers forms the powers of A/2ˢ, and returns each s and the greatest.
func (e *Exponential) scaledPowers(fail func(member int)) (squarings []float64, most int) {
	step, third, fourth, squarings := e.lists[0], e.lists[1], e.lists[2], e.lists[3]
	e.w.Normalize(Input, step)
	for p := Input + 1; p < Input+powers; p++ {
		e.combine(p, zero)
		e.mulAdd(p, Input, p-1)
	}
	e.w.SquaredNorms(Input+2, third)
	e.w.SquaredNorms(Input+3, fourth)

	value, change := third, fourth // each norm is read before its place is taken
	for i, factor := range step {
		s := 0
		if math.IsNaN(factor) {
			fail(i)
		} else {
			norm := max(e.leastNorm, rootLog(third[i]/(radius2*radius2*radius2), 6), rootLog(fourth[i]/(radius2*radius2*radius2*radius2), 8))
			s = max(0, norm-exponent(factor))
		}
		most, squarings[i], change[i] = max(most, s), float64(s), 1
		if s <= plainSquarings { // A stiff member's derivative could underflow, so it is halved at each squaring instead.
			change[i] = math.Ldexp(1, -s)
		}
		if step[i] = 1 / factor; s > 0 {
			step[i] = math.Ldexp(1, -s-exponent(factor))
		}
		value[i] = step[i]
	}
	for p := range Slot(powers) {
		e.w.Scale(Input+p, value)
		if e.derivative {
			e.w.Scale(Input+p+Slots, change)
		}
		for i, g := range step {
			value[i], change[i] = value[i]*g, change[i]*g
		}
	}
	return squarings, most
}

// exponent returns ⌊log₂ x⌋ for a normal x > 0, and −1023 for a smaller one.
func exponent(x float64) int { return int(math.Float64bits(x)>>52&0x7ff) - 1023 }

// rootLog returns the least k for which x < 2^(k·root).
func rootLog(x float64, root int) int {
	const offset = 1024 // keeps the quotient positive, so that it rounds down
	return (exponent(x)+offset*root)/root - offset + 1
}

// undo takes the members that had had all their squarings back from the square to x's old slot.
func (e *Exponential) undo(square, old Slot, squarings []float64, done int) {
	finished, some := e.lists[0], false
	for i, s := range squarings {
		if finished[i] = 0; s <= float64(done) {
			finished[i], some = 1, true
		}
	}
	if some {
		e.w.Restore(square, old, finished)
		if e.derivative {
			e.w.Restore(square+Slots, old+Slots, finished)
		}
	}
}

// combine sets C to the polynomial of low degree that has the given coefficients.
func (e *Exponential) combine(c Slot, coefficients []float64) {
	e.w.Combine(c, coefficients[0], Input, coefficients[1:])
	if e.derivative {
		e.w.Combine(c+Slots, 0, Input+Slots, coefficients[1:])
	}
}

func (e *Exponential) mulAdd(c, a, b Slot) {
	e.w.MulAdd(c, a, b)
	if e.derivative {
		e.w.MulAdd(c+Slots, a+Slots, b)
		e.w.MulAdd(c+Slots, a, b+Slots)
	}
}
