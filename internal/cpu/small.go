package cpu

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/cpu/lanes"
	"github.com/backsolve/backsolve/internal/cpu/parallel"
	"github.com/backsolve/backsolve/internal/shape"
)

// A smallEngine sends batches of small matrices to package lanes, and all else to its engine.
type smallEngine[T backend.Number] struct {
	*engine[T]
	lanes *lanes.Engine
}

// withLanes returns e, with lanes in front of it if the set has them.
func withLanes[T backend.Number](set kernel.Set, e *engine[T]) typed {
	if l := lanes.New(set, backend.TypeOf[T]()); l != nil {
		return smallEngine[T]{e, l}
	}
	return e
}

var (
	laneOrder = 32
	laneCells = 64 * 64
)

// fills reports whether an array has enough members for the lanes.
func (e smallEngine[T]) fills(s []int) bool { return count(s) >= e.lanes.Width() }

// isSmall reports whether a is a batch that lanes should factor.
func (e smallEngine[T]) isSmall(a backend.Array) bool {
	_, m, n := shape.Split(a.Shape)
	return n <= laneOrder && m*n <= laneCells && e.fills(a.Shape)
}

func count(s []int) int { return shape.Size(s[:len(s)-2]) }

// resultFor returns the shape of what a makes of b, with the given rows, or nil if
// lanes should not compute it: if members of a are shared, or b is wide.
func (e smallEngine[T]) resultFor(a, b backend.Array, rows int) []int {
	batchA, m, _ := shape.Split(a.Shape)
	batchB, _, k := shape.Split(b.Shape)
	batch, _ := shape.Broadcast(batchA, batchB)
	if shape.Size(batch) > shape.Size(batchA) || m*k > laneCells {
		return nil
	}
	return shape.Join(batch, rows, k)
}

// compute returns a new array that fill has written.
func compute(t backend.Type, s []int, fill func(backend.Array) error) (backend.Array, error) {
	out, err := alloc(t, s)
	if err != nil {
		return out, err
	}
	if err := fill(out); err != nil {
		parallel.Put(out.Host)
		return backend.Array{}, err
	}
	return out, nil
}

func (e smallEngine[T]) TriangularSolve(a, b backend.Array, t backend.Triangle, op backend.Op, check bool) (backend.Array, error) {
	if e.isSmall(a) {
		if s := e.resultFor(a, b, order(a)); s != nil {
			return compute(a.Type, s, func(x backend.Array) error { return e.lanes.TriangularSolve(x, a, b, t, op, check) })
		}
	}
	return e.engine.TriangularSolve(a, b, t, op, check)
}

func order(a backend.Array) int { return a.Shape[len(a.Shape)-1] }

func (e smallEngine[T]) Cholesky(a backend.Array, upper, check bool) (backend.Array, error) {
	if !e.isSmall(a) {
		return e.engine.Cholesky(a, upper, check)
	}
	return compute(a.Type, a.Shape, func(l backend.Array) error { return e.lanes.Cholesky(l, a, upper, check) })
}

func (e smallEngine[T]) CholeskyGrad(factor, cotangent backend.Array, upper bool) (backend.Array, error) {
	if !e.isSmall(factor) {
		return e.engine.CholeskyGrad(factor, cotangent, upper)
	}
	return compute(factor.Type, factor.Shape, func(grad backend.Array) error {
		e.lanes.CholeskyGrad(grad, factor, cotangent, upper)
		return nil
	})
}

func (e smallEngine[T]) Product(p backend.Product, factors ...backend.Array) (backend.Array, error) {
	if !e.isSmallProduct(p, factors[0].Shape, factors[1].Shape) {
		return e.engine.Product(p, factors...)
	}
	return compute(factors[0].Type, p.Shape, func(c backend.Array) error {
		e.lanes.Product(c, p, factors...)
		return nil
	})
}

func (e smallEngine[T]) isSmallProduct(p backend.Product, a, b []int) bool {
	if !e.fills(p.Shape) {
		return false
	}
	batch, m, n := shape.Split(p.Shape)
	batchA, rowsA, colsA := shape.Split(a)
	batchB, _, _ := shape.Split(b)
	_, k := p.A.Dims(rowsA, colsA)
	terms, _ := shape.Broadcast(batchA, batchB)
	return shape.Size(terms) == shape.Size(batch) && max(m, n) <= laneOrder && max(m, n)*k <= laneCells
}
