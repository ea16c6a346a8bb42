package dense

import (
	"math"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/host"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/cpu/parallel"
	"github.com/backsolve/backsolve/internal/cpu/pool"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
	"github.com/backsolve/backsolve/internal/shape"
)

func (e *engine[T]) Cholesky(a backend.Array, upper, check bool) (backend.Array, error) {
	if !e.suitsSquare(a, e.most.cholesky) {
		return e.blockedCholesky(a, upper, check)
	}
	return host.Compute(a.Type, a.Shape, func(l backend.Array) error { return e.lanes.Cholesky(l, a, upper, check) })
}

// blockedCholesky always computes A = Uᴴ·U, whose rows suit the kernels. The lower
// factor of A is the transpose of the upper factor of Aᵀ.
func (e *engine[T]) blockedCholesky(a backend.Array, upper, check bool) (backend.Array, error) {
	out, err := host.Alloc(a.Type, a.Shape)
	if err != nil {
		return out, err
	}
	batch, n, _ := shape.Split(a.Shape)
	from, to := backend.Slice[T](a), backend.Slice[T](out)
	var failed backend.FirstFailure
	host.EachMember(shape.Size(batch), e.Nanoseconds(n*n*n/6, 2*n*n)+30*n, func(member, workers int) {
		a := RowMajor(from, member*n*n, n).TransposedIf(!upper)
		u := RowMajor(to, member*n*n, n).TransposedIf(!upper)
		var pivot int
		if n <= e.Whole {
			tile, buffer := e.Scratch(n, n)
			e.copyUpper(n, tile, a)
			pivot = e.choleskyTile(n, tile)
			for lo := 0; lo < n; lo += upperStrip {
				size := min(upperStrip, n-lo)
				tile.From(lo, lo).Keep(size, size, 0, size)
			}
			clear(to[member*n*n:][:n*n]) // in order, which is the fastest way to bring it into cache
			e.copyUpper(n, u, tile)
			pool.Put(buffer)
		} else {
			pivot = e.choleskyInTiles(n, u, a, workers)
		}
		if pivot != NoPivot {
			failed.NotePivot(member, pivot)
			scalar.FillNaN(to[member*n*n:][:n*n])
		}
	})
	return host.Checked(out, &failed, check)
}

// An upperTiling numbers the tiles on and above the diagonal row by row.
type upperTiling struct{ n, side, across int }

func (e *Blocked[T]) upperTiling(n int) upperTiling {
	side := e.tileSide(n)
	return upperTiling{n, side, scalar.CeilDiv(n, side)}
}

func (t upperTiling) count() int { return t.number(t.across, t.across) }

func (t upperTiling) number(i, j int) int { return i*t.across - i*(i+1)/2 + j }

func (t upperTiling) place(number int) (i, j int) {
	for t.number(i+1, i+1) <= number {
		i++
	}
	return i, number - t.number(i, 0)
}

// span returns the first row of the i-th row of tiles, and their height.
func (t upperTiling) span(i int) (first, size int) { return i * t.side, min(t.side, t.n-i*t.side) }

// choleskyInTiles sets u to the factor of a and returns its bad pivot. A task finishes one tile,
// Uᵢⱼ = Uᵢᵢ⁻ᴴ·(Aᵢⱼ − Σ Uₖᵢᴴ·Uₖⱼ), taking in the terms as they become ready.
func (e *Blocked[T]) choleskyInTiles(n int, u, a Mat[T], workers int) int {
	tiles, bad := e.upperTiling(n), NoPivot
	parallel.Graph(tiles.count(), workers, func(task int, progress parallel.Progress) {
		i, j := tiles.place(task)
		top, rows := tiles.span(i)
		left, cols := tiles.span(j)
		tile, buffer := e.Scratch(rows, cols)
		defer pool.Put(buffer)
		e.Copy(rows, cols, tile, a.From(top, left))
		g := Gemm[T]{M: rows, N: cols, K: tiles.side, C: tile, Scale: -1, Mode: kernel.Add | kernel.ConjA}
		if i == j {
			g.Part = backend.Upper
		}
		for k := range i {
			progress.Await(tiles.number(k, i))
			progress.Await(tiles.number(k, j))
			g.A, g.B = u.From(k*tiles.side, top).Transposed(), u.From(k*tiles.side, left)
			e.Multiply(&g, 1)
		}
		if i == j {
			if pivot := e.choleskyTile(rows, tile); pivot != NoPivot && bad == NoPivot {
				bad = top + pivot // each diagonal task follows the one before
			}
			tile.Keep(rows, rows, 0, rows)
		} else {
			if mirror := u.From(left, top); u.By == 1 {
				mirror.Clear(cols, rows)
			} else {
				mirror.Transposed().Clear(rows, cols)
			}
			progress.Await(tiles.number(i, i))
			e.substituteTile(NewTriangle(rows, u.From(top, top), backend.Upper, backend.Adjoint), cols, tile)
		}
		e.Copy(rows, cols, u.From(top, left), tile)
	})
	return bad
}

