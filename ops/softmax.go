package ops

import (
	"errors"
	"math"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/program"
	"github.com/backsolve/backsolve/internal/shape"
)

// LogSumExp returns log Σ eˣ along the given axes of a real x, or along all, and drops them.
// It does not overflow. Where every element is −Inf, so is the result, and the gradient is 0.
func LogSumExp(x *Expr, axes ...int) *Expr {
	defer formula.In("ops.LogSumExp")
	kept, left := reduced(x, axes)
	p := logSum{normalizing(x, kept, backend.LogSumExp), normalizing(x, kept, backend.LogSumAndSoftmax)}
	return formula.NewAll(p, []formula.Spec{formula.Like(x, kept), formula.SpecOf(x)}, x)[0].As(left...)
}

// Softmax returns eˣ/Σ eˣ along an axis of a real x. An element of −Inf gets the weight 0, and a single +Inf gets 1.
func Softmax(x *Expr, axis int) *Expr {
	defer formula.In("ops.Softmax")
	kept, _ := reduced(x, []int{axis})
	return formula.New(normalizing(x, kept, backend.Softmax), formula.SpecOf(x), x)
}

// LogSoftmax returns the logarithm of [Softmax], which it finds even where that underflows.
func LogSoftmax(x *Expr, axis int) *Expr {
	defer formula.In("ops.LogSoftmax")
	kept, _ := reduced(x, []int{axis})
	return formula.New(normalizing(x, kept, backend.LogSoftmax), formula.SpecOf(x), x)
}

// A normalization is a part of the softmax whose sums have the shape kept.
type normalization struct {
	part    backend.SoftmaxPart
	kept    []int
	general *program.Nested `key:"-"`
}

func normalizing(x *Expr, kept []int, part backend.SoftmaxPart) normalization {
	checkTakes(backend.Maximum, x)
	return normalization{part, kept, program.Nest(list(x), func(in []*Expr) []*Expr { return softmaxFormula(in[0], kept, part) })}
}

func (n normalization) Traits() formula.Traits {
	return formula.Traits{Name: n.part.String(), TakesEmpty: true}
}

// Prepare uses the back end's routine for rows if that applies, and otherwise the formula.
func (n normalization) Prepare(env *backend.Env, out, in arrays) backend.Kernel {
	// The summed axes come last if the sums move only along the first of the loop's.
	loop, rows := shape.NewLoop(in[0].Shape, n.kept), shape.Size(n.kept)
	alongRows := in[0].Size() > 0 && len(loop.Dims) <= 2 && loop.Strides[0][len(loop.Dims)-1] == 0
	asRows := []int{rows, in[0].Size() / rows}
	return program.Unless(n.general, env, out, in, func(b backend.RowNormalizer, in []backend.Array) ([]backend.Array, error) {
		if !alongRows {
			return nil, errors.ErrUnsupported
		}
		x := in[0]
		x.Shape = asRows
		return b.NormalizeRows(x, n.part)
	})
}

// Rule is, for the result y, by the chain rule:
//
//	Softmax     y·(g − Σ g·y)
//	LogSoftmax  g − eʸ·Σ g, or where eʸ is near 1, (g − Σ g) − (eʸ − 1)·Σ g
func (n normalization) Rule(_, out, gs []*Expr) []*Expr {
	y, g := out[0], gs[0]
	if n.part == backend.LogSoftmax {
		sum, near := sumTo(g, n.kept), Less(like(y, -0.25), y)
		return list(Sub(Sub(g, Chain(near, sum)), Chain(sum, Where(near, Expm1(y), Exp(y)))))
	}
	return list(Chain(Sub(g, sumTo(Chain(g, y), n.kept)), y))
}

// A logSum has the softmax for a second result, which comes of the same exponentials if a gradient needs it.
type logSum struct{ alone, both normalization }

func (s logSum) Traits() formula.Traits { return s.alone.Traits() }

func (s logSum) Prepare(env *backend.Env, out, in arrays) backend.Kernel {
	if out[1] == nil {
		return s.alone.Prepare(env, out, in)
	}
	return s.both.Prepare(env, out, in)
}

// Rule is g·softmax(x), and 0 where the result y is −Inf. The equal g·exp(x − y) would suffer from the rounding of a large y.
func (s logSum) Rule(in, out, g []*Expr) []*Expr {
	var terms []*Expr
	if y := out[0]; g[0] != nil {
		terms = append(terms, Chain(Where(Less(y, Neg(greatest(y.Type()))), like(y, 0), g[0]), out[1]))
	}
	if g[1] != nil {
		terms = append(terms, s.both.Rule(in, out[1:], g[1:])...)
	}
	if len(terms) == 2 {
		return list(Add(terms[0], terms[1]))
	}
	return terms
}

// excess returns x − bound for a bound that no x exceeds, and 0 where both are +Inf.
func excess(x, bound *Expr) *Expr {
	return Where(Less(greatest(x.Type()), x), Constant(x.Type(), 0), Sub(x, bound))
}

func softmaxFormula(x *Expr, kept []int, part backend.SoftmaxPart) []*Expr {
	t, peak := x.Type(), maxTo(x, kept)
	zero, one := Constant(t, 0), Constant(t, 1)
	logs, finite := excess(x, peak), Less(Abs(peak), Constant(t, math.Inf(1)))
	// limit passes on y where the peak is finite, or is the only +Inf.
	limit := func(rest, y *Expr) *Expr {
		return Where(Add(finite, Mul(Less(zero, peak), Less(rest, one))), y, Constant(t, math.NaN()))
	}
	if part == backend.Softmax {
		total := sumTo(Exp(logs), kept)
		return list(Div(Exp(logs), limit(Sub(total, one), total)))
	}
	below := Less(x, peak)
	rest := Add(sumTo(Chain(below, Exp(Sub(x, peak))), kept), Sub(sumTo(Sub(one, below), kept), one))
	logTotal := limit(rest, Log1p(rest))
	if part == backend.LogSoftmax {
		return list(Sub(logs, logTotal))
	}
	sum := Where(finite, Add(peak, logTotal), peak)
	if part == backend.LogSumExp {
		return list(sum)
	}
	return list(sum, Div(Exp(logs), limit(rest, Add(one, rest))))
}
