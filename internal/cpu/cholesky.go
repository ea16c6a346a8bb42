package cpu

import (
	"math"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/cpu/parallel"
	"github.com/backsolve/backsolve/internal/cpu/pool"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
	"github.com/backsolve/backsolve/internal/shape"
)

// Cholesky always computes A = Uᴴ·U, whose rows suit the kernels. The lower
// factor of A is the transpose of the upper factor of Aᵀ.
func (e *blocked[T]) Cholesky(a backend.Array, upper, check bool) (backend.Array, error) {
	out, err := alloc(a.Type, a.Shape)
	if err != nil {
		return out, err
	}
	batch, n, _ := shape.Split(a.Shape)
	from, to := backend.Slice[T](a), backend.Slice[T](out)
	var failed backend.FirstBad
	eachMember(shape.Size(batch), e.nanoseconds(n*n*n/6, 2*n*n)+30*n, func(member, workers int) {
		a := rowMajor(from, member*n*n, n).transposedIf(!upper)
		u := rowMajor(to, member*n*n, n).transposedIf(!upper)
		var pivot int
		if n <= e.whole {
			tile, buffer := e.scratch(n, n)
			e.copyUpper(n, tile, a)
			pivot = e.choleskyTile(n, tile)
			for lo := 0; lo < n; lo += upperStrip {
				size := min(upperStrip, n-lo)
				tile.from(lo, lo).keep(size, size, 0, size)
			}
			clear(to[member*n*n:][:n*n]) // in order, which is the fastest way to bring it into cache
			e.copyUpper(n, u, tile)
			pool.Put(buffer)
		} else {
			pivot = e.choleskyInTiles(n, u, a, workers)
		}
		if pivot != noPivot {
			failed.Note(member, pivot)
			fillNaN(to[member*n*n:][:n*n])
		}
	})
	return checked(out, &failed, check)
}

// An upperTiling numbers the tiles on and above the diagonal row by row.
type upperTiling struct{ n, side, across int }

func (e *blocked[T]) upperTiling(n int) upperTiling {
	side := e.tileSide(n)
	return upperTiling{n, side, ceilDiv(n, side)}
}

func (t upperTiling) count() int          { return t.number(t.across, t.across) }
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
func (e *blocked[T]) choleskyInTiles(n int, u, a mat[T], workers int) int {
	tiles, bad := e.upperTiling(n), noPivot
	parallel.Graph(tiles.count(), workers, func(task int, progress parallel.Progress) {
		i, j := tiles.place(task)
		top, rows := tiles.span(i)
		left, cols := tiles.span(j)
		tile, buffer := e.scratch(rows, cols)
		defer pool.Put(buffer)
		e.copy(rows, cols, tile, a.from(top, left))
		g := gemm[T]{m: rows, n: cols, k: tiles.side, c: tile, scale: -1, mode: kernel.Add | kernel.ConjA}
		if i == j {
			g.part = backend.Upper
		}
		for k := range i {
			progress.Await(tiles.number(k, i))
			progress.Await(tiles.number(k, j))
			g.a, g.b = u.from(k*tiles.side, top).transposed(), u.from(k*tiles.side, left)
			e.multiply(&g, 1)
		}
		if i == j {
			if pivot := e.choleskyTile(rows, tile); pivot != noPivot && bad == noPivot {
				bad = top + pivot // each diagonal task follows the one before
			}
			tile.keep(rows, rows, 0, rows)
		} else {
			if mirror := u.from(left, top); u.by == 1 {
				mirror.clear(cols, rows)
			} else {
				mirror.transposed().clear(rows, cols)
			}
			progress.Await(tiles.number(i, i))
			e.substituteTile(newTriangle(rows, u.from(top, top), backend.Upper, backend.Adjoint), cols, tile)
		}
		e.copy(rows, cols, u.from(top, left), tile)
	})
	return bad
}

// choleskyTile factors u in place, a register tile's rows at a time, and returns its bad pivot.
func (e *blocked[T]) choleskyTile(n int, u mat[T]) int {
	for top := 0; top < n; top += kernel.TileRows {
		rows, corner := min(kernel.TileRows, n-top), u.from(top, top)
		e.subtractSmall(rows, n-top, top, corner, u.from(0, top).transposed(), u.from(0, top), kernel.ConjA)
		if pivot := choleskyCorner(rows, corner); pivot != noPivot {
			return top + pivot
		}
		if rest := n - top - rows; rest > 0 {
			e.kernels.Substitute(0, rows, rest, corner.at(0, 0), 1, u.down, corner.at(0, rows), u.down, kernel.ConjA)
		}
	}
	return noPivot
}

// choleskyCorner is choleskyTile for a few rows.
func choleskyCorner[T backend.Number](n int, u mat[T]) int {
	for i := range n {
		row := u.row(i, n)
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
			later, factor := u.row(k, n), scalar.Conj(row[k])
			for j := k; j < n; j++ {
				later[j] -= factor * row[j]
			}
		}
	}
	return noPivot
}