// choleskyTile factors u in place, a register tile's rows at a time, and returns its bad pivot.
func (e *Blocked[T]) choleskyTile(n int, u Mat[T]) int {
	for top := 0; top < n; top += kernel.TileRows {
		rows, corner := min(kernel.TileRows, n-top), u.From(top, top)
		e.SubtractSmall(rows, n-top, top, corner, u.From(0, top).Transposed(), u.From(0, top), kernel.ConjA)
		if pivot := choleskyCorner(rows, corner); pivot != NoPivot {
			return top + pivot
		}
		if rest := n - top - rows; rest > 0 {
			e.Kernels.Substitute(0, rows, rest, corner.At(0, 0), 1, u.Down, corner.At(0, rows), u.Down, kernel.ConjA)
		}
	}
	return NoPivot
}

// choleskyCorner is choleskyTile for a few rows.
func choleskyCorner[T backend.Number](n int, u Mat[T]) int {
	for i := range n {
		row := u.Row(i, n)
		square := scalar.Real(row[i])
		if !(square > 0 && square <= math.MaxFloat64) {
			return i
		}
		root := scalar.New[T](math.Sqrt(square), 0)
		row[i] = root
		for j := i + 1; j < n; j++ {
			row[j] = scalar.Shrink(row[j], root)
		}
		for k := i + 1; k < n; k++ {
			later, factor := u.Row(k, n), scalar.Conj(row[k])
			for j := k; j < n; j++ {
				later[j] -= factor * row[j]
			}
		}
	}
	return NoPivot
}

// Cholesky works on the upper factor, in rows, as the blocked algorithm does.
func (b *small[T]) Cholesky(out, a backend.Array, upper, check bool) func() error {
	return eachMember(b.few, func(m []member[T]) func() error { return b.cholesky(m[0].data, m[1], upper, check) }, out, a)
}

func (b *small[T]) cholesky(result []T, a member[T], upper, check bool) func() error {
	n := a.rows
	work := b.scratch.Take(n * n)
	given, tile, from, to, outside := a.data, RowMajor(work, 0, n), upperRows(n, !upper), upperRows(n, false), otherTriangle(n, upper)
	return func() error {
		for i, position := range from {
			work[to[i]] = given[position]
		}
		var pivot int
		if n <= fewRows/2 {
			pivot = choleskyCorner(n, tile)
		} else {
			pivot = b.e.choleskyTile(n, tile)
		}
		if pivot != NoPivot {
			return failed(result, a.index, pivot, check)
		}
		for i, position := range from {
			result[position] = work[to[i]]
		}
		host.Zero(result, outside)
		return nil
	}
}

// upperRows lists the positions of the upper triangle of a matrix, or of its transpose, row by row.
func upperRows(n int, transposed bool) (list []int32) {
	m := Mat[float32]{Down: n, By: 1}.TransposedIf(transposed)
	for i := range n {
		for j := i; j < n; j++ {
			list = append(list, int32(i*m.Down+j*m.By))
		}
	}
	return list
}

func otherTriangle(n int, upper bool) []int32 {
	if upper {
		return host.OutsideBand([]int{n, n}, 0, n)
	}
	return host.OutsideBand([]int{n, n}, -n, 0)
}

// CholeskyInPlace overwrites the upper triangle of a Hermitian A of order n with the U for which A = Uᴴ·U.
// It leaves arbitrary content below the diagonal, and returns the first pivot that is not positive and finite, or NoPivot.
func (e *Blocked[T]) CholeskyInPlace(n int, a Mat[T], workers int) int {
	if n <= e.Whole {
		return e.choleskyTile(n, a)
	}
	return e.choleskyInTiles(n, a, a, workers)
}
