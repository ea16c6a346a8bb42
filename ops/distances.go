package ops

import (
	"math"
	"slices"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/program"
	"github.com/backsolve/backsolve/internal/shape"
)

// SquaredDistances returns ‖xᵢ − yⱼ‖² for each row of x and each of y. It subtracts first:
// |x|² + |y|² − 2x·y cancels for near points, and is not zero for equal ones.
func SquaredDistances(x, y *Expr) *Expr {
	defer formula.In("ops.SquaredDistances")
	return squaresBetween(paired(x, y))
}

// Distances returns ‖xᵢ − yⱼ‖ for each row of x and each of y. As under [Norm], no square
// leaves the range on the way, and where a distance is 0, so are its derivatives.
func Distances(x, y *Expr) *Expr {
	defer formula.In("ops.Distances")
	a, b := paired(x, y)
	kept, left := reduced(Sub(a, b), []int{-3})
	return formula.New(distance{twoWays(list(a, b),
		func(in []*Expr) *Expr { return Sqrt(squaresBetween(in[0], in[1])) },
		func(in []*Expr) *Expr { return rescale(Sub(in[0], in[1]), kept).norm() },
	)}, formula.Spec{Type: backend.Type(x.Type().Real()), Shape: kept}, a, b).As(left...)
}

// paired returns x as (..., d, n, 1) and y as (..., d, 1, m). Features go outermost, so that a fused loop runs along rows of the result.
func paired(x, y *Expr) (a, b *Expr) {
	formula.Batch(x, y)
	xBatch, n, d := shape.Split(x.Shape())
	yBatch, m, features := shape.Split(y.Shape())
	if d != features {
		Failf("the rows must have one length; got shapes %v and %v", x, y)
	}
	return MatrixTranspose(x).As(shape.Join(xBatch, d, n, 1)...), MatrixTranspose(y).As(shape.Join(yBatch, d, 1, m)...)
}

func squaresBetween(a, b *Expr) *Expr {
	diff := Sub(a, b)
	return Real(Sum(Mul(diff, Conj(diff)), -3))
}

// ways holds two programs for one function of paired points. The plain one needs the squares of their differences to be in range.
type ways struct{ plain, rescaling *program.Nested }

func twoWays(operands []*Expr, plain, rescaling func(in []*Expr) *Expr) ways {
	nest := func(f func([]*Expr) *Expr) *program.Nested {
		return program.Nest(operands, func(in []*Expr) []*Expr { return list(f(in)) })
	}
	return ways{nest(plain), nest(rescaling)}
}

// Prepare chooses by the coordinates, which are far fewer than the differences. A device always rescales, which costs less than waiting for it.
func (w ways) Prepare(env *backend.Env, out, in arrays) backend.Kernel {
	return env.ComputeAll(out, in, func(in []backend.Array) ([]backend.Array, error) {
		if !env.Backend.OnDevice() && moderate(in[0]) && moderate(in[1]) {
			return w.plain.Call(env, in)
		}
		return w.rescaling.Call(env, in)
	})
}

// moderate reports whether each real or imaginary part is 0, or has a last place and a size whose squares are in range.
func moderate(a backend.Array) bool {
	if a.Type.Real() == backend.Float32 {
		return within(backend.Slice[float32](a), 0x1p-38, 0x1p44)
	}
	return within(backend.Slice[float64](a), 0x1p-400, 0x1p400)
}

func within[T float32 | float64](xs []T, least, greatest float64) bool {
	return !slices.ContainsFunc(xs, func(x T) bool { size := math.Abs(float64(x)); return size > greatest || size < least && x != 0 })
}

// A distance is the primitive of r = ‖a − b‖.
type distance struct {
	ways `key:"-"`
}

func (distance) Traits() formula.Traits { return formula.Traits{Name: "Distances"} }

// Rule is da = Σ g·u and db = −Σ g·u, for the directions u = (a − b)/r.
func (distance) Rule(in, out, g []*Expr) []*Expr {
	operands := list(in[0], in[1], convert(g[0], in[0].Type()), out[0])
	along := func(to []int) *Expr {
		return formula.New(directionSum{twoWays(operands,
			func(in []*Expr) *Expr {
				weights := Where(in[3], chainDiv(in[2], convert(in[3], in[2].Type())), like(in[2], 0))
				return sumTo(Chain(weights, Sub(in[0], in[1])), to)
			},
			func(in []*Expr) *Expr {
				return sumTo(Chain(in[2], rescale(Sub(in[0], in[1]), in[3].Shape()).direction()), to)
			},
		)}, formula.Like(in[0], to), operands...)
	}
	return list(along(in[0].Shape()), Neg(along(in[1].Shape())))
}

// A directionSum is the primitive of Σ g·u, summed down to the shape of a or b. Its operands are a, b, g and r.
type directionSum struct {
	ways `key:"-"`
}

func (directionSum) Traits() formula.Traits {
	return formula.Traits{Name: "DistancesGrad", Roles: []formula.Role{3: formula.Saved}}
}

// Rule is that of a direction. The g is real, though its type is a's.
func (directionSum) Rule(in, _, c []*Expr) []*Expr {
	a, b, g := in[0], in[1], in[2]
	d, dg := rescale(Sub(a, b), g.Shape()).pull(g, c[0])
	return list(sumTo(d, a.Shape()), Neg(sumTo(d, b.Shape())), dg, nil)
}
