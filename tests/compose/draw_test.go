package compose

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/backsolve/backsolve/internal/ref"
	"github.com/backsolve/backsolve/ops"
)

// A drawer writes a random formula, or the body of a loop in one.
type drawer struct {
	*drawing
	*formula
	pool  []*variable // holds the numbers that a statement may read, outer ones too
	depth int         // counts the loops around it
}

// A drawing is what the drawers of one formula share.
type drawing struct {
	*rand.Rand
	top      *drawer
	typ      ops.Type // Variables have this type, or its real one.
	lengths  []int    // are few, so that shapes often fit each other
	elements int      // bounds the size of a shape that is drawn
	lastID   int
	// These count what may still be drawn, since each multiplies the work.
	loops, derivatives int
}

func choose[T any](d *drawer, xs ...T) T { return xs[d.IntN(len(xs))] }

func (d *drawer) oneIn(n int) bool { return d.IntN(n) == 0 }

// draw returns a formula whose last output is a real scalar cost.
func draw(r *rand.Rand) *formula {
	d := &drawer{drawing: &drawing{Rand: r, elements: 1400, loops: r.IntN(4), derivatives: r.IntN(3)}, formula: &formula{}}
	d.top, d.typ = d, choose(d, ops.Float64, ops.Float64, ops.Complex128, ops.Complex128, ops.Float32, ops.Complex64)
	d.lengths = []int{choose(d, 1, 2, 3), choose(d, 2, 3, 4, 5)}
	switch d.IntN(10) {
	case 0:
		d.lengths = append(d.lengths, 0, 3)
	case 1, 2, 3: // These give arrays on both sides of 4 kB, where the executor changes its ways.
		n := choose(d, 8, 16, 17, 23, 32, 33)
		d.lengths = append(d.lengths, n, n, choose(d, 9, 16, 31))
		d.input(d.typ, []int{d.elements / (n * n), n, n})
	}
	for len(d.inputs) == 0 || d.oneIn(2) {
		d.input(d.typ, d.shape(d.IntN(4)))
	}
	d.moves(3 + d.IntN(10))
	for range d.derivatives {
		d.derivative()
		d.moves(d.IntN(3))
	}
	outputs := []*variable{d.pool[len(d.pool)-1]}
	for range d.IntN(4) {
		outputs = append(outputs, choose(d, d.pool...))
	}
	return d.only(append(outputs, d.cost())...)
}

// moves adds n random groups of statements.
func (d *drawer) moves(n int) {
	for range n {
		before := d.lastID
		x := choose(d, d.unary, d.unary, d.binary, d.binary, d.binary, d.where, d.reduce, d.reorder, d.cut,
			d.concat, d.mask, d.product, d.product, d.solve, d.again, d.scan, d.scan)(d.recent())
		x.arbitrary = x.arbitrary || x.id > before
		if largest := x.sample.Largest(); largest > 4 {
			d.scale(x, math.Exp2(-math.Floor(math.Log2(largest))))
		}
	}
	if d.depth > 0 && d.derivatives > 0 && d.oneIn(4) {
		d.derivative()
	}
}

// recent returns a variable, most often one of the last, so that formulas are deep as well as wide.
func (d *drawer) recent() *variable {
	return choose(d, d.pool[max(0, len(d.pool)-choose(d, 1, 1, 3, far)):]...)
}

func (d *drawer) length() int { return choose(d, d.lengths...) }

func (d *drawer) shape(rank int) []int {
	shape := make([]int, rank)
	for axis := range slices.Backward(shape) {
		if shape[axis] = d.length(); size(shape[axis:]) > d.elements {
			shape[axis] = 1
		}
	}
	return shape
}

// partner returns a shape that broadcasts with the given one, to at most the given size.
func (d *drawer) partner(shape []int, elements int) []int {
	other := slices.Clone(shape)
	switch d.IntN(6) {
	case 0:
		other = other[d.IntN(len(other)+1):]
	case 1:
		for axis, n := range other {
			if n == 1 {
				other[axis] = d.length()
			} else if d.oneIn(2) {
				other[axis] = 1
			}
		}
	case 2:
		other = join([]int{d.length()}, other...)
	}
	if len(other) > 4 || size(common(shape, other)) > elements {
		return shape
	}
	return other
}

func (d *drawer) variable(typ ops.Type, shape []int) *variable {
	d.lastID++
	return &variable{id: d.lastID, typ: typ, shape: shape}
}

// parameter adds an input to the formula or body that d writes.
func (d *drawer) parameter(typ ops.Type, shape []int, limit int) *variable {
	v := d.variable(typ, shape)
	v.limit = limit
	v.sample, d.inputs = leaf(v.random(d.Rand)), append(d.inputs, v)
	if typ != ops.Int {
		v.sources, d.pool = []*variable{v}, append(d.pool, v)
	}
	return v
}

// input adds an input to the whole formula.
func (d *drawer) input(typ ops.Type, shape []int) *variable { return d.top.parameter(typ, shape, 0) }

// indices adds an input of positions under limit to the whole formula.
func (d *drawer) indices(limit int, shape ...int) *variable {
	return d.top.parameter(ops.Int, shape, limit)
}

