package dense

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/host"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/cpu/parallel"
	"github.com/backsolve/backsolve/internal/cpu/pool"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
	"github.com/backsolve/backsolve/internal/shape"
)

func (e *engine[T]) CholeskyGrad(factor, cotangent backend.Array, upper bool) (backend.Array, error) {
	if !e.suitsSquare(factor, e.most.cholesky) {
		return e.blockedCholeskyGrad(factor, cotangent, upper)
	}
	return host.Compute(factor.Type, factor.Shape, func(grad backend.Array) error {
		e.lanes.CholeskyGrad(grad, factor, cotangent, upper)
		return nil
	})
}

// blockedCholeskyGrad uses the fact that the gradient X is the Hermitian matrix for which U·X and G/2
// agree above the diagonal, and on it in their real parts. Back substitution from the last
// corner finds X in 2n³/3 flops, mirroring each piece as it is finished.
func (e *engine[T]) blockedCholeskyGrad(factor, cotangent backend.Array, upper bool) (backend.Array, error) {
	out, err := host.Alloc(factor.Type, factor.Shape)
	if err != nil {
		return out, err
	}
	batch, n, _ := shape.Split(factor.Shape)
	factors, cotangents, to := backend.Slice[T](factor), backend.Slice[T](cotangent), backend.Slice[T](out)
	host.EachMember(shape.Size(batch), e.Nanoseconds(n*n*n/3, 3*n*n)+40*n, func(member, workers int) {
		r := choleskyReverse[T]{
			x: RowMajor(to, member*n*n, n),
			u: RowMajor(factors, member*n*n, n).TransposedIf(!upper),
			g: RowMajor(cotangents, member*n*n, n).TransposedIf(!upper),
			// The transposes are the problem for Aᵀ, whose gradient is Xᵀ.
			transposed: !upper, tiles: e.upperTiling(n),
		}
		if n <= e.Whole {
			e.reverseTile(r, 0, 0, nil)
		} else {
			e.reverseInTiles(r, workers)
		}
	})
	return out, nil
}

type choleskyReverse[T backend.Number] struct {
	x, u, g    Mat[T]
	transposed bool // u and g are still to be conjugated
	tiles      upperTiling
}

func (e *Blocked[T]) reverseInTiles(r choleskyReverse[T], workers int) {
	last := r.tiles.count() - 1
	parallel.Graph(last+1, workers, func(task int, progress parallel.Progress) {
		i, j := r.tiles.place(last - task)
		e.reverseTile(r, i, j, progress)
	})
}

// reverseTile finishes 2·Xᵢⱼ = Uᵢᵢ⁻¹·(Gᵢⱼ − 2·Σ Uᵢₖ·Xₖⱼ) and its mirror image.
func (e *Blocked[T]) reverseTile(r choleskyReverse[T], i, j int, progress parallel.Progress) {
	tiles, conj := r.tiles, ConjIf(r.transposed, kernel.ConjA)
	top, rows := tiles.span(i)
	left, cols := tiles.span(j)
	tile, buffer := e.Scratch(rows, cols)
	if tiles.across == 1 {
		e.copyUpper(rows, tile, r.g)
	} else {
		e.Copy(rows, cols, tile, r.g.From(top, left))
	}
	if r.transposed {
		tile.Conjugate(rows, cols)
	}
	g := Gemm[T]{M: rows, N: cols, C: tile, Scale: -2, Mode: kernel.Add | conj}
	if i == j {
		g.Part = backend.Upper
	}
	for k := tiles.across - 1; k > i; k-- {
		progress.Await(tiles.count() - 1 - tiles.number(min(k, j), max(k, j)))
		var first int
		first, g.K = tiles.span(k)
		g.A, g.B = r.u.From(top, first), r.x.From(first, left)
		e.Multiply(&g, 1)
	}
	u := Triangle[T]{r.u.From(top, top), rows, true, conj}
	if i == j {
		e.reverseDiagonal(u, tile)
	} else {
		e.substituteTile(u, cols, tile)
	}
	e.Scale(rows, cols, r.x.From(top, left), tile, 0.5)
	if i != j {
		e.Scale(rows, cols, tile, tile, 0.5)
		tile.Conjugate(rows, cols)
		e.Copy(cols, rows, r.x.From(left, top), tile.Transposed())
	}
	pool.Put(buffer)
}

// reverseDiagonal replaces the upper triangle R of x with the Hermitian X for which U·X agrees with R.
func (e *Blocked[T]) reverseDiagonal(u Triangle[T], x Mat[T]) {
	n := u.n
	if u.By != 1 && e.far(u.By) {
		near, buffer := e.Scratch(n, n)
		defer pool.Put(buffer)
		e.copyUpper(n, near, u.Mat)
		u.Mat = near
	}
	for i := range scalar.CeilDiv(n, kernel.TileRows) {
		top, end := u.rows(kernel.TileRows, i)
		if rows, rest := end-top, n-end; rest > 0 {
			e.substituteFrom(rest, u.Block(top, n), rest, x.From(top, end))
			below := x.From(end, top)
			e.Copy(rest, rows, below, x.From(top, end).Transposed())
			below.Conjugate(rest, rows)
			e.SubtractSmall(rows, rows, rest, x.From(top, top), u.From(top, end), below, u.mode)
		}
		reverseCorner(u.Block(top, end), x.From(top, top))
	}
}

// reverseCorner is reverseDiagonal for a few rows.
func reverseCorner[T backend.Number](u Triangle[T], x Mat[T]) {
	var coefficients [kernel.TileRows]T
	for i := u.n - 1; i >= 0; i-- {
		for k := i; k < u.n; k++ {
			if coefficients[k] = *u.At(i, k); u.mode&kernel.ConjA != 0 {
				coefficients[k] = scalar.Conj(coefficients[k])
			}
		}
		for j := u.n - 1; j >= i; j-- {
			sum := *x.At(i, j)
			for k := u.n - 1; k > i; k-- {
				sum -= coefficients[k] * *x.At(k, j)
			}
			sum = scalar.Shrink(sum, coefficients[i])
			if scalar.IsComplex[T]() && j == i {
				sum = scalar.New[T](scalar.Real(sum), 0)
			}
			*x.At(j, i) = scalar.Conj(sum)
			*x.At(i, j) = sum
		}
	}
}

func (b *small[T]) CholeskyGrad(out, factor, cotangent backend.Array, upper bool) func() error {
	return eachMember(b.few, func(m []member[T]) func() error { return b.choleskyGrad(m[0], m[1], m[2].data, upper) }, out, factor, cotangent)
}

func (b *small[T]) choleskyGrad(out, factor member[T], given []T, upper bool) func() error {
	x, n, result := out.mat(), out.rows, out.data
	u := Triangle[T]{factor.mat().TransposedIf(!upper), n, true, ConjIf(!upper, kernel.ConjA)}
	from, to := upperRows(n, !upper), upperRows(n, false)
	half, conjugate := scalar.New[T](0.5, 0), !upper && scalar.IsComplex[T]()
	return func() error {
		for i, position := range from {
			result[to[i]] = half * given[position]
		}
		if conjugate {
			x.Conjugate(n, n)
		}
		if n <= kernel.TileRows {
			reverseCorner(u, x)
		} else {
			b.e.reverseDiagonal(u, x)
		}
		return nil
	}
}
