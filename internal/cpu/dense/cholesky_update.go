package dense

import (
	"math"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/host"
	"github.com/backsolve/backsolve/internal/cpu/parallel"
	"github.com/backsolve/backsolve/internal/cpu/pool"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
	"github.com/backsolve/backsolve/internal/shape"
)

// A rotation takes a column l of the factor and a vector w to c̄·l + σ·s̄·w and c·w − s·l. The sign σ is
// −1 in a downdate. Since |c|² + σ·|s|² = 1, the sum l·lᴴ + σ·w·wᴴ stays as it was.
type rotation[T backend.Number] struct{ c, s T }

// newRotation returns the rotation that takes (l, w) to (r, 0). A downdate's r is NaN if it would not be positive.
func newRotation[T backend.Number](l, w T, down bool) (_ rotation[T], r T) {
	switch x, y := scalar.Abs(l), scalar.Abs(w); {
	case !down:
		r = scalar.New[T](math.Hypot(x, y), 0)
	case x > y:
		r = scalar.New[T](x*math.Sqrt((x-y)/x*(1+y/x)), 0)
	default:
		r = scalar.NaN[T]()
	}
	if r == 0 {
		return rotation[T]{1, 0}, 0
	}
	return rotation[T]{scalar.Shrink(l, r), scalar.Shrink(w, r)}, r
}

// updateRow sets a row of the factor to what the rotations make of an old one and of w, and returns the rest of w.
func updateRow[T backend.Number](row, old []T, by []rotation[T], w T) T {
	old, by = old[:len(row)], by[:len(row)]
	for j, r := range by {
		l := old[j]
		row[j], w = scalar.Conj(r.c)*l+scalar.Conj(r.s)*w, r.c*w-r.s*l
	}
	return w
}

// downdateRow finds w from the new element, not the old. Bojanczyk, Brent, van Dooren and de Hoog (1987) show that to be stable.
func downdateRow[T backend.Number](row, old []T, by []rotation[T], w T) T {
	old, by = old[:len(row)], by[:len(row)]
	for j, r := range by {
		l, inverse := scalar.Conj(r.c)*old[j]-scalar.Conj(r.s)*w, 1/scalar.Conj(r.c) // |c| ≥ 1
		row[j], w = l, inverse*w-inverse*r.s*l
	}
	return w
}

// Rows go in blocks. A block depends on the updateLag blocks before it only in its last columns,
// near the diagonal. So several threads can each work on the rest of a block, in long runs of memory.
const updateRows, updateLag = 16, 3

// An update is the work on one factor of order n and k vectors.
type update[T backend.Number] struct {
	n, k      int
	down      bool
	factor    Mat[T]        // the new one
	rotations []rotation[T] // n for each vector
	w         Mat[T]        // what is left of the vectors, n×k
}

func newUpdate[T backend.Number](member int, factors, rotations backend.Array, down bool) update[T] {
	_, k, twice := shape.Split(rotations.Shape)
	n := twice / 2
	return update[T]{
		n: n, k: k, down: down, factor: RowMajor(backend.Slice[T](factors), member*n*n, n),
		rotations: scalar.Reinterpret[rotation[T]](backend.Slice[T](rotations)[member*2*n*k:][:2*n*k]),
	}
}

// block returns a block's rows, and the first of its near columns.
func (u *update[T]) block(b int) (top, end, near int) {
	return b * updateRows, min((b+1)*updateRows, u.n), max(0, b-updateLag) * updateRows
}

func (e *engine[T]) CholeskyUpdate(factor, v backend.Array, down, check bool) ([]backend.Array, error) {
	_, n, k := shape.Split(v.Shape)
	batch := host.JointBatch(factor, v)
	out, err := host.AllocAll(v.Type, shape.Join(batch, n, n), shape.Join(batch, k, 2*n))
	if err != nil {
		return nil, err
	}
	var failed backend.FirstFailure
	members := host.MemberFinder[T](batch, []backend.Array{factor, v})
	host.EachMember(shape.Size(batch), k*n*(20+n), func(member, workers int) {
		u, old, w := newUpdate[T](member, out[0], out[1], down), RowMajor(members(0, member), 0, n), pool.Get[T](n*k)
		defer pool.Put(w)
		copy(w, members(1, member))
		u.w = RowMajor(w, 0, k)
		parallel.Graph(scalar.CeilDiv(n, updateRows), workers, func(b int, progress parallel.Progress) {
			top, end, near := u.block(b)
			if near > 0 {
				progress.Await(b - updateLag - 1)
			}
			for r := top; r < end; r++ {
				u.rotate(r, 0, near, old)
				clear(u.factor.Row(r, n)[r+1:])
			}
			if b > 0 {
				progress.Await(b - 1)
			}
			for r := top; r < end; r++ {
				u.rotate(r, near, r, old)
				u.pivot(r, *old.At(r, r))
			}
		})
		for i := range n {
			if !scalar.IsFinite(*u.factor.At(i, i)) {
				failed.NotePivot(member, i)
				scalar.FillNaN(u.factor.Row(0, n*n))
				break
			}
		}
	})
	return out, failed.Err(check)
}

// rotate finishes columns [lo, hi) of row r.
func (u *update[T]) rotate(r, lo, hi int, old Mat[T]) {
	row, from, w := u.factor.Row(r, u.n)[lo:hi], old.Row(r, u.n)[lo:hi], u.w.Row(r, u.k)
	for m := 0; m < u.k && lo < hi; m++ {
		if by := u.rotations[m*u.n+lo:]; u.down {
			w[m] = downdateRow(row, from, by, w[m])
		} else {
			w[m] = updateRow(row, from, by, w[m])
		}
		from = row
	}
}

// pivot finds the rotations that take the rest of row r into its diagonal element, which was l.
func (u *update[T]) pivot(r int, l T) {
	for m, w := range u.w.Row(r, u.k) {
		u.rotations[m*u.n+r], l = newRotation(l, w, u.down)
	}
	*u.factor.At(r, r) = l
}
