package chain

import (
	"fmt"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/shape"
)

// move copies x, which broadcasts to it, into a view.
func (l *lowering[T]) move(to, x view) *instruction[T] {
	if x = x.broadcast(to.shape); x.isDense() && to.isDense() {
		return l.call(backend.Load, to, x)
	}
	n := newNest(3, to.shape, to.strides, x.strides)
	return l.emit(len(n.starts), to.size(), func(r *runner[T]) func() {
		grid := func(v view, i int, starts []int) kernel.Grid {
			return kernel.Grid{At: r.address(v, starts[i]), Down: n.strides[i][2] * r.cell, Right: n.strides[i][1] * r.cell, Next: n.strides[i][0] * r.cell}
		}
		var calls []gridCall
		for _, starts := range n.starts {
			calls = append(calls, gridCall{r.grids.Move, kernel.GridArgs{Y: grid(to, 0, starts), X: grid(x, 1, starts), Rows: n.dims[2], Cols: n.dims[1], Blocks: n.dims[0]}})
		}
		return callAll(calls)
	}, to, x)
}

type gridCall struct {
	kernel func(*kernel.GridArgs)
	args   kernel.GridArgs
}

func callAll(calls []gridCall) func() {
	return func() {
		for i := range calls {
			calls[i].kernel(&calls[i].args)
		}
	}
}

// assign is move into a whole new buffer, which may then take the place of x's.
func (l *lowering[T]) assign(to, x view) view {
	if in := l.move(to, x); in.term != nil && x.at == 0 {
		in.to, in.from = to.buffer, x.buffer
	}
	return to
}

// copyOf returns a dense copy of x, which is to be overwritten with a function of the given views.
func (l *lowering[T]) copyOf(x view, of ...view) view { return l.assign(l.fresh(x.shape, of...), x) }

// once returns compute(), or what that returned for the same key.
func (l *lowering[T]) once(compute func() view, format string, args ...any) view {
	key := fmt.Sprintf(format, args...)
	if _, ok := l.known[key]; !ok {
		l.known[key] = compute()
		l.keys = append(l.keys, key)
	}
	return l.known[key]
}

func (v view) String() string { return fmt.Sprintf("%p+%d%v%v", v.buffer, v.at, v.shape, v.strides) }

// dense returns x with its cells in order.
func (l *lowering[T]) dense(x view) view {
	if x.isDense() {
		return x
	}
	return l.once(func() view { return l.copyOf(x, x) }, "dense %v", x)
}

// pick returns the part v of a dense x. The two inner distances are those of the batch in x and in v's shape.
func (l *lowering[T]) pick(x view, inner int, v backend.View, viewInner int) view {
	narrowed := func(distance int) int {
		if whole := l.chain.Members * inner; whole > 0 {
			return distance/whole*l.blocks*inner + distance%whole
		}
		return distance
	}
	strides := make([]int, len(v.Strides))
	for axis, stride := range v.Strides {
		strides[axis] = narrowed(stride)
	}
	return x.strided(narrowed(v.Offset), l.narrow(v.Shape, viewInner), strides)
}

func (l *lowering[T]) scatter(v backend.View, in []view, out backend.Value, viewInner int) view {
	s := l.shapeOf(out)
	base := l.constant(0).broadcast(s)
	if len(in) > 1 {
		base = l.reshape(in[1], s)
	}
	x := l.reshape(in[0], l.narrow(v.Shape, viewInner))
	if len(in) > 1 {
		x = l.apply(backend.Add, l.pick(l.dense(base), out.Inner, v, viewInner), x)
	}
	result := l.copyOf(base, in...)
	l.move(l.pick(result, out.Inner, v, viewInner), x)
	return result
}

// clearOutside sets x's elements to 0 unless lo ≤ column − row ≤ hi.
func (l *lowering[T]) clearOutside(x view, lo, hi int) {
	batch, rows, cols := shape.Split(x.shape)
	for i := range rows {
		row := x.slice(len(batch), i, 1)
		if n := min(cols, i+lo); n > 0 {
			l.move(row.slice(len(batch)+1, 0, n), l.constant(0))
		}
		if start := max(0, i+hi+1); start < cols {
			l.move(row.slice(len(batch)+1, start, cols-start), l.constant(0))
		}
	}
}

func (l *lowering[T]) join(axis int, in []view, out backend.Value) view {
	result, start := l.fresh(l.shapeOf(out), in...), 0
	for _, x := range in {
		l.move(result.slice(axis, start, x.shape[axis]), x)
		start += x.shape[axis]
	}
	return result
}
