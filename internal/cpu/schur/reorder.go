package schur

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/dense"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
)

// Reorder moves the eigenvalues for which first is true to the top of a Schur form, and returns their count. The first
// count columns of Z then span their invariant subspace. First sees one of each conjugate pair in a real form.
// If ok is false, two eigenvalues were too close to be exchanged; the form is valid, but is only partly in order.
func (w *Workspace[T]) Reorder(t, z dense.Mat[T], first func(complex128) bool) (count int, ok bool) {
	f := form[T]{w.n, t, z}
	if exponent := normalize(w.n, t); exponent != 0 {
		defer f.scale(exponent)
		given := first
		first = func(x complex128) bool { return given(scalar.Ldexp(x, exponent)) }
	}
	var values [2]complex128
	for k := 0; k < w.n; {
		rows := f.blockAt(k)
		if Values(rows, t.From(k, k), values[:]); first(values[0]) {
			if !w.raise(f, k, rows, count) {
				return count, false
			}
			count += rows
		}
		k += rows
	}
	return count, true
}

// blockAt returns the order of the block that starts at row k.
func (f form[T]) blockAt(k int) int {
	if k+1 < f.n && *f.t.At(k+1, k) != 0 {
		return 2
	}
	return 1
}

// blockBefore returns the order of the block that ends before row k.
func (f form[T]) blockBefore(k int) int {
	if k > 1 && *f.t.At(k-1, k-2) != 0 {
		return 2
	}
	return 1
}

// raise moves the block of some rows at row from up to row to, and reports whether it got there.
func (s *Solver[T]) raise(f form[T], from, rows, to int) bool {
	for from > to {
		above := f.blockBefore(from)
		from -= above
		if !s.exchange(f, from, above, rows) {
			return false
		}
	}
	return true
}

// exchange swaps the blocks of orders p and q that start at row k, unless that would not be backward stable.
// With T₁₁·X − X·T₂₂ = T₁₂, the columns of [−X; I] span the second block's invariant subspace (Bai and Demmel, 1993).
func (s *Solver[T]) exchange(f form[T], k, p, q int) bool {
	t, m := f.t.From(k, k), p+q
	if m == 2 {
		if a, d := *t.At(0, 0), *t.At(1, 1); a != d {
			f.rotate(k, wide(*t.At(0, 1)), wide(d-a))
			*t.At(0, 0), *t.At(1, 0), *t.At(1, 1) = d, 0, a
		}
		return true
	}
	var store [16]T
	trial, norm := dense.RowMajor(store[:], 0, 4), greatest(m, t)
	for i := range m {
		copy(trial.Row(i, m), t.Row(i, m))
	}
	// The zero in the identity lets reflectors of three rows make that basis triangular.
	var basis [8]T
	x := dense.RowMajor(basis[:], 0, 2)
	smallSylvester(p, q, t, x, max(s.epsilon*norm, s.tiny))
	var r [2]reflector[T]
	for j := range q {
		*x.At(p+j, j) = -1
	}
	for j := range q {
		r[j], _ = newReflector(*x.At(j, j), *x.At(j+1, j), *x.At(j+2, j))
		r[j].short = j+2 == m
		r[j].rows(2, x.From(j, 0))
		r[j].rows(m, trial.From(j, 0))
		r[j].columns(m, trial.From(0, j))
	}
	for i := q; i < m; i++ {
		for j := range q {
			if !(size(wide(*trial.At(i, j))) <= max(10*s.epsilon*norm, s.tiny)) {
				return false
			}
		}
	}
	for j := range q {
		s.reflectRows(r[j], f.n-k, t.From(j, 0))
		r[j].columns(k+m, f.t.From(0, k+j))
		s.reflectBasis(r[j], f.n, f.z.From(0, k+j))
	}
	t.From(q, 0).Clear(p, q)
	if q == 2 {
		f.standardize(k)
	}
	if p == 2 {
		f.standardize(k + q)
	}
	return true
}

// smallSylvester solves T₁₁·X − X·T₂₂ = T₁₂ for blocks of orders p and q, by complete pivoting with no pivot under floor.
func smallSylvester[T backend.Number](p, q int, t, x dense.Mat[T], floor float64) {
	var a [4][5]T // The right-hand side is the last column.
	n, unknown := p*q, [4]int{0, 1, 2, 3}
	for i := range p {
		for j := range q {
			row := &a[i*q+j]
			for k := range p {
				row[k*q+j] += *t.At(i, k)
			}
			for k := range q {
				row[i*q+k] -= *t.At(p+k, p+j)
			}
			row[4] = *t.At(i, p+j)
		}
	}
	for k := range n {
		row, column, most := k, k, 0.0
		for i := k; i < n; i++ {
			for j := k; j < n; j++ {
				if s := size(wide(a[i][j])); s > most {
					row, column, most = i, j, s
				}
			}
		}
		a[k], a[row], unknown[k], unknown[column] = a[row], a[k], unknown[column], unknown[k]
		for i := range n {
			a[i][k], a[i][column] = a[i][column], a[i][k]
		}
		if most < floor {
			a[k][k] = scalar.New[T](floor, 0)
		}
		for i := k + 1; i < n; i++ {
			scalar.SubtractMultiple(a[i][k+1:], a[i][k]/a[k][k], a[k][k+1:])
		}
	}
	for k := n - 1; k >= 0; k-- {
		value := a[k][4] / a[k][k]
		*x.At(unknown[k]/q, unknown[k]%q) = value
		for i := range k {
			a[i][4] -= a[i][k] * value
		}
	}
}
