package cpu

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/cpu/parallel"
	"github.com/backsolve/backsolve/internal/cpu/pool"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
	"github.com/backsolve/backsolve/internal/shape"
)

// CholeskyGrad uses the fact that the gradient X is the Hermitian matrix for which U·X and G/2
// agree above the diagonal, and on it in their real parts. Back substitution from the last
// corner finds X in 2n³/3 flops, mirroring each piece as it is finished.
func (e *blocked[T]) CholeskyGrad(factor, cotangent backend.Array, upper bool) (backend.Array, error) {
	out, err := alloc(factor.Type, factor.Shape)
	if err != nil {
		return out, err
	}
	batch, n, _ := shape.Split(factor.Shape)
	factors, cotangents, to := backend.Slice[T](factor), backend.Slice[T](cotangent), backend.Slice[T](out)
	eachMember(shape.Size(batch), e.nanoseconds(n*n*n/3, 3*n*n)+40*n, func(member, workers int) {
		r := choleskyReverse[T]{
			x: rowMajor(to, member*n*n, n),
			u: rowMajor(factors, member*n*n, n).transposedIf(!upper),
			g: rowMajor(cotangents, member*n*n, n).transposedIf(!upper),
			// The transposes are the problem for Aᵀ, whose gradient is Xᵀ.
			transposed: !upper, tiles: e.upperTiling(n),
		}
		if n <= e.whole {
			e.reverseTile(r, 0, 0, nil)
		} else {
			e.reverseInTiles(r, workers)
		}
	})
	return out, nil
}

type choleskyReverse[T backend.Number] struct {
	x, u, g    mat[T]
	transposed bool // u and g are still to be conjugated
	tiles      upperTiling
}

func (e *blocked[T]) reverseInTiles(r choleskyReverse[T], workers int) {
	last := r.tiles.count() - 1
	parallel.Graph(last+1, workers, func(task int, progress parallel.Progress) {
		i, j := r.tiles.place(last - task)
		e.reverseTile(r, i, j, progress)
	})
}

// reverseTile finishes 2·Xᵢⱼ = Uᵢᵢ⁻¹·(Gᵢⱼ − 2·Σ Uᵢₖ·Xₖⱼ) and its mirror image.
func (e *blocked[T]) reverseTile(r choleskyReverse[T], i, j int, progress parallel.Progress) {
	tiles, conj := r.tiles, conjIf(r.transposed, kernel.ConjA)
	top, rows := tiles.span(i)
	left, cols := tiles.span(j)
	tile, buffer := e.scratch(rows, cols)
	if tiles.across == 1 {
		e.copyUpper(rows, tile, r.g)
	} else {
		e.copy(rows, cols, tile, r.g.from(top, left))
	}
	if r.transposed {
		tile.conjugate(rows, cols)
	}
	g := gemm[T]{m: rows, n: cols, c: tile, scale: -2, mode: kernel.Add | conj}
	if i == j {
		g.part = backend.Upper
	}
	for k := tiles.across - 1; k > i; k-- {
		progress.Await(tiles.count() - 1 - tiles.number(min(k, j), max(k, j)))
		var first int
		first, g.k = tiles.span(k)
		g.a, g.b = r.u.from(top, first), r.x.from(first, left)
		e.multiply(&g, 1)
	}
	u := triangle[T]{r.u.from(top, top), rows, true, conj}
	if i == j {
		e.reverseDiagonal(u, tile)
	} else {
		e.substituteTile(u, cols, tile)
	}
	e.scale(rows, cols, r.x.from(top, left), tile, 0.5)
	if i != j {
		e.scale(rows, cols, tile, tile, 0.5)
		tile.conjugate(rows, cols)
		e.copy(cols, rows, r.x.from(left, top), tile.transposed())
	}
	pool.Put(buffer)
}

// reverseDiagonal replaces the upper triangle R of x with the Hermitian X for which U·X agrees with R.
func (e *blocked[T]) reverseDiagonal(u triangle[T], x mat[T]) {
	n := u.n
	if u.by != 1 && e.far(u.by) {
		near, buffer := e.scratch(n, n)
		defer pool.Put(buffer)
		e.copyUpper(n, near, u.mat)
		u.mat = near
	}
	for i := range ceilDiv(n, kernel.TileRows) {
		top, end := u.rows(kernel.TileRows, i)
		if rows, rest := end-top, n-end; rest > 0 {
			e.substituteFrom(rest, u.block(top, n), rest, x.from(top, end))
			below := x.from(end, top)
			e.copy(rest, rows, below, x.from(top, end).transposed())
			below.conjugate(rest, rows)
			e.subtractSmall(rows, rows, rest, x.from(top, top), u.from(top, end), below, u.mode)
		}
		reverseCorner(u.block(top, end), x.from(top, top))
	}
}

// reverseCorner is reverseDiagonal for a few rows.
func reverseCorner[T backend.Number](u triangle[T], x mat[T]) {
	var coefficients [kernel.TileRows]T
	for i := u.n - 1; i >= 0; i-- {
		for k := i; k < u.n; k++ {
			if coefficients[k] = *u.at(i, k); u.mode&kernel.ConjA != 0 {
				coefficients[k] = scalar.Conj(coefficients[k])
			}
		}
		for j := u.n - 1; j >= i; j-- {
			sum := *x.at(i, j)
			for k := u.n - 1; k > i; k-- {
				sum -= coefficients[k] * *x.at(k, j)
			}
			sum = scalar.Shrink(sum, coefficients[i])
			if scalar.IsComplex[T]() && j == i {
				sum = scalar.New[T](scalar.Real(sum), 0)
			}
			*x.at(j, i) = scalar.Conj(sum)
			*x.at(i, j) = sum
		}
	}
}
