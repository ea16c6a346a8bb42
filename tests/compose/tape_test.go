package compose

import (
	"math/cmplx"
	"slices"

	"github.com/backsolve/backsolve/internal/ref"
)

// A value is an array of the plain evaluation, which computes in complex128, gives every result
// new memory and fuses nothing. Each value records how it was made. Cotangents are values too,
// so there are derivatives of any order.
type value struct {
	ref.Array
	operands []*value
	// back returns the cotangent of operand i, given that of the value.
	back func(i int, g *value) *value
	// peak is the greatest magnitude in the value and in all that it was computed from.
	peak float64
}

func record(a ref.Array, back func(i int, g *value) *value, operands ...*value) *value {
	v := &value{Array: a, operands: operands, back: back}
	for _, x := range a.Data {
		v.peak = max(v.peak, real(x), -real(x), imag(x), -imag(x))
	}
	for _, x := range operands {
		v.peak = max(v.peak, x.peak)
	}
	return v
}

func leaf(a ref.Array) *value { return record(a, nil) }

func one() *value { return leaf(ref.Of(nil, 1)) }

// pullback returns the gradients of Σ Re(conj(g)·out), with g held fixed.
func pullback(out, g *value, wrt ...*value) []*value {
	active := map[*value]bool{}
	for _, x := range wrt {
		active[x] = true
	}
	var order []*value
	var visit func(v *value) bool
	visit = func(v *value) bool {
		if _, seen := active[v]; !seen {
			active[v] = false
			for _, x := range v.operands {
				active[v] = visit(x) || active[v]
			}
			order = append(order, v)
		}
		return active[v]
	}
	visit(out)

	cotangents := map[*value]*value{out: g}
	for _, v := range slices.Backward(order) {
		for i, x := range v.operands {
			if !active[x] {
				continue
			}
			c := v.back(i, cotangents[v])
			if earlier := cotangents[x]; earlier != nil {
				c = add(earlier, c)
			}
			cotangents[x] = c
		}
	}
	grads := make([]*value, len(wrt))
	for i, x := range wrt {
		if grads[i] = cotangents[x]; grads[i] == nil {
			grads[i] = leaf(ref.Zeros(x.Shape...))
		}
	}
	return grads
}

// pushforward returns the derivative of out along tangent, as the transpose of a pullback.
func pushforward(out, wrt, tangent *value) *value {
	g := leaf(ref.Zeros(out.Shape...))
	return pullback(pullback(out, g, wrt)[0], tangent, g)[0]
}

// gather returns the elements of x at the given positions, and 0 for a negative position.
func gather(x *value, shape, positions []int) *value {
	a := ref.Zeros(shape...)
	for i, p := range positions {
		if p >= 0 {
			a.Data[i] = x.Data[p]
		}
	}
	return record(a, func(_ int, g *value) *value { return scatter(g, x.Shape, positions) }, x)
}

// scatter is the adjoint of gather.
func scatter(x *value, shape, positions []int) *value {
	a := ref.Zeros(shape...)
	for i, p := range positions {
		if p >= 0 {
			a.Data[p] += x.Data[i]
		}
	}
	return record(a, func(_ int, g *value) *value { return gather(g, x.Shape, positions) }, x)
}

// locate returns the position in an array of shape target of each index of shape, after move
// has changed the index. That array broadcasts, and a nil index has a negative position.
func locate(shape, target []int, move func(index []int) []int) []int {
	positions, index, moved := make([]int, size(shape)), make([]int, len(shape)), make([]int, len(shape), len(shape)+1)
	for p := range positions {
		copy(moved, index)
		if at := move(moved); at == nil {
			positions[p] = -1
		} else {
			for axis, n := range target {
				positions[p] *= n
				if n > 1 {
					positions[p] += at[len(at)-len(target)+axis]
				}
			}
		}
		for axis := len(shape) - 1; axis >= 0; axis-- {
			if index[axis]++; index[axis] < shape[axis] {
				break
			}
			index[axis] = 0
		}
	}
	return positions
}

