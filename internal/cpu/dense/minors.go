package dense

import (
	"math"
	"slices"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/host"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
	"github.com/backsolve/backsolve/internal/shape"
)

// Diagonalize implements backend.Minors.
func (c *Routines) Diagonalize(a backend.Array) (backend.Array, error) {
	batch, n, _ := shape.Split(a.Shape)
	out, err := host.Alloc(a.Type, shape.Join(batch, 3, n, n))
	if err != nil {
		return out, err
	}
	e := c.byType[a.Type]
	host.EachMember(shape.Size(batch), 2*n*n*n, func(i, _ int) { e.diagonalize(out, a, i, n) })
	return out, nil
}

func (*engine[T]) diagonalize(out, a backend.Array, member, n int) {
	all := backend.Slice[T](out)[member*3*n*n:][:3*n*n]
	r, ct, w := all[:n*n], all[n*n:2*n*n], all[2*n*n:]
	clear(all)
	copy(w, backend.Slice[T](a)[member*n*n:])
	for i := range n {
		r[i*n+i], ct[i*n+i] = 1, 1
	}
	for k := range n - 1 {
		row, col := largest(w, k, n)
		rotate(w, k*n, row*n, 1, n)
		rotate(r, k*n, row*n, 1, n)
		rotate(w, k, col, n, n)
		rotate(ct, k*n, col*n, 1, n)
		pivot := w[k*n+k]
		if pivot == 0 {
			return
		}
		for i := k + 1; i < n; i++ {
			l, u := w[i*n+k]/pivot, w[k*n+i]/pivot
			scalar.SubtractMultiple(w[i*n+k+1:], l, w[k*n+k+1:(k+1)*n])
			scalar.SubtractMultiple(r[i*n:], l, r[k*n:(k+1)*n])
			scalar.SubtractMultiple(ct[i*n:], u, ct[k*n:(k+1)*n])
		}
	}
}

// largest finds the element of greatest |re| + |im|, or a NaN, in the rows and columns of w from k on.
func largest[T backend.Number](w []T, k, n int) (row, col int) {
	best := -1.0
	for i := k; i < n; i++ {
		for j, v := range w[i*n+k : (i+1)*n] {
			if size := math.Abs(scalar.Real(v)) + math.Abs(scalar.Imag(v)); size > best || math.IsNaN(size) {
				best, row, col = size, i, k+j
			}
		}
	}
	return row, col
}

// rotate exchanges two lines of n elements and negates one, which leaves a determinant as it was.
func rotate[T backend.Number](x []T, first, second, stride, n int) {
	for i := 0; i < n*stride && first != second; i += stride {
		x[first+i], x[second+i] = x[second+i], -x[first+i]
	}
}

// ProductsWithout implements backend.Minors.
func (c *Routines) ProductsWithout(d backend.Array, count int) (backend.Array, error) {
	n := d.Shape[len(d.Shape)-1]
	out, err := host.Alloc(d.Type, shape.Join(d.Shape, slices.Repeat([]int{n}, count-1)...))
	if err != nil {
		return out, err
	}
	e := c.byType[d.Type]
	members := d.Size() / n
	host.EachMember(members, 20*out.Size()/members, func(i, _ int) { e.productsWithout(out, d, i, n) })
	return out, nil
}

// productsWithout divides the product of the elements that are not zero, and counts the others.
func (*engine[T]) productsWithout(out, d backend.Array, member, n int) {
	values, size := backend.Slice[T](d)[member*n:][:n], out.Size()/(d.Size()/n)
	total, zeros := wideNumber{value: 1}, 0
	for _, v := range values {
		if v == 0 {
			zeros++
		} else {
			total = total.times(widen(v))
		}
	}
	var chosen [shape.MaxRank]int
	var fill func(dst []T, product wideNumber, zeros, depth int)
	fill = func(dst []T, product wideNumber, zeros, depth int) {
		if len(dst) == 1 {
			if zeros == 0 {
				dst[0] = narrowed[T](product)
			}
			return
		}
		each := len(dst) / n
		for i, v := range values {
			switch chosen[depth] = i; {
			case slices.Contains(chosen[:depth], i):
			case v == 0:
				fill(dst[i*each:][:each], product, zeros-1, depth+1)
			default:
				fill(dst[i*each:][:each], product.over(widen(v)), zeros, depth+1)
			}
		}
	}
	dst := backend.Slice[T](out)[member*size:][:size]
	clear(dst)
	fill(dst, total, zeros, 0)
}

func (w wideNumber) over(x wideNumber) wideNumber {
	return wideNumber{w.value / x.value, w.exponent - x.exponent}.tamed()
}
