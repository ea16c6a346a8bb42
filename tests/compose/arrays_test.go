package compose

import (
	"slices"

	"github.com/backsolve/backsolve/ops"
)

// This file draws the element-wise ops, the reductions and the ops that move elements.

func (d *drawer) scale(x *variable, c float64) *variable {
	return d.call1("Scale", x, func(x *ops.Expr) *ops.Expr { return ops.Scale(x, c) }, func(x *value) *value { return scale(x, c) }, c)
}

func (d *drawer) abs2(x *variable) *variable {
	return d.convert("Abs2", x.typ.Real(), x, ops.Abs2, abs2)
}

// positive returns 1 + |x|², in x's type.
func (d *drawer) positive(x *variable) *variable {
	y := d.call1("Shift", d.abs2(x), func(x *ops.Expr) *ops.Expr { return ops.Shift(x, 1) }, func(x *value) *value { return add(x, one()) }, 1)
	return d.fit(y, x.typ, x.shape)
}

// squash returns x/(1 + |x|²), whose magnitude is at most 1/2.
func (d *drawer) squash(x *variable) *variable {
	return d.call2("Div", x, d.positive(x), ops.Div, div)
}

func (d *drawer) unary(x *variable) *variable {
	switch d.IntN(12) {
	case 0:
		return d.call1("Neg", x, ops.Neg, neg)
	case 1:
		return d.call1("Conj", x, ops.Conj, conj)
	case 2:
		return d.call1("Exp", x, ops.Exp, exp)
	case 3:
		return d.call1("Sin", x, ops.Sin, sin)
	case 4:
		return d.call1("Cos", x, ops.Cos, cos)
	case 5:
		return d.call1("Log", d.positive(x), ops.Log, log)
	case 6:
		return d.call1("Sqrt", d.positive(x), ops.Sqrt, sqrt)
	case 7:
		return d.call1("Sigmoid", d.fit(x, x.typ.Real(), x.shape), ops.Sigmoid, sigmoid)
	case 8:
		return d.scale(x, choose(d, -1, 0, .5, 1, 2))
	case 9:
		return d.abs2(x)
	case 10:
		return d.call1("StopGradient", x, ops.StopGradient, func(x *value) *value { return &value{Array: x.Array, peak: x.peak} })
	}
	return d.squash(x)
}

func (d *drawer) binary(x *variable) *variable {
	x = d.fit(x, choose(d, x.typ, d.typ), x.shape)
	var y *variable
	if n := size(x.shape); n*n <= d.elements && d.oneIn(6) { // One term is read in two shapes.
		x, y = d.reshape(x, []int{n, 1}), d.reshape(x, []int{n})
	} else {
		y = d.operand(x.typ, d.partner(x.shape, d.elements))
	}
	if d.oneIn(2) {
		x, y = y, x
	}
	switch d.IntN(6) {
	case 0, 1:
		return d.call2("Add", x, y, ops.Add, add)
	case 2:
		return d.call2("Sub", x, y, ops.Sub, sub)
	case 3:
		return d.call2("Div", x, d.positive(y), ops.Div, div)
	}
	return d.call2("Mul", x, y, ops.Mul, mul)
}

// where chooses by the sign of an input, which no rounding can change.
func (d *drawer) where(x *variable) *variable {
	y := d.operand(x.typ, d.partner(x.shape, d.elements))
	c := d.input(x.typ.Real(), d.partner(common(x.shape, y.shape), d.elements))
	d.top.pool = slices.DeleteFunc(d.top.pool, func(v *variable) bool { return v == c })
	return d.call("WhereNegative", x.typ, []*variable{c, x, y}, func(in []*ops.Expr) *ops.Expr {
		return ops.Where(ops.Less(in[0], ops.Constant(c.typ, 0)), in[1], in[2])
	}, func(in []*value) *value {
		mask := leaf(in[0].Apply(func(c complex128) complex128 {
			if real(c) < 0 {
				return 1
			}
			return 0
		}))
		return add(mul(mask, in[1]), mul(sub(one(), mask), in[2]))
	})
}

func (d *drawer) sum(x *variable, axes []int) *variable {
	return d.call1("Sum", x, func(x *ops.Expr) *ops.Expr { return ops.Sum(x, axes...) }, func(x *value) *value { return sum(x, axes) }, axes)
}