// emit adds s, whose results have the given types.
func (d *drawer) emit(s *statement, types ...ops.Type) []*variable {
	var sources []*variable
	for _, x := range s.operands {
		sources = union(sources, x.sources)
	}
	s.results = nil
	for i, sample := range s.plain(each(s.operands, func(v *variable) *value { return v.sample })) {
		v := d.variable(types[i], sample.Shape)
		v.sample, v.sources = leaf(sample.Array), sources
		if s.results = append(s.results, v); size(v.shape) <= 2*d.elements && v.rank() <= 5 {
			d.pool = append(d.pool, v)
		}
	}
	d.statements = append(d.statements, s)
	return s.results
}

func union(a, b []*variable) []*variable {
	a = slices.Clone(a)
	for _, v := range b {
		if !slices.Contains(a, v) {
			a = append(a, v)
		}
	}
	return a
}

// call adds a statement with one result. It is printed as name(operands, details).
func (d *drawer) call(name string, typ ops.Type, operands []*variable, expr func(in []*ops.Expr) *ops.Expr, plain func(in []*value) *value, details ...any) *variable {
	text := names(operands)
	for _, detail := range details {
		text += fmt.Sprint(", ", detail)
	}
	return d.emit(&statement{
		text: name + "(" + text + ")", operands: operands,
		expr:  func(in []*ops.Expr) []*ops.Expr { return []*ops.Expr{expr(in)} },
		plain: func(in []*value) []*value { return []*value{plain(in)} },
	}, typ)[0]
}

// convert is call for one operand.
func (d *drawer) convert(name string, typ ops.Type, x *variable, expr func(*ops.Expr) *ops.Expr, plain func(*value) *value, details ...any) *variable {
	return d.call(name, typ, []*variable{x},
		func(in []*ops.Expr) *ops.Expr { return expr(in[0]) }, func(in []*value) *value { return plain(in[0]) }, details...)
}

// call1 is convert for a result of the operand's type.
func (d *drawer) call1(name string, x *variable, expr func(*ops.Expr) *ops.Expr, plain func(*value) *value, details ...any) *variable {
	return d.convert(name, x.typ, x, expr, plain, details...)
}

// call2 is call for two operands, and a result of the first one's type.
func (d *drawer) call2(name string, x, y *variable, expr func(x, y *ops.Expr) *ops.Expr, plain func(x, y *value) *value, details ...any) *variable {
	return d.call(name, x.typ, []*variable{x, y},
		func(in []*ops.Expr) *ops.Expr { return expr(in[0], in[1]) }, func(in []*value) *value { return plain(in[0], in[1]) }, details...)
}

// operand returns a variable of the given type and shape: an earlier one, a constant or a new input.
func (d *drawer) operand(typ ops.Type, shape []int) *variable {
	fitting := slices.DeleteFunc(slices.Clone(d.pool), func(v *variable) bool { return !slices.Equal(v.shape, shape) })
	switch {
	case len(fitting) > 0 && !d.oneIn(5):
		return d.fit(choose(d, fitting...), typ, shape)
	case d.oneIn(3):
		return d.fit(choose(d, d.pool...), typ, shape)
	case d.oneIn(4):
		return d.literal(typ, shape)
	}
	return d.input(typ, shape)
}

func (d *drawer) literal(typ ops.Type, shape []int) *variable {
	a := d.variable(typ, shape).random(d.Rand)
	return d.call("Literal", typ, nil, func([]*ops.Expr) *ops.Expr {
		if typ.IsComplex() {
			return ops.Cast(ops.Literal(a.Data).As(shape...), typ)
		}
		return ops.Cast(ops.Literal(each(a.Data, func(x complex128) float64 { return real(x) })).As(shape...), typ)
	}, func([]*value) *value { return leaf(a) })
}

// fit returns something of the given type and shape that is made of x.
func (d *drawer) fit(x *variable, typ ops.Type, shape []int) *variable {
	switch {
	case x.typ != typ && typ.IsComplex():
		x = d.convert("Complex", typ, x, ops.Complex, realPart)
	case x.typ != typ:
		x = d.convert("Real", typ, x, ops.Real, realPart)
	}
	switch n := size(x.shape); {
	case slices.Equal(x.shape, shape):
		return x
	case n == size(shape):
		return d.reshape(x, shape)
	case spreads(x.shape, shape):
		return d.broadcast(x, shape)
	case spreads(shape, x.shape):
		return d.sumTo(x, shape)
	case n == 0:
		return d.broadcast(d.sumTo(x, nil), shape)
	default:
		return d.reshape(d.take(d.reshape(x, []int{n}), 0, d.indices(n, size(shape))), shape)
	}
}

// again repeats an earlier statement, whose terms the library may then merge.
func (d *drawer) again(x *variable) *variable {
	if len(d.statements) == 0 {
		return x
	}
	s := *choose(d, d.statements...)
	return d.emit(&s, each(s.results, func(v *variable) ops.Type { return v.typ })...)[0]
}

// cost returns a real scalar that has curvature and weighs each element differently.
func (d *drawer) cost() *variable {
	term := func(x *variable) *variable {
		if d.oneIn(2) {
			x = d.call2("Mul", x, d.operand(x.typ, x.shape), ops.Mul, mul)
		}
		if d.oneIn(2) {
			x = d.abs2(x)
		}
		return d.scale(d.fit(x, d.typ.Real(), nil), 1/math.Sqrt(float64(1+size(x.shape))))
	}
	x, y := d.pool[len(d.pool)-1], d.recent()
	return d.call2("Add", term(x), term(y), ops.Add, add)
}

// evaluate returns the plain evaluation's outputs.
func (f *formula) evaluate(in []ref.Array) []*value { return f.plain(each(in, leaf)) }
