// Package equation solves Sylvester, Lyapunov and Riccati equations on the CPU, in two tries.
//
// The first is doubling, in the operands' own type. It takes only products and solves, so it runs in vector lanes or on
// the blocked kernels. It keeps an answer only if the residual is at the level of rounding, and if the powers of A, or
// of the closed loop, are seen to vanish: that proves the answer unique, or stabilizing.
//
// The other members, and all of Sylvester's, go one at a time to the Schur method, in double precision. Only that reports a fault.
package equation

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/dense"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/cpu/lanes"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
	"github.com/backsolve/backsolve/internal/cpu/schur"
	"github.com/backsolve/backsolve/internal/shape"
)

// Routines implements backend.Equations. It hands each call to the engine for the operands' type.
type Routines struct{ byType [4]backend.Equations }

// New returns the routines for a set that this CPU can run.
func New(set kernel.Set) *Routines {
	return &Routines{[...]backend.Equations{
		newEngine[float32, float64](set), newEngine[float64, float64](set),
		newEngine[complex64, complex128](set), newEngine[complex128, complex128](set),
	}}
}

// Schur implements backend.Equations.
func (c *Routines) Schur(a backend.Array) (backend.Array, error) { return c.byType[a.Type].Schur(a) }

// LinearEquation implements backend.Equations.
func (c *Routines) LinearEquation(e backend.Linear, operands []backend.Array, check bool) (backend.Array, error) {
	return c.byType[operands[0].Type].LinearEquation(e, operands, check)
}

// Riccati implements backend.Equations.
func (c *Routines) Riccati(discrete bool, operands []backend.Array, check bool) (backend.Array, error) {
	return c.byType[operands[0].Type].Riccati(discrete, operands, check)
}

// An engine runs the routines for the element type T, whose double-precision counterpart is D.
type engine[T backend.Number, D double] struct {
	blocked *dense.Blocked[T]
	lanes   *lanes.Solver // is nil if the set has none
	careful careful[D]
}

func newEngine[T backend.Number, D double](set kernel.Set) *engine[T, D] {
	t := backend.TypeOf[T]()
	return &engine[T, D]{
		dense.NewBlocked[T](set, dense.CacheBlocking), lanes.New(set, t),
		careful[D]{blocked: dense.NewBlocked[D](set, dense.CacheBlocking), schur: schur.NewSolver[D](set), epsilon: t.Epsilon()},
	}
}

func (e *engine[T, D]) Schur(a backend.Array) (backend.Array, error) {
	return backend.Array{Type: a.Type, Shape: a.Shape, Handle: new(forms[D])}, nil
}

func (e *engine[T, D]) LinearEquation(eq backend.Linear, operands []backend.Array, check bool) (backend.Array, error) {
	arrays := []backend.Array{operands[0], operands[len(operands)-1]}
	if eq.Kind == backend.Sylvester {
		arrays = append(arrays, operands[2])
	}
	_, rows, cols := shape.Split(arrays[1].Shape)
	b := newBatch[T](arrays, rows, cols)
	b.lenient = eq.Cotangent
	if eq.Kind != backend.Sylvester {
		b.slots, b.products = lyapunovSlots(rows), 16
		b.first = func(d *doubling) { d.lyapunov(eq.Kind == backend.DiscreteLyapunov, eq.Adjoint) }
		b.finish = func(position int, x []T) { keepHermitian(rows, x, b.member(1, position)) }
	}
	return e.solve(b, check, func(c careful[D], position int) (matrix[D], backend.Fault) {
		formOf := func(array int, kept backend.Array) *form[D] {
			f := kept.Handle.(*forms[D]).get(b.loop.Offset(array, position), func() *form[D] { return c.decompose(e.widen(b, array, position)) })
			if eq.Adjoint {
				return f.adjoint()
			}
			return f
		}
		a, rhs := formOf(0, operands[1]), e.widen(b, 1, position)
		if eq.Kind == backend.Sylvester {
			return c.linear(operator[D]{a, formOf(2, operands[3]), false}, rhs, eq.Cotangent)
		}
		if eq.Kind == backend.Lyapunov {
			rhs = rhs.scaled(-1)
		}
		return c.linear(operator[D]{a, a.adjoint(), eq.Kind == backend.DiscreteLyapunov}, rhs, eq.Cotangent)
	})
}

func (e *engine[T, D]) Riccati(discrete bool, operands []backend.Array, check bool) (backend.Array, error) {
	_, n, inputs := shape.Split(operands[1].Shape)
	b := newBatch[T]([]backend.Array{operands[0], operands[2], operands[1], operands[3]}, n, n)
	b.slots, b.products = riccatiSlots(n, inputs), 64
	b.first = func(d *doubling) { d.riccati(discrete) }
	return e.solve(b, check, func(c careful[D], position int) (matrix[D], backend.Fault) {
		get := func(array int) matrix[D] { return e.widen(b, array, position) }
		return c.riccati(regulator[D]{a: get(0), q: get(1), b: get(2), r: get(3), discrete: discrete})
	})
}

// keepHermitian gives X its Hermitian part if Q is exactly Hermitian.
func keepHermitian[T backend.Number](n int, x, q []T) {
	for i := range n {
		for j, value := range q[i*n:][:i+1] {
			if value != scalar.Conj(q[j*n+i]) {
				return
			}
		}
	}
	symmetrize(n, x)
}
