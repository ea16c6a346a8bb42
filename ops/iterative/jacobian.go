package iterative

import (
	"slices"

	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/shape"
	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/loop"
	"github.com/backsolve/backsolve/ops/solve"
	"github.com/backsolve/backsolve/vjp"
)

// A Solver returns the v with j.Times(v) = b. It may call Times, as an iteration does, or factor a matrix that it writes from j.At.
// It may use formulas from outside. It is never differentiated.
type Solver func(j Jacobian, b *ops.Expr) *ops.Expr

func (s Solver) on(j Jacobian, b *ops.Expr) *ops.Expr {
	return trace("solver's result", func(b *ops.Expr) *ops.Expr { return s(j, b) }, "right-hand side", b).of(b)
}

// A Jacobian is the derivative J of an equation's function at a point, or the adjoint of that.
type Jacobian struct {
	At      *ops.Expr
	Adjoint bool

	f function
}

// Times returns J·v, or Jᴴ·v for an adjoint.
func (j Jacobian) Times(v *ops.Expr) *ops.Expr {
	x := formula.Alias(j.At)
	if j.Adjoint {
		return vjp.Pullback(j.f.of(x), v, x)[0]
	}
	return vjp.JVP(j.f.of(x), x, v)
}

// Direct returns the solver that forms each Jacobian, by a pullback for each unknown, and factors it by LU. The first
// batchAxes axes of x index separate systems. A complex system is solved as a real one, so its function need not be holomorphic.
//
// Options: NoCheck.
func Direct(batchAxes int, options ...ops.Option) Solver {
	return func(j Jacobian, b *ops.Expr) *ops.Expr {
		defer formula.In("iterative.Direct")
		if slices.ContainsFunc(options, func(o ops.Option) bool { return o != ops.NoCheck }) {
			ops.Failf("the only option that applies is NoCheck; got %v", options)
		}
		s, how := systemsOf(b, batchAxes), slices.Concat(options, []ops.Option{ops.Vector})
		if j.Adjoint {
			how = append(how, ops.Transpose)
		}
		j.Adjoint = true
		rhs := s.toReals(b)
		_, rows := loop.Scan(func(_, unit []*ops.Expr) (_, row []*ops.Expr) {
			return nil, []*ops.Expr{s.toReals(j.Times(s.fromReals(ops.BroadcastTo(unit[0], rhs.Shape()...), b)))}
		}, nil, []*ops.Expr{ops.Identity(rhs.Type(), rhs.Dim(-1))})
		n := rhs.Dim(-1)
		matrices := ops.Permute(rows[0].As(n, shape.Size(s.batch), n), 1, 0, 2).As(shape.Join(s.batch, n, n)...)
		return s.fromReals(solve.Solve(matrices, rhs, how...), b)
	}
}

// toReals returns each system's unknowns as a real vector, with any imaginary parts last.
func (s systems) toReals(v *ops.Expr) *ops.Expr {
	if v = v.As(shape.Join(s.batch, s.unknowns)...); !v.Type().IsComplex() {
		return v
	}
	return ops.Concat(-1, ops.Real(v), ops.Neg(ops.Real(timesI(v))))
}

// fromReals undoes toReals for an array like x.
func (s systems) fromReals(v, x *ops.Expr) *ops.Expr {
	if n := s.unknowns; x.Type().IsComplex() {
		v = ops.Add(ops.Complex(ops.Slice(v, -1, 0, n)), timesI(ops.Complex(ops.Slice(v, -1, n, 2*n))))
	}
	return v.As(x.Shape()...)
}
