package sparse

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/matrix"
	"github.com/backsolve/backsolve/internal/shape"
	"github.com/backsolve/backsolve/internal/system"
	"github.com/backsolve/backsolve/ops"
)

// A Factorization is the Cholesky factorization of a sparse positive definite matrix A, or of each in a batch.
// All uses of one matrix share it, and so do their derivatives, even if they call [Cholesky] separately.
type Factorization struct {
	lower   Matrix
	factors *ops.Expr
	checked bool
}

// Cholesky factors the Hermitian matrix whose lower triangle a holds, or under Upper whose upper one. An entry off the diagonal
// stands for its mirror image too, and its gradient counts both. One in the other triangle is never read, and its gradient is 0.
//
// The rows are eliminated in an order that keeps the factor sparse. If a matrix is not positive definite, using its factorization is an
// [ops.NotPositiveDefiniteError], whose pivot is the row of a at which that showed. Under NoCheck its results are NaN instead.
//
// Options: Upper, NoCheck.
func Cholesky(a Matrix, options ...ops.Option) Factorization {
	defer formula.In("sparse.Cholesky")
	s := system.Parse("SparseCholesky", options, ops.Upper, ops.NoCheck)
	a.square()
	lower := a.lower(s.Triangle.IsUpper())
	factors := formula.New(cholesky{lower.pattern}, formula.Like(lower.values, shape.Join(lower.values.Shape(), 1)), lower.values)
	return Factorization{lower, factors, s.Check.On}
}

// check returns the check that a call makes.
func (f Factorization) check(call string) system.Check {
	if f.factors == nil {
		ops.Failf("the factorization is a zero Factorization; make one with Cholesky")
	}
	if !f.checked {
		return system.Unchecked
	}
	return system.Check{On: true, Call: call}
}

// Solve returns X with op(A)·X = B, or under Right X·op(A) = B. The batch axes of A and b broadcast.
//
// Options: Transpose, Adjoint, Right, Vector, Matrix, NoCheck.
func (f Factorization) Solve(b *ops.Expr, options ...ops.Option) *ops.Expr {
	defer formula.In("sparse.Factorization.Solve")
	const call = "SparseCholeskySolve"
	s := system.Parse(call, options, ops.Transpose, ops.Adjoint, ops.Right, ops.Vector, ops.Matrix, ops.NoCheck)
	f.checked = f.checked && s.Check.On
	check := f.check(call)
	return f.lower.square().Solve(b, s, func(b *ops.Expr, op backend.Op) *ops.Expr {
		if op.Transposes() != op.Conjugates() { // Aᵀ is A's conjugate.
			return ops.Conj(f.solve(ops.Conj(b), check))
		}
		return f.solve(b, check)
	})
}

// LogDet returns the real log det A.
func (f Factorization) LogDet() *ops.Expr {
	defer formula.In("sparse.Factorization.LogDet")
	check := f.check("SparseLogDet")
	result := formula.Spec{Type: backend.Type(f.lower.Type().Real()), Shape: f.lower.batch()}
	return formula.New(logDet{check}, result, f.factors, f.lower.values)
}

type diagonalKey struct{}

// InverseDiagonal returns the real diagonal of A⁻¹, of shape (..., n): the marginal variances, if A is a precision matrix.
// It takes about twice as long as factoring does.
func (f Factorization) InverseDiagonal() *ops.Expr {
	defer formula.In("sparse.Factorization.InverseDiagonal")
	check, p := f.check("SparseInverseDiagonal"), f.lower.pattern
	diagonal := backend.Derived(p, diagonalKey{}, func() *backend.Pattern {
		t := newTriplets(p.Rows, p.Entries(), p.Rows)
		for i := range p.Rows {
			t.add(i, int(p.Start[i+1])-1, i)
		}
		return t.assemble(p.Rows).pattern
	})
	return ops.Real(sumRows(diagonal, point{f.factors, f.lower.values, nil, check}.selectedInverse()))
}

// Sample turns standard normal noise into a draw from N(0, A⁻¹). It returns W·noise, for a W with W·Wᴴ = A⁻¹ that is
// the inverse of the factor. So a draw is smooth in A's values, but which one the noise gives depends on the order of elimination,
// which may differ between versions. It reads noise as Solve reads b, so each column of a matrix gives a draw.
//
// Options: Vector, Matrix.
func (f Factorization) Sample(noise *ops.Expr, options ...ops.Option) *ops.Expr {
	defer formula.In("sparse.Factorization.Sample")
	const call = "SparseSample"
	check := f.check(call)
	return f.lower.square().Solve(noise, system.Parse(call, options, ops.Vector, ops.Matrix), func(z *ops.Expr, _ backend.Op) *ops.Expr {
		return point{f.factors, f.lower.values, nil, check}.sweep(backend.Backward, ops.BroadcastTo(z, f.solution(z).Shape...))
	})
}

