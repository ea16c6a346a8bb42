package tests

import (
	"math"
	"testing"

	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/banded"
	"github.com/backsolve/backsolve/ops/cholesky"
	"github.com/backsolve/backsolve/ops/eig"
	"github.com/backsolve/backsolve/ops/eigh"
	"github.com/backsolve/backsolve/ops/qr"
	"github.com/backsolve/backsolve/ops/solve"
	"github.com/backsolve/backsolve/ops/svd"
	"github.com/backsolve/backsolve/ops/trsm"
	"github.com/backsolve/backsolve/vjp"
)

// A gradient need not read the op's result, so a program may leave the op itself out.
func TestAGradientAloneFailsAsItsOpDoes(t *testing.T) {
	type function func(a, b expr, options ...ops.Option) expr
	unary := func(f func(expr, ...ops.Option) expr) function {
		return func(a, b expr, _ ...ops.Option) expr { return ops.Add(f(a), ops.Sum(b)) }
	}
	for name, c := range map[string]struct {
		f        function
		element  complex128
		operands int
	}{
		"Solve":            {solve.Solve, 1, 2},
		"TriangularSolve":  {trsm.Solve, 0, 2},
		"CholeskySolve":    {cholesky.Solve, 0, 2},
		"Lstsq":            {qr.Lstsq, 1, 2},
		"BandedSolve":      {func(a, b expr, _ ...ops.Option) expr { return banded.Solve(a, 1, b) }, 0, 2},
		"CholeskyDowndate": {cholesky.Downdate, 0.5, 2},
		"Inv":              {unary(solve.Inv), 1, 1},
		"Cholesky":         {unary(cholesky.Factor), -1, 1},
		"CholeskyInv":      {unary(cholesky.Inv), 0, 1},
		"BandedLogDet":     {unary(banded.LogDet), -1, 1},
		"Eigvalsh":         {unary(eigh.Values), complex(math.NaN(), 0), 1},
		"Eigvals":          {unary(func(a expr, _ ...ops.Option) expr { return ops.Real(eig.Values(a)) }), complex(math.NaN(), 0), 1},
		"SVDVals":          {unary(svd.Values), complex(math.NaN(), 0), 1},
	} {
		run := func(of func(cost expr, in []expr) []expr) error {
			_, err := ops.Compile(name, func(in []expr) []expr { return of(ops.Sum(c.f(in[0], in[1])), in) }).
				Call(valueOf(filled(c.element, 3, 3), f64), valueOf(filled(1, 3, 2), f64))
			return err
		}
		want := run(func(cost expr, _ []expr) []expr { return []expr{cost} })
		wantError(t, want, name)
		for i := range c.operands {
			if err := run(func(cost expr, in []expr) []expr { return vjp.Grad(cost, in[i]) }); err == nil || err.Error() != want.Error() {
				t.Errorf("%s, in operand %d: got error %v, want %v", name, i, err, want)
			}
		}
	}
}
