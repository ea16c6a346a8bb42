package chain

import (
	"math"
	"slices"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/shape"
)

// A stack is some blocks of each of an instruction's matrices, which one call of a kernel takes.
type stack struct {
	blocks int
	grids  []kernel.Grid
}

// onMatrices adds an instruction that takes about so many calls, and so many steps for each matrix. It writes the first of
// the views, to whose batch axes the others broadcast. Bind gets the stacks that cover them.
func (l *lowering[T]) onMatrices(calls, steps int, bind func(r *runner[T], stacks []stack) func(), views ...view) {
	batch, _, _ := shape.Split(views[0].shape)
	strides := make([][]int, len(views))
	for i, v := range views {
		strides[i] = v.broadcast(slices.Concat(batch, v.shape[len(v.shape)-2:])).strides
	}
	n := newNest(1, batch, strides...)
	l.emit(calls*len(n.starts), max(1, steps)*shape.Size(batch), func(r *runner[T]) func() {
		stacks := make([]stack, len(n.starts))
		for call, starts := range n.starts {
			stacks[call].blocks = n.dims[0]
			for i, v := range views {
				down, right := strides[i][len(batch)], strides[i][len(batch)+1]
				stacks[call].grids = append(stacks[call].grids, kernel.Grid{At: r.address(v, starts[i]), Down: down * r.cell, Right: right * r.cell, Next: n.strides[i][0] * r.cell})
			}
		}
		return bind(r, stacks)
	}, views...)
}

// eachStack is onMatrices for an algorithm of package lanes.
func (l *lowering[T]) eachStack(calls, steps int, run func(r *runner[T], blocks int, grids []kernel.Grid), views ...view) {
	l.onMatrices(calls, steps, func(r *runner[T], stacks []stack) func() {
		return func() {
			for _, s := range stacks {
				run(r, s.blocks, s.grids)
			}
		}
	}, views...)
}

func (l *lowering[T]) product(p backend.Product, in []view, k backend.Link) view {
	a, b := k.In[0].Shape, k.In[1].Shape
	batch, _ := shape.Broadcast(a[:len(a)-2], b[:len(b)-2])
	_, rows, cols := shape.Split(p.Shape)
	over, inner := shape.Join(batch, rows, cols), k.Inner*rows*cols
	lo, hi := p.Mask.Band(max(rows, cols))
	c, tileRows := l.fresh(l.narrow(over, inner), in...), len(l.grids.Multiply)
	for pair := 0; pair < len(in); pair += 2 {
		a, b := in[pair].transposedIf(p.A.Transposes()), in[pair+1].transposedIf(p.B.Transposes())
		depth := a.shape[len(a.shape)-1]
		l.onMatrices(1, rows*cols*(depth+2)/2, func(r *runner[T], stacks []stack) func() {
			var calls []gridCall
			for _, s := range stacks {
				for i := 0; i < rows; i += tileRows {
					for j := 0; j < cols; j += kernel.TileCols {
						if m, n := min(tileRows, rows-i), min(kernel.TileCols, cols-j); j+n-1-i >= lo && j-(i+m-1) <= hi {
							calls = append(calls, gridCall{r.grids.Multiply[m-1][n-1], kernel.GridArgs{
								Y: from(s.grids[0], i, j), X: from(s.grids[1], i, 0), M: from(s.grids[2], 0, j),
								Depth: depth, Blocks: s.blocks, Scale: p.Scale, Add: pair > 0,
							}})
						}
					}
				}
			}
			return callAll(calls)
		}, c, a, b)
	}
	l.clearOutside(c, lo, hi)
	return l.reduce(c, over, inner, k.Out[0], false)
}

func from(g kernel.Grid, i, j int) kernel.Grid {
	g.At += uintptr(i*g.Down + j*g.Right)
	return g
}

// element returns element (i, j) of the member in one lane of a block.
func (r *runner[T]) element(g kernel.Grid, block, lane, i, j int) *T {
	return &r.cellAt(start(from(g, i, j), block))[lane]
}

// screen deals with the bad pivots of the matrices a: under a check they stop the chain, and otherwise they fill the result with NaN.
func (l *lowering[T]) screen(result, a view, check bool) {
	_, n, k := shape.Split(result.shape)
	l.eachStack(1, n, func(r *runner[T], blocks int, g []kernel.Grid) {
		r.group.EachBad(blocks, g[1], n, func(block, lane int) {
			r.troubled = r.troubled || check
			for i := range n * k {
				*r.element(g[0], block, lane, i/k, i%k) = T(math.NaN())
			}
		})
	}, result, a)
}

func (l *lowering[T]) cholesky(c backend.Rooting, a view) view {
	factor, n := l.copyOf(a, a), a.shape[len(a.shape)-1]
	l.eachStack(4*n, n*n*n/6+8*n, func(r *runner[T], blocks int, g []kernel.Grid) { r.group.Cholesky(blocks, g[0], n) }, factor.transposedIf(c.Upper))
	l.screen(factor, factor, c.Check)
	if c.Check {
		l.known["regular "+factor.String()] = factor
	}
	return factor
}

func (l *lowering[T]) choleskyGrad(c backend.RootGrad, factor, cotangent view) view {
	twice, n := l.copyOf(cotangent, factor, cotangent), factor.shape[len(factor.shape)-1]
	l.eachStack(4*n, n*n*n/3+2*n*n, func(r *runner[T], blocks int, g []kernel.Grid) {
		r.group.CholeskyGrad(blocks, g[0], g[1], n)
	}, twice.transposedIf(c.Upper), factor.transposedIf(c.Upper))
	return l.apply(backend.Mul, twice, l.constant(0.5).broadcast(twice.shape))
}

func (l *lowering[T]) substitute(s backend.Substituting, a, b view, out backend.Value) view {
	x := l.copyOf(b.broadcast(l.shapeOf(out)), a, b)
	_, n, k := shape.Split(x.shape)
	l.eachStack(2*n, n*k*(n+8)/2, func(r *runner[T], blocks int, g []kernel.Grid) {
		r.group.Substitute(blocks, g[0], g[1], n, k, s.Triangle, s.Op)
	}, x, a)
	if _, regular := l.known["regular "+a.String()]; !regular && !s.Triangle.IsStrict() {
		l.screen(x, a, s.Check)
	}
	return x
}