// cholesky is the primitive that factors. The others read its result in place of the values.
type cholesky struct{ lower *backend.Pattern }

func (cholesky) Traits() formula.Traits {
	return formula.Traits{Name: "SparseCholesky", Opaque: true, NoGradient: true}
}

func (c cholesky) Prepare(env *backend.Env, out, in []*backend.Array) backend.Kernel {
	return backend.On(env, out, in, func(b backend.SparseFactorer, in []backend.Array) (backend.Array, error) {
		return b.SparseCholesky(c.lower, in[0])
	})
}

// onFactors returns the traits of a primitive whose first operands are the factors and the values.
func onFactors(name string) formula.Traits {
	return formula.Traits{Name: name, Roles: []formula.Role{formula.Saved, formula.Unread}}
}

// withFactors prepares such a primitive. Run gets the other operands.
func withFactors(env *backend.Env, out, in []*backend.Array, check system.Check,
	run func(f backend.SparseFactors, in []backend.Array) (backend.Array, error),
) backend.Kernel {
	return check.Definite(backend.On(env, out, in, func(_ backend.SparseFactorer, in []backend.Array) (backend.Array, error) {
		return run(in[0].Handle.(backend.SparseFactors), in[2:])
	}), in[0])
}

// A choleskySolve is the primitive for A⁻¹·B.
type choleskySolve struct {
	lower *backend.Pattern
	check system.Check
}

// solution is the shape rule: X has B's matrices, in the batch that A and B broadcast to.
func (f Factorization) solution(b *ops.Expr) formula.Spec {
	return system.Solution(f.factors, b, f.lower.pattern.Rows)
}

func (f Factorization) solve(b *ops.Expr, check system.Check) *ops.Expr {
	return formula.New(choleskySolve{f.lower.pattern, check}, f.solution(b), f.factors, f.lower.values, b)
}

func (choleskySolve) Traits() formula.Traits { return onFactors("SparseCholeskySolve") }

func (s choleskySolve) Prepare(env *backend.Env, out, in []*backend.Array) backend.Kernel {
	return withFactors(env, out, in, s.check, func(f backend.SparseFactors, in []backend.Array) (backend.Array, error) {
		return f.Substitute(in[0], backend.Forward|backend.Backward, nil, s.check.On)
	})
}

// Rule is that of a dense solve (Giles, 2008, §2.3.1), with the pattern for a mask. Off the diagonal, an entry collects its mirror image's too:
//
//	dB = A⁻¹·G    dA = −(dB·Xᴴ + X·dBᴴ), halved on the diagonal
func (s choleskySolve) Rule(in, out, g []*ops.Expr) []*ops.Expr {
	f, b, x := Factorization{lower: Matrix{s.lower, in[1]}, factors: in[0]}, in[2], out[0]
	dB := f.solve(g[0], s.check)
	both := f.lower.sample(ops.Concat(-1, dB, x), ops.Conj(ops.Concat(-1, x, dB)))
	return []*ops.Expr{nil, ops.Neg(f.lower.halvedOnDiagonal(both)), ops.SumTo(dB, b.Shape())}
}

type logDet struct{ check system.Check }

func (logDet) Traits() formula.Traits { return onFactors("SparseLogDet") }

func (d logDet) Prepare(env *backend.Env, out, in []*backend.Array) backend.Kernel {
	return withFactors(env, out, in, d.check, func(f backend.SparseFactors, _ []backend.Array) (backend.Array, error) {
		return f.LogDet(d.check.On)
	})
}

// Rule is g times A⁻¹ at the pattern's places, doubled off the diagonal (Takahashi, Fagan and Chen, 1973).
func (d logDet) Rule(in, _, gs []*ops.Expr) []*ops.Expr {
	g := matrix.Convert(gs[0].As(shape.Join(gs[0].Shape(), 1)...), in[1].Type())
	return []*ops.Expr{nil, ops.Chain(g, pointOf(in, 0, d.check).selectedInverse())}
}
