package prim

import (
	"math"
	"sync"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/program"
	"github.com/backsolve/backsolve/internal/shape"
)

// Normalize returns a part of the softmax of x, whose sums have the shape kept.
func Normalize(x *Expr, kept []int, part backend.SoftmaxPart) *Expr {
	checkTakes(backend.Maximum, x)
	t, over := x.Type(), x.Shape()
	s := over
	if part == backend.LogSumExp {
		s = kept
	}
	// The summed axes come last if the result moves only along the first of the loop's.
	loop := shape.NewLoop(over, kept)
	alongRows := len(loop.Dims) <= 2 && loop.Strides[0][len(loop.Dims)-1] == 0
	general := sync.OnceValue(func() *program.Pool {
		x := formula.Input(t, over)
		return &program.Pool{Program: program.Compile(list(x), list(normalized(x, kept, part)))}
	})
	return formula.New(&formula.Kernel{
		Name: part.String(), Params: kept, Empty: math.Inf(-1),
		Run: func(b backend.Backend, in []backend.Array) (backend.Array, error) {
			x := in[0]
			if rows, ok := b.(backend.RowNormalizer); ok && alongRows {
				x.Shape = []int{shape.Size(kept), x.Size() / shape.Size(kept)}
				return rows.NormalizeRows(x, part)
			}
			run := general().Get(b)
			defer general().Put(run)
			if err := run.Run(in); err != nil {
				return backend.Array{}, err
			}
			return run.Take(0), nil
		},
		Rule: func(in []*Expr, y, g *Expr) []*Expr {
			switch part {
			case backend.Softmax: // y·(g − Σ g·y)
				return list(Chain(Sub(g, SumTo(Chain(g, y), kept)), y))
			case backend.LogSoftmax: // g − eʸ·Σ g
				return list(Sub(g, Chain(SumTo(g, kept), Exp(y))))
			}
			// The slope is the softmax, since exp(x − y) has y's rounding error, which may be large.
			// Where y is −Inf there is none, and the gradient is 0.
			return list(Chain(Where(Less(y, Neg(greatest(t))), Constant(t, 0), g), Normalize(in[0], kept, backend.Softmax)))
		},
	}, t, s, x)
}

// normalized is Normalize as a formula, which serves any back end and any axes.
func normalized(x *Expr, kept []int, part backend.SoftmaxPart) *Expr {
	peak := MaxTo(x, kept)
	level := Where(Less(Abs(peak), Constant(x.Type(), math.Inf(1))), peak, Constant(x.Type(), 0))
	logs := Sub(x, level)
	total := SumTo(Exp(logs), kept)
	return [...]*Expr{
		backend.Softmax: Div(Exp(logs), total), backend.LogSoftmax: Sub(logs, Log(total)), backend.LogSumExp: Add(level, Log(total)),
	}[part]
}
