package cpu

import (
	"math"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/parallel"
	"github.com/backsolve/backsolve/internal/cpu/pool"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
	"github.com/backsolve/backsolve/internal/shape"
)

// CholeskyUpdate implements backend.Updater.
func (c *Backend) CholeskyUpdate(factor, v backend.Array, down, check bool) ([]backend.Array, error) {
	return c.byType[v.Type].(backend.Updater).CholeskyUpdate(factor, v, down, check)
}

// CholeskyUpdateGrad implements backend.Updater.
func (c *Backend) CholeskyUpdateGrad(updated, rotations, cotangent backend.Array, down bool) ([]backend.Array, error) {
	return c.byType[updated.Type].(backend.Updater).CholeskyUpdateGrad(updated, rotations, cotangent, down)
}

// A rotation takes a column l of the factor and a vector w to c̄·l + σ·s̄·w and c·w − s·l. The sign σ is
// −1 in a downdate. Since |c|² + σ·|s|² = 1, the sum l·lᴴ + σ·w·wᴴ stays as it was.
type rotation[T backend.Number] struct{ c, s T }

// newRotation returns the rotation that takes (l, w) to (r, 0). A downdate's r is NaN if it would not be positive.
func newRotation[T backend.Number](l, w T, down bool) (_ rotation[T], r T) {
	x, y := scalar.Abs(l), scalar.Abs(w)
	if !down {
		r = scalar.New[T](math.Hypot(x, y), 0)
	} else if x > y {
		r = scalar.New[T](x*math.Sqrt((x-y)/x*(1+y/x)), 0)
	} else {
		r = scalar.NaN[T]()
	}
	if r == 0 {
		return rotation[T]{1, 0}, 0
	}
	return rotation[T]{scalar.Shrink(l, r), scalar.Shrink(w, r)}, r
}

// rotateRow sets a row of the factor to what the rotations make of an old one and of w, and returns the rest of w.
func rotateRow[T backend.Number](row, old []T, by []rotation[T], w T, down bool) T {
	old, by = old[:len(row)], by[:len(row)]
	if down { // the mixed form, which Bojanczyk, Brent, van Dooren and de Hoog (1987) show to be stable
		for j, r := range by {
			l := scalar.Conj(r.c)*old[j] - scalar.Conj(r.s)*w
			row[j], w = l, (w-r.s*l)*quotient(1, scalar.Conj(r.c))
		}
		return w
	}
	for j, r := range by {
		l := old[j]
		row[j], w = scalar.Conj(r.c)*l+scalar.Conj(r.s)*w, r.c*w-r.s*l
	}
	return w
}

// An update is the work on one factor of order n and k vectors. It goes by square tiles, so that threads can share it.
type update[T backend.Number] struct {
	upperTiling // of the transpose
	k           int
	down        bool
	factor      mat[T]        // the new one
	rotations   []rotation[T] // n for each vector
	w           mat[T]        // what is left of the vectors, n×k
}

func (e *blocked[T]) newUpdate(member int, factors, rotations backend.Array, down bool) update[T] {
	_, k, twice := shape.Split(rotations.Shape)
	n := twice / 2
	return update[T]{
		upperTiling{n, e.whole, ceilDiv(n, e.whole)}, k, down, rowMajor(backend.Slice[T](factors), member*n*n, n),
		reinterpret[rotation[T]](backend.Slice[T](rotations)[member*2*n*k:][:2*n*k]), mat[T]{},
	}
}

// allocAll returns arrays of the given shapes.
func allocAll(t backend.Type, shapes ...[]int) (arrays []backend.Array, err error) {
	arrays = make([]backend.Array, len(shapes))
	for i := 0; i < len(shapes) && err == nil; i++ {
		arrays[i], err = alloc(t, shapes[i])
	}
	return arrays, err
}

func (e *blocked[T]) CholeskyUpdate(factor, v backend.Array, down, check bool) ([]backend.Array, error) {
	_, n, k := shape.Split(v.Shape)
	batch := jointBatch(factor, v)
	out, err := allocAll(v.Type, shape.Join(batch, n, n), shape.Join(batch, k, 2*n))
	if err != nil {
		return nil, err
	}
	var failed backend.FirstBad
	members := memberFinder[T](batch, []backend.Array{factor, v})
	eachMember(shape.Size(batch), k*n*(20+n), func(member, workers int) {
		u, old, w := e.newUpdate(member, out[0], out[1], down), rowMajor(members(0, member), 0, n), pool.Get[T](n*k)
		defer pool.Put(w)
		copy(w, members(1, member))
		u.w = rowMajor(w, 0, k)
		parallel.Graph(u.count(), workers, func(task int, progress parallel.Progress) {
			j, i := u.place(task)
			if j > 0 {
				progress.Await(u.number(j-1, i))
			}
			if i > j {
				progress.Await(u.number(j, j))
			}
			u.rotateTile(i, j, old)
		})
		for i := range n {
			if !scalar.IsFinite(*u.factor.at(i, i)) {
				failed.Note(member, i)
				fillNaN(u.factor.row(0, n*n))
				break
			}
		}
	})
	return out, failed.Err(check)
}

// rotateTile finishes tile (i, j). A tile on the diagonal finds the rotations for its columns.
func (u *update[T]) rotateTile(i, j int, old mat[T]) {
	top, rows := u.span(i)
	left, cols := u.span(j)
	for r := top; r < top+rows; r++ {
		whole, from, w := u.factor.row(r, u.n), old.row(r, u.n), u.w.row(r, u.k)
		end := min(r, left+cols)
		for m := range w {
			by := u.rotations[m*u.n:]
			w[m] = rotateRow(whole[left:end], from[left:], by[left:], w[m], u.down)
			if i == j {
				by[r], whole[r] = newRotation(from[r], w[m], u.down)
			}
			from = whole
		}
		if i == j {
			clear(whole[r+1:])
		}
	}
}
