package prim

import (
	"math"
	"slices"
	"sync"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/program"
	"github.com/backsolve/backsolve/internal/shape"
)

// Softmax returns eˣ/Σ eˣ, where the sums have the shape kept.
func Softmax(x *Expr, kept []int) *Expr {
	return normalize(x, kept, backend.Softmax, func(y, g *Expr) *Expr { // y·(g − Σ g·y)
		return Chain(Sub(g, SumTo(Chain(g, y), kept)), y)
	})
}

// LogSoftmax returns the logarithm y of [Softmax]. Its rule is g − eʸ·Σ g, or where eʸ is near 1, (g − Σ g) − (eʸ − 1)·Σ g.
func LogSoftmax(x *Expr, kept []int) *Expr {
	return normalize(x, kept, backend.LogSoftmax, func(y, g *Expr) *Expr {
		sum, near := SumTo(g, kept), Less(Constant(y.Type(), -0.25), y)
		return Sub(Sub(g, Chain(near, sum)), Chain(sum, Where(near, Expm1(y), Exp(y))))
	})
}

func normalize(x *Expr, kept []int, part backend.SoftmaxPart, rule func(y, g *Expr) *Expr) *Expr {
	run := softmaxRun(x, kept, part)
	return formula.New(&formula.Primitive{
		Name: part.String(), Params: kept,
		Run: func(b backend.Backend, in []backend.Array) (backend.Array, error) {
			results, err := run(b, in)
			if err != nil {
				return backend.Array{}, err
			}
			return results[0], nil
		},
		Rule: func(_ []*Expr, y, g *Expr) []*Expr { return list(rule(y, g)) },
	}, x.Type(), x.Shape(), x)
}

// LogSumExp returns y = log Σ eˣ in the shape kept. Its slope is exp(x − y), in which a large y's
// rounding would be a large error, so the kernel also gives what that lost, as a constant.
// Where y is −Inf there is no slope, and the gradient is 0.
func LogSumExp(x *Expr, kept []int) *Expr {
	t := x.Type()
	return formula.NewTuple(&formula.TuplePrimitive{
		Name: "LogSumExp", Run: softmaxRun(x, kept, backend.LogSumExp), TakesEmpty: true,
		Rule: func(in, out, g []*Expr) []*Expr {
			if g[0] == nil {
				return list(nil)
			}
			y, lost := out[0], out[1]
			weight := Where(Less(y, Neg(greatest(t))), Constant(t, 0), Chain(g[0], Exp(Neg(lost))))
			return list(Chain(weight, Exp(excess(in[0], y))))
		},
	}, slices.Repeat([]formula.Spec{{Type: t, Shape: kept}}, 2), x)[0]
}

// softmaxRun computes a part by the back end's kernel for rows if that applies, and otherwise as a formula.
func softmaxRun(x *Expr, kept []int, part backend.SoftmaxPart) func(backend.Backend, []backend.Array) ([]backend.Array, error) {
	checkTakes(backend.Maximum, x)
	t, over := x.Type(), x.Shape()
	// The summed axes come last if the sums move only along the first of the loop's.
	loop := shape.NewLoop(over, kept)
	alongRows := x.Size() > 0 && len(loop.Dims) <= 2 && loop.Strides[0][len(loop.Dims)-1] == 0
	general := sync.OnceValues(func() (*program.Pool, int) {
		x := formula.Input(t, over)
		results := softmaxFormula(x, kept, part)
		return &program.Pool{Program: program.Compile(list(x), results)}, len(results)
	})
	return func(b backend.Backend, in []backend.Array) (results []backend.Array, err error) {
		if rows, ok := b.(backend.RowNormalizer); ok && alongRows {
			x := in[0]
			x.Shape = []int{shape.Size(kept), x.Size() / shape.Size(kept)}
			return rows.NormalizeRows(x, part)
		}
		instances, count := general()
		run := instances.Get(b)
		defer instances.Put(run)
		if err := run.Run(in); err != nil {
			return nil, err
		}
		for i := range count {
			results = append(results, run.Take(i))
		}
		return results, nil
	}
}

// excess returns x − bound for a bound that no x exceeds, and 0 where both are +Inf.
func excess(x, bound *Expr) *Expr {
	return Where(Less(greatest(x.Type()), x), Constant(x.Type(), 0), Sub(x, bound))
}

func softmaxFormula(x *Expr, kept []int, part backend.SoftmaxPart) []*Expr {
	t, peak := x.Type(), MaxTo(x, kept)
	zero, one := Constant(t, 0), Constant(t, 1)
	logs, finite := excess(x, peak), Less(Abs(peak), Constant(t, math.Inf(1)))
	// limit passes on y where the peak is finite, or is the only +Inf.
	limit := func(rest, y *Expr) *Expr {
		return Where(Add(finite, Mul(Less(zero, peak), Less(rest, one))), y, Constant(t, math.NaN()))
	}
	if part == backend.Softmax {
		total := SumTo(Exp(logs), kept)
		return list(Div(Exp(logs), limit(Sub(total, one), total)))
	}
	below := Less(x, peak)
	rest := Add(SumTo(Chain(below, Exp(Sub(x, peak))), kept), Sub(SumTo(Sub(one, below), kept), one))
	logTotal := limit(rest, Log1p(rest))
	if part == backend.LogSoftmax {
		return list(Sub(logs, logTotal))
	}
	logSum := Where(finite, Add(peak, logTotal), peak)
	return list(logSum, Sub(logTotal, Where(finite, Sub(logSum, peak), zero)))
}