func inPlace(index []int) []int { return index }

// rearrange returns the array of the given shape that holds x[from(index)] at each index.
func rearrange(x *value, shape []int, from func(index []int) []int) *value {
	return gather(x, shape, locate(shape, x.Shape, from))
}

func reshape(x *value, shape ...int) *value {
	return record(x.As(shape...), func(_ int, g *value) *value { return reshape(g, x.Shape...) }, x)
}

func broadcast(x *value, shape []int) *value {
	if slices.Equal(x.Shape, shape) {
		return x
	}
	return rearrange(x, shape, inPlace)
}

func sumTo(x *value, shape []int) *value { return scatter(x, shape, locate(x.Shape, shape, inPlace)) }

func sum(x *value, axes []int) *value {
	var dropped []int
	kept := slices.Clone(x.Shape)
	for axis, n := range x.Shape {
		if slices.Contains(axes, axis) {
			kept[axis] = 1
		} else {
			dropped = append(dropped, n)
		}
	}
	return reshape(sumTo(x, kept), dropped...)
}

func permute(x *value, axes []int) *value {
	shape, from := make([]int, len(axes)), make([]int, len(axes))
	for i, axis := range axes {
		shape[i] = x.Shape[axis]
	}
	return rearrange(x, shape, func(index []int) []int {
		for i, axis := range axes {
			from[axis] = index[i]
		}
		return from
	})
}

func transpose(x *value) *value {
	r := len(x.Shape)
	return permute(x, append(upTo(r-2), r-1, r-2))
}

func adjoint(x *value) *value { return conj(transpose(x)) }

func take(x *value, axis int, positions []int) *value {
	return rearrange(x, resized(x.Shape, axis, len(positions)), func(index []int) []int {
		index[axis] = positions[index[axis]]
		return index
	})
}

func index(x *value, axis, i int) *value {
	return reshape(take(x, axis, []int{i}), slices.Delete(slices.Clone(x.Shape), axis, axis+1)...)
}

// concat joins xs, of which there may be none, into an array of the given shape.
func concat(shape []int, axis int, xs []*value) *value {
	joined, start := leaf(ref.Zeros(shape...)), 0
	for _, x := range xs {
		joined = add(joined, scatter(x, shape, locate(x.Shape, shape, func(index []int) []int {
			index[axis] += start
			return index
		})))
		start += x.Shape[axis]
	}
	return joined
}

// band keeps the diagonals of each matrix from low to high.
func band(x *value, low, high int) *value {
	return rearrange(x, x.Shape, func(index []int) []int {
		if k := index[len(index)-1] - index[len(index)-2]; k < low || k > high {
			return nil
		}
		return index
	})
}

func diagonal(x *value) *value {
	r := len(x.Shape)
	shape := resized(x.Shape[:r-1], r-2, min(x.Shape[r-2], x.Shape[r-1]))
	return rearrange(x, shape, func(index []int) []int { return append(index, index[r-2]) })
}

func identity(n int) *value { return leaf(ref.Identity(n)) }

func add(x, y *value) *value {
	shape := common(x.Shape, y.Shape)
	x, y = broadcast(x, shape), broadcast(y, shape)
	return record(x.Plus(y.Array), func(_ int, g *value) *value { return g }, x, y)
}

func mul(x, y *value) *value {
	shape := common(x.Shape, y.Shape)
	in := []*value{broadcast(x, shape), broadcast(y, shape)}
	product := ref.Zip(in[0].Array, in[1].Array, func(x, y complex128) complex128 { return x * y })
	return record(product, func(i int, g *value) *value { return mul(g, conj(in[1-i])) }, in...)
}

func scale(x *value, c float64) *value {
	return record(x.Scaled(c), func(_ int, g *value) *value { return scale(g, c) }, x)
}

func conj(x *value) *value {
	return record(x.Apply(cmplx.Conj), func(_ int, g *value) *value { return conj(g) }, x)
}

