package cpu

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/parallel"
	"github.com/backsolve/backsolve/internal/cpu/pool"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
	"github.com/backsolve/backsolve/internal/shape"
)

// An updateGrad undoes an update's rotations, from the last to the first.
//
// Let L be the new factor, G its cotangent, and S twice the cotangent of L·Lᴴ, so that G = tril(S·L).
// The cotangents of the old factor and of V are S times those, but for the sign σ. So the rotations that take
// [L 0] back to them take [G 0] back to their cotangents. That needs Y = S·W, for the vectors W as they
// were after each column j. Row j of Lᴴ·S = (S·L)ᴴ gives row j of Y from the rows under it:
//
//	Lⱼⱼ·Yⱼ = Σᵢ Ḡᵢⱼ·Wᵢ − L̄ᵢⱼ·Yᵢ, over i > j
//
// Only the new factor's diagonal divides, so the old factor may be singular.
type updateGrad[T backend.Number] struct {
	update[T]
	g, grad, y mat[T]
	sums       []T // for each row of tiles and each vector, its share of those n sums
}

func (e *blocked[T]) CholeskyUpdateGrad(updated, rotations, cotangent backend.Array, down bool) ([]backend.Array, error) {
	batch, k, _ := shape.Split(rotations.Shape)
	n := columns(updated)
	out, err := allocAll(updated.Type, updated.Shape, shape.Join(batch, n, k))
	if err != nil {
		return nil, err
	}
	eachMember(shape.Size(batch), k*n*(20+2*n), func(member, workers int) {
		u := updateGrad[T]{
			update: e.newUpdate(member, updated, rotations, down), g: rowMajor(backend.Slice[T](cotangent), member*n*n, n),
			grad: rowMajor(backend.Slice[T](out[0]), member*n*n, n), y: rowMajor(backend.Slice[T](out[1]), member*n*k, k),
		}
		scratch := pool.Get[T](n*k*(1+u.across) + n)
		defer pool.Put(scratch)
		clear(scratch)
		u.w, u.sums = rowMajor(scratch, 0, k), scratch[n*k:][:n*k*u.across]
		diagonal := scratch[len(scratch)-n:]
		u.fillDiagonal(diagonal)
		last := u.count() - 1
		parallel.Graph(u.count(), workers, func(task int, progress parallel.Progress) {
			j, i := u.place(last - task)
			if i > j {
				progress.Await(last - u.number(j+1, i))
			}
			for under := j + 1; i == j && under < u.across; under++ {
				progress.Await(last - u.number(j, under))
			}
			u.restoreTile(i, j, diagonal)
		})
		if down {
			e.scale(1, n*k, u.y, u.y, -1)
		}
	})
	return out, nil
}

// fillDiagonal finds the diagonal of S·L. G gives its real part, and the rest is what makes Lᴴ·S·L Hermitian.
func (u *updateGrad[T]) fillDiagonal(diagonal []T) {
	for i := u.n - 1; i >= 0; i-- {
		l, g := u.factor.row(i, u.n), u.g.row(i, u.n)
		if !scalar.IsComplex[T]() {
			diagonal[i] = g[i]
			continue
		}
		diagonal[i] = scalar.New[T](scalar.Real(g[i]), -scalar.Imag(diagonal[i])/scalar.Real(l[i]))
		for j := range i {
			diagonal[j] += scalar.Conj(l[j]) * g[j]
		}
	}
}

// restoreTile finishes tile (i, j) of the gradient.
func (u *updateGrad[T]) restoreTile(i, j int, diagonal []T) {
	top, rows := u.span(i)
	left, cols := u.span(j)
	sign := T(1)
	if u.down {
		sign = -1
	}
	var rest []T // a row of the factor on its way back
	if u.k > 1 {
		rest = pool.Get[T](cols)
		defer pool.Put(rest)
	}
	for r := top + rows - 1; r >= top; r-- {
		w, y, grad := u.w.row(r, u.k), u.y.row(r, u.k), u.grad.row(r, u.n)
		if i == j {
			grad[r] = u.restorePivot(r, diagonal[r], sign)
			clear(grad[r+1:])
		}
		end := min(r, left+cols)
		l, g := u.factor.row(r, u.n)[left:end], u.g.row(r, u.n)[left:end]
		if u.k == 1 {
			w[0], y[0] = restoreOnce(grad[left:], u.sums[i*u.n+left:], l, g, u.rotations[left:], w[0], y[0], sign)
			continue
		}
		copy(rest, l)
		copy(grad[left:], g)
		for m := u.k - 1; m >= 0; m-- {
			w[m], y[m] = restore(rest, grad[left:], u.sums[(i*u.k+m)*u.n+left:], l, g, u.rotations[m*u.n+left:], w[m], y[m], sign)
		}
	}
}

// restorePivot starts row r of W and Y, and takes them back past the diagonal element, whose gradient it returns.
func (u *updateGrad[T]) restorePivot(r int, g, sign T) T {
	pivot := *u.factor.at(r, r)
	l := pivot
	for m := u.k - 1; m >= 0; m-- {
		var y T
		for i := r / u.side; i < u.across; i++ {
			y += u.sums[(i*u.k+m)*u.n+r]
		}
		y = scalar.Shrink(y, pivot)
		c, s := u.rotations[m*u.n+r].c, u.rotations[m*u.n+r].s
		l, *u.w.at(r, m) = c*l, s*l
		g, *u.y.at(r, m) = c*g-sign*scalar.Conj(s)*y, s*g+scalar.Conj(c)*y
	}
	return g
}

// restore undoes one vector's rotations on a row of the factor and of the gradient, which began as l and g.
// It adds the row's terms to the sums, and returns what w and y become.
func restore[T backend.Number](row, grad, sums, l, g []T, by []rotation[T], w, y, sign T) (T, T) {
	row, grad, sums, g, by = row[:len(l)], grad[:len(l)], sums[:len(l)], g[:len(l)], by[:len(l)]
	for j := len(l) - 1; j >= 0; j-- {
		sums[j] += scalar.Conj(g[j])*w - scalar.Conj(l[j])*y
		c, s := by[j].c, by[j].s
		back := sign * scalar.Conj(s)
		row[j], w = c*row[j]-back*w, s*row[j]+scalar.Conj(c)*w
		grad[j], y = c*grad[j]-back*y, s*grad[j]+scalar.Conj(c)*y
	}
	return w, y
}

// restoreOnce is restore for a lone vector, which has no use for the factor's old row.
func restoreOnce[T backend.Number](grad, sums, l, g []T, by []rotation[T], w, y, sign T) (T, T) {
	grad, sums, g, by = grad[:len(l)], sums[:len(l)], g[:len(l)], by[:len(l)]
	for j := len(l) - 1; j >= 0; j-- {
		c, s, lj, gj := by[j].c, by[j].s, l[j], g[j]
		sums[j] += scalar.Conj(gj)*w - scalar.Conj(lj)*y
		grad[j] = c*gj - sign*scalar.Conj(s)*y
		w, y = s*lj+scalar.Conj(c)*w, s*gj+scalar.Conj(c)*y
	}
	return w, y
}
