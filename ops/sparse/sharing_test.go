package sparse_test

import (
	"testing"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/gorgonia/value"
	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/sparse"
	"github.com/backsolve/backsolve/vjp"
)

// An inverseCounter is the CPU, with a count of its selected inverses.
type inverseCounter struct {
	backend.Backend
	inverses int
}

type countedFactors struct {
	backend.SparseFactors
	inverses *int
}

func (c *inverseCounter) SparseCholesky(lower *backend.Pattern, values backend.Array) (backend.Array, error) {
	f, err := c.Backend.(backend.SparseFactorer).SparseCholesky(lower, values)
	f.Handle = countedFactors{f.Handle.(backend.SparseFactors), &c.inverses}
	return f, err
}

func (f countedFactors) LogDetGrad(directions []backend.Array, check bool) (backend.Array, error) {
	*f.inverses++
	return f.SparseFactors.LogDetGrad(directions, check)
}

func TestVariancesAndTheGradientShareASelectedInverse(t *testing.T) {
	a, counter := band(5, -1, -1, 4, -1), &inverseCounter{Backend: value.EnvOf(value.Host).Host}
	must(ops.CompileOn(value.NewEngine(counter, false), "Both", func(in exprs) exprs {
		f := sparse.Cholesky(sparse.New(a.layout().Pattern, in[0]))
		return append(vjp.Grad(f.LogDet(), in[0]), f.InverseDiagonal())
	}).Call(tensorOf(a.values, len(a.values))))
	if counter.inverses != 1 {
		t.Errorf("it was computed %d times", counter.inverses)
	}
}