// analytic returns y = f(x), whose derivative is slope(y).
func analytic(x *value, f func(complex128) complex128, slope func(y *value) *value) (y *value) {
	return record(x.Apply(f), func(_ int, g *value) *value { return mul(g, conj(slope(y))) }, x)
}

func recip(x *value) *value {
	return analytic(x, func(x complex128) complex128 { return 1 / x }, func(y *value) *value { return neg(mul(y, y)) })
}

func neg(x *value) *value      { return scale(x, -1) }
func sub(x, y *value) *value   { return add(x, neg(y)) }
func div(x, y *value) *value   { return mul(x, recip(y)) }
func realPart(x *value) *value { return scale(add(x, conj(x)), .5) }
func abs2(x *value) *value     { return realPart(mul(x, conj(x))) }
func exp(x *value) *value      { return analytic(x, cmplx.Exp, func(y *value) *value { return y }) }
func log(x *value) *value      { return analytic(x, cmplx.Log, func(*value) *value { return recip(x) }) }
func sin(x *value) *value      { return analytic(x, cmplx.Sin, func(*value) *value { return cos(x) }) }
func cos(x *value) *value      { return analytic(x, cmplx.Cos, func(*value) *value { return neg(sin(x)) }) }
func sqrt(x *value) *value     { return exp(scale(log(x), .5)) }
func sigmoid(x *value) *value  { return recip(add(one(), exp(neg(x)))) }

// matMul multiplies two stacks of matrices.
func matMul(a, b *value) *value {
	ra, rb := len(a.Shape)-2, len(b.Shape)-2
	batch := common(a.Shape[:ra], b.Shape[:rb])
	a, b = broadcast(a, slices.Concat(batch, a.Shape[ra:])), broadcast(b, slices.Concat(batch, b.Shape[rb:]))
	return record(a.Times(b.Array), func(i int, g *value) *value {
		if i == 0 {
			return matMul(g, adjoint(b))
		}
		return matMul(adjoint(a), g)
	}, a, b)
}

// eliminate returns a copy of a in which step has been applied to each pivot of each matrix.
func eliminate(a ref.Array, step func(m [][]complex128, k int)) ref.Array {
	a = ref.Of(a.Shape, slices.Clone(a.Data)...)
	if len(a.Data) == 0 {
		return a
	}
	n := a.Rows()
	for member := range slices.Chunk(a.Data, n*n) {
		m := slices.Collect(slices.Chunk(member, n))
		for k := range n {
			step(m, k)
		}
	}
	return a
}

// inverse is Gauss–Jordan elimination, for matrices that need no row exchanges. dA = −Yᴴ·G·Yᴴ.
func inverse(a *value) (y *value) {
	return record(eliminate(a.Array, func(m [][]complex128, k int) {
		r := 1 / m[k][k]
		m[k][k] = 1
		for j := range m {
			m[k][j] *= r
		}
		for i, row := range m {
			if c := row[k]; i != k {
				row[k] = 0
				for j := range row {
					row[j] -= c * m[k][j]
				}
			}
		}
	}), func(_ int, g *value) *value { return neg(matMul(adjoint(y), matMul(g, adjoint(y)))) }, a)
}

// factor returns the Cholesky factor of an A that is Hermitian by construction. dA = L⁻ᴴ·Φ(Lᴴ·G)·L⁻¹,
// where Φ keeps the lower triangle and half of the diagonal.
func factor(a *value) (l *value) {
	return record(eliminate(a.Array, func(m [][]complex128, k int) {
		clear(m[k][k+1:])
		root := cmplx.Sqrt(m[k][k])
		for i := k; i < len(m); i++ {
			m[i][k] /= root
			for j := k + 1; j <= i; j++ {
				m[i][j] -= m[i][k] * cmplx.Conj(m[j][k])
			}
		}
	}), func(_ int, g *value) *value {
		p, inv := matMul(adjoint(l), g), inverse(l)
		return matMul(adjoint(inv), matMul(add(band(p, -far, -1), scale(band(p, 0, 0), .5)), inv))
	}, a)
}
