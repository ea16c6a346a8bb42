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

// LogSoftmax returns the logarithm of [Softmax].
func LogSoftmax(x *Expr, kept []int) *Expr {
	return normalize(x, kept, backend.LogSoftmax, func(y, g *Expr) *Expr { // g − eʸ·Σ g
		return Sub(g, Chain(SumTo(g, kept), Exp(y)))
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
			return list(Chain(weight, Exp(Sub(in[0], y))))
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

func softmaxFormula(x *Expr, kept []int, part backend.SoftmaxPart) []*Expr {
	peak := MaxTo(x, kept)
	level := Where(Less(Abs(peak), Constant(x.Type(), math.Inf(1))), peak, Constant(x.Type(), 0))
	logs := Sub(x, level)
	total := SumTo(Exp(logs), kept)
	logSum := Add(level, Log(total))
	return [...][]*Expr{
		backend.Softmax:    {Div(Exp(logs), total)},
		backend.LogSoftmax: {Sub(logs, Log(total))},
		backend.LogSumExp:  {logSum, Sub(Log(total), Sub(logSum, level))},
	}[part]
}
