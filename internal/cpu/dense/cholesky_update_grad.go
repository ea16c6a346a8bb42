package dense

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/host"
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
	g, grad, y Mat[T]
	sign       T
	sums       []T // n for each vector, in as many shares as there may be blocks under way
}

func (e *engine[T]) CholeskyUpdateGrad(updated, rotations, cotangent backend.Array, down bool) ([]backend.Array, error) {
	batch, k, _ := shape.Split(rotations.Shape)
	n := host.Columns(updated)
	out, err := host.AllocAll(updated.Type, updated.Shape, shape.Join(batch, n, k))
	if err != nil {
		return nil, err
	}
	host.EachMember(shape.Size(batch), k*n*(20+2*n), func(member, workers int) {
		u := updateGrad[T]{
			update: newUpdate[T](member, updated, rotations, down), g: RowMajor(backend.Slice[T](cotangent), member*n*n, n),
			grad: RowMajor(backend.Slice[T](out[0]), member*n*n, n), y: RowMajor(backend.Slice[T](out[1]), member*n*k, k),
		}
		scratch := pool.Get[T](n*k*(updateLag+2) + n)
		defer pool.Put(scratch)
		clear(scratch)
		u.w, u.sums = RowMajor(scratch, 0, k), scratch[n*k:][:n*k*(updateLag+1)]
		diagonal := scratch[len(scratch)-n:]
		u.fillDiagonal(diagonal)
		if u.sign = 1; down {
			u.sign = -1
		}
		blocks := scalar.CeilDiv(n, updateRows)
		parallel.Graph(2*blocks, workers, func(task int, progress parallel.Progress) {
			top, end, near := u.block(blocks - 1 - task/2)
			if task%2 == 1 {
				progress.Await(task - 1)
				for r := end - 1; r >= top; r-- {
					u.restore(r, 0, near)
					clear(u.grad.Row(r, n)[r+1:])
				}
				return
			}
			for _, earlier := range [...]int{task - 2, task - 2*updateLag - 1} {
				if earlier >= 0 {
					progress.Await(earlier)
				}
			}
			for r := end - 1; r >= top; r-- {
				u.restorePivot(r, diagonal[r])
				u.restore(r, near, r)
			}
		})
		if down {
			e.Scale(1, n*k, u.y, u.y, -1)
		}
	})
	return out, nil
}

// fillDiagonal finds the diagonal of S·L. G gives its real part, and the rest is what makes Lᴴ·S·L Hermitian.
func (u *updateGrad[T]) fillDiagonal(diagonal []T) {
	for i := u.n - 1; i >= 0; i-- {
		l, g := u.factor.Row(i, u.n), u.g.Row(i, u.n)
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

// restore finishes columns [lo, hi) of the gradient's row r.
func (u *updateGrad[T]) restore(r, lo, hi int) {
	if lo == hi {
		return
	}
	w, y, sums := u.w.Row(r, u.k), u.y.Row(r, u.k), u.sums[r/updateRows%(updateLag+1)*u.k*u.n+lo:]
	l, g, grad := u.factor.Row(r, hi)[lo:], u.g.Row(r, hi)[lo:], u.grad.Row(r, hi)[lo:]
	if u.k == 1 {
		w[0], y[0] = restoreOnce(grad, sums, l, g, u.rotations[lo:], w[0], y[0], u.sign)
		return
	}
	row := pool.Get[T](hi - lo)
	copy(row, l)
	copy(grad, g)
	for m := u.k - 1; m >= 0; m-- {
		w[m], y[m] = restoreRow(row, grad, sums[m*u.n:], l, g, u.rotations[m*u.n+lo:], w[m], y[m], u.sign)
	}
	pool.Put(row)
}

// restorePivot starts row r of W and Y, and takes them back past the diagonal, where S·L is g.
func (u *updateGrad[T]) restorePivot(r int, g T) {
	pivot := *u.factor.At(r, r)
	l := pivot
	for m := u.k - 1; m >= 0; m-- {
		var y T
		for share := range updateLag + 1 {
			y += u.sums[(share*u.k+m)*u.n+r]
		}
		y = scalar.Shrink(y, pivot)
		c, s := u.rotations[m*u.n+r].c, u.rotations[m*u.n+r].s
		l, *u.w.At(r, m) = c*l, s*l
		g, *u.y.At(r, m) = c*g-u.sign*scalar.Conj(s)*y, s*g+scalar.Conj(c)*y
	}
	*u.grad.At(r, r) = g
}

// restoreRow undoes one vector's rotations on a row of the factor and of the gradient, which began as l and g.
// It adds the row's terms to the sums, and returns what w and y become.
func restoreRow[T backend.Number](row, grad, sums, l, g []T, by []rotation[T], w, y, sign T) (T, T) {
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

// restoreOnce is restoreRow for a lone vector, which has no use for the factor's old row.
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