func (d *drawer) sumTo(x *variable, shape []int) *variable {
	return d.call1("SumTo", x, func(x *ops.Expr) *ops.Expr { return ops.SumTo(x, shape) }, func(x *value) *value { return sumTo(x, shape) }, shape)
}

// axes returns at least one of the first n axes, in any order.
func (d *drawer) axes(n int) []int { return d.Perm(n)[:1+d.IntN(n)] }

func (d *drawer) reduce(x *variable) *variable {
	if x.rank() == 0 {
		return d.broadcast(x, d.shape(1+d.IntN(3)))
	}
	axes := d.axes(x.rank())
	if x.typ.IsComplex() || size(x.shape) == 0 || !d.oneIn(3) {
		return d.sum(x, axes)
	}
	return d.call1("LogSumExp", x, func(x *ops.Expr) *ops.Expr { return ops.LogSumExp(x, axes...) },
		func(x *value) *value { return log(sum(exp(x), axes)) }, axes)
}

func (d *drawer) broadcast(x *variable, shape []int) *variable {
	return d.call1("BroadcastTo", x, func(x *ops.Expr) *ops.Expr { return ops.BroadcastTo(x, shape...) },
		func(x *value) *value { return broadcast(x, shape) }, shape)
}

func (d *drawer) reshape(x *variable, shape []int) *variable {
	return d.call1("Reshape", x, func(x *ops.Expr) *ops.Expr { return ops.Reshape(x, shape...) },
		func(x *value) *value { return reshape(x, shape...) }, shape)
}

func (d *drawer) reorder(x *variable) *variable {
	axes := d.Perm(x.rank())
	switch d.IntN(5) {
	case 0:
		return d.reshape(x, each(axes, func(axis int) int { return x.shape[axis] }))
	case 1:
		return d.reshape(x, slices.Insert(slices.Clone(x.shape), d.IntN(x.rank()+1), 1))
	case 2:
		return d.broadcast(x, common(x.shape, d.partner(x.shape, d.elements)))
	}
	return d.call1("Permute", x, func(x *ops.Expr) *ops.Expr { return ops.Permute(x, axes...) }, func(x *value) *value { return permute(x, axes) }, axes)
}

func (d *drawer) take(x *variable, axis int, indices *variable) *variable {
	return d.call2("Take", x, indices, func(x, indices *ops.Expr) *ops.Expr { return ops.Take(x, axis, indices) }, func(x, indices *value) *value {
		return take(x, axis, each(indices.Data, func(p complex128) int { return int(real(p)) }))
	}, axis)
}

// cut returns a part of x.
func (d *drawer) cut(x *variable) *variable {
	x = d.ranked(x, 1)
	axis := d.IntN(x.rank())
	n := x.shape[axis]
	if n == 0 {
		return x
	}
	start := d.IntN(n)
	switch d.IntN(3) {
	case 0:
		return d.take(x, axis, d.indices(n, min(d.length(), 2*n)))
	case 1:
		return d.call1("Index", x, func(x *ops.Expr) *ops.Expr { return ops.Index(x, axis, start) },
			func(x *value) *value { return index(x, axis, start) }, axis, start)
	}
	end := min(n, start+d.length())
	return d.call1("Slice", x, func(x *ops.Expr) *ops.Expr { return ops.Slice(x, axis, start, end) },
		func(x *value) *value { return take(x, axis, upTo(end)[start:]) }, axis, start, end)
}

func (d *drawer) concat(x *variable) *variable {
	x = d.ranked(x, 1)
	axis, xs := d.IntN(x.rank()), []*variable{x}
	n := x.shape[axis]
	for range 1 + d.IntN(2) {
		more := choose(d, x.shape[axis], min(d.length(), x.shape[axis]+1))
		xs, n = slices.Insert(xs, d.IntN(len(xs)+1), d.operand(x.typ, resized(x.shape, axis, more))), n+more
	}
	return d.call("Concat", x.typ, xs, func(in []*ops.Expr) *ops.Expr { return ops.Concat(axis, in...) },
		func(in []*value) *value { return concat(resized(x.shape, axis, n), axis, in) }, axis)
}

// ranked returns x, or else a broadcast of it that has the given rank.
func (d *drawer) ranked(x *variable, rank int) *variable {
	if x.rank() >= rank {
		return x
	}
	shape := join(d.shape(rank-x.rank()), x.shape...)
	if size(shape) > d.elements {
		shape[0] = 1
	}
	return d.call2("Mul", x, d.operand(x.typ, shape), ops.Mul, mul)
}
