package cpu

import (
	"errors"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/cpu/lanes"
	"github.com/backsolve/backsolve/internal/cpu/pool"
	"github.com/backsolve/backsolve/internal/shape"
)

// bySize sends batches of small matrices to package lanes, and all else to the blocked algorithms.
type bySize[T backend.Number] struct {
	*blocked[T]
	lanes *lanes.Solver
	most  *solverOrders
}

// withLanes returns e, with lanes in front of it if the set has them.
func withLanes[T backend.Number](set kernel.Set, e *blocked[T]) typed {
	if l := lanes.New(set, backend.TypeOf[T]()); l != nil {
		return bySize[T]{e, l, solverOrdersFor(set)}
	}
	return e
}

// resultShape is the shape of what a makes of b, which has the given rows.
func resultShape(a, b backend.Array, rows int) []int {
	return shape.Join(jointBatch(a, b), rows, columns(b))
}

// compute returns a new array that fill has written.
func compute(t backend.Type, s []int, fill func(backend.Array) error) (backend.Array, error) {
	out, err := alloc(t, s)
	if err != nil {
		return out, err
	}
	if err := fill(out); err != nil {
		pool.Put(out.Host)
		return backend.Array{}, err
	}
	return out, nil
}

func (e bySize[T]) TriangularSolve(a, b backend.Array, t backend.Triangle, op backend.Op, check bool) (backend.Array, error) {
	if !e.suitsTriangular(a, b) {
		return e.blocked.TriangularSolve(a, b, t, op, check)
	}
	return compute(a.Type, resultShape(a, b, columns(a)), func(x backend.Array) error {
		return e.lanes.TriangularSolve(x, a, b, t, op, check)
	})
}

func (e bySize[T]) Cholesky(a backend.Array, upper, check bool) (backend.Array, error) {
	if !e.suitsSquare(a, e.most.cholesky) {
		return e.blocked.Cholesky(a, upper, check)
	}
	return compute(a.Type, a.Shape, func(l backend.Array) error { return e.lanes.Cholesky(l, a, upper, check) })
}

func (e bySize[T]) CholeskyGrad(factor, cotangent backend.Array, upper bool) (backend.Array, error) {
	if !e.suitsSquare(factor, e.most.cholesky) {
		return e.blocked.CholeskyGrad(factor, cotangent, upper)
	}
	return compute(factor.Type, factor.Shape, func(grad backend.Array) error {
		e.lanes.CholeskyGrad(grad, factor, cotangent, upper)
		return nil
	})
}

func (e bySize[T]) Product(p backend.Product, factors ...backend.Array) (backend.Array, error) {
	if !e.suitsProduct(p, factors[0], factors[1]) {
		return e.blocked.Product(p, factors...)
	}
	return compute(factors[0].Type, p.Shape, func(c backend.Array) error {
		e.lanes.Product(c, p, factors...)
		return nil
	})
}

func (e bySize[T]) eigh(results []backend.Array, a backend.Array, upper bool, fail func(int, backend.Fault)) {
	if e.suitsSpectrum(a) {
		e.lanes.Eigh(results, a, upper, fail)
	} else {
		e.blocked.eigh(results, a, upper, fail)
	}
}

func (e bySize[T]) svd(results []backend.Array, a backend.Array, fail func(int, backend.Fault)) {
	if e.suitsSpectrum(a) {
		e.lanes.SVD(results, a, fail)
	} else {
		e.blocked.svd(results, a, fail)
	}
}

// EighGrad implements backend.SpectralGrads.
func (c *Backend) EighGrad(g backend.SpectralCotangents) (backend.Array, error) {
	return c.spectralGrad((*lanes.Solver).EighGrad, g)
}

// SVDGrad implements backend.SpectralGrads.
func (c *Backend) SVDGrad(g backend.SpectralCotangents) (backend.Array, error) {
	return c.spectralGrad((*lanes.Solver).SVDGrad, g)
}

func (c *Backend) spectralGrad(rule func(*lanes.Solver, backend.Array, backend.SpectralCotangents), g backend.SpectralCotangents) (backend.Array, error) {
	e := lanes.New(c.set, g.U.Type)
	if e == nil || columns(g.U) > spectralGradOrders[g.U.Type] || batchSize(g.U.Shape) < e.Width() {
		return backend.Array{}, errors.ErrUnsupported
	}
	return compute(g.U.Type, g.U.Shape, func(grad backend.Array) error {
		rule(e, grad, g)
		spoilHiddenUses(grad, g)
		return nil
	})
}
