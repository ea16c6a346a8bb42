package ops

import (
	"math"
	"math/bits"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/program"
	"github.com/backsolve/backsolve/internal/shape"
)

// Mean averages x along the given axes, or along all, and drops them. The sum may be out of range. The mean of nothing is NaN.
func Mean(x *Expr, axes ...int) *Expr {
	defer formula.In("ops.Mean")
	kept, left := reduced(x, axes)
	if x.Size() == 0 {
		return Div(sumTo(x, kept), like(x, 0)).As(left...)
	}
	formula.CheckNumbers(x)
	return mapping{averages: true}.reduce(x, x.Shape(), kept).As(left...)
}

// terms is the number of terms in each of m's sums.
func (m mapping) terms() int { return shape.Size(m.Over) / shape.Size(m.Shape) }

// prepareMean returns a kernel that divides the plain sums, and adds again only if one is not finite.
// A device always adds twice, which costs less than waiting for it.
func (m mapping) prepareMean(env *backend.Env, out, in arrays) backend.Kernel {
	operands := make([]*Expr, len(in))
	for i, a := range in {
		operands[i] = formula.Input[Expr](formula.Spec{Type: a.Type, Shape: a.Shape})
	}
	nested := program.Nest(operands, m.meanInRange)
	careful := env.ComputeAll(out, in, func(in []backend.Array) ([]backend.Array, error) { return nested.Call(env, in) })
	if env.Backend.OnDevice() {
		return careful
	}
	sum, divide, n := env.Map(out[0], &m.Program, in...), divideFinite[float64], m.terms()
	if m.Type.Real() == backend.Float32 {
		divide = divideFinite[float32]
	}
	return func() error {
		if err := sum(); err != nil || divide(*out[0], n) {
			return err
		}
		return careful()
	}
}

// divideFinite divides a host array by n, and reports whether it is finite.
func divideFinite[T float32 | float64](a backend.Array, n int) bool {
	xs := backend.Slice[T](a) // A complex number is two of these.
	for i, x := range xs {
		if x*0 != 0 {
			return false
		}
		xs[i] = x / T(n)
	}
	return true
}

// meanInRange is the mean of m's terms. Shrinking them would cost tiny ones their digits, so it serves only where the plain sum overflows.
func (m mapping) meanInRange(in []*Expr) []*Expr {
	to, n, shrink := m.Shape, float64(m.terms()), math.Ldexp(1, -bits.Len(uint(m.terms())))
	m.Shape, m.averages = m.Over, false
	x := m.on(in...)
	sum := sumTo(x, to)
	inRange := Less(Abs(sum), Constant(x.Type().Real(), math.Inf(1)))
	return list(Where(inRange, Div(sum, like(x, n)), Div(sumTo(Scale(x, shrink), to), like(x, n*shrink))))
}
