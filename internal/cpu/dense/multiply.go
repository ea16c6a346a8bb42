package dense

import (
	"math"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/cpu/parallel"
	"github.com/backsolve/backsolve/internal/cpu/pool"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
)

// A Gemm is C ← Scale·A·B, for an M×N C with contiguous rows and an A of K columns. A and B have contiguous rows or
// contiguous columns. Mode may have kernel.Add, which adds the product to C, and ConjA and ConjB. If K is 0, C is not written.
type Gemm[T backend.Number] struct {
	M, N, K int
	C, A, B Mat[T]
	Scale   float64
	Mode    kernel.Mode
	// Part is the triangle of C that is wanted, or Full; elsewhere C is left with arbitrary content.
	// Its edge is where column − row = Diagonal.
	Part     backend.Triangle
	Diagonal int
	depth    int // terms summed in registers; chosen before the work is split
}

const (
	// fewRows is the greatest height of an A that does not repay copying B.
	fewRows = 2 * kernel.TileRows
	// Streams is how many distant rows can be read in step at the speed of memory.
	Streams = 8
	// deepSum is the number of terms from which following a triangle's edge closely repays a call for each tile.
	deepSum = 64
	// stripRows is the height of the strip of A that is copied at a time.
	stripRows = 8 * kernel.TileRows
)

// Subtract sets C ← C − A·B on the calling thread. Conj may have kernel.ConjA and ConjB.
func (e *Blocked[T]) Subtract(m, n, k int, c, a, b Mat[T], conj kernel.Mode) {
	e.Multiply(&Gemm[T]{M: m, N: n, K: k, C: c, A: a, B: b, Scale: -1, Mode: kernel.Add | conj}, 1)
}

// Multiply evaluates g. Threads take blocks of C and pack for themselves, so they need no synchronization.
func (e *Blocked[T]) Multiply(g *Gemm[T], workers int) {
	if g.M == 0 || g.N == 0 || g.K == 0 {
		return
	}
	switch {
	case e.narrow(g.N) && g.A.By != 1 && g.M > fewRows && e.far(g.A.By),
		g.M <= fewRows && g.B.By == 1 && !e.narrow(g.N) && e.far(g.B.Down):
		g.depth = min(Streams, e.Depth) // the large operand is read once, along its rows
	case e.narrow(g.N) && g.A.By == 1:
		g.depth = 4 * e.Depth
	default:
		g.depth = e.Depth
	}
	if workers > 1 {
		workers = min(workers, parallel.Workers(e.Nanoseconds(g.M*g.N*g.K, g.M*g.N+g.M*g.K+g.K*g.N)))
	}
	if workers == 1 {
		e.multiplyBlock(g)
		return
	}
	whole, tileCols := *g, e.Kernels.TileCols
	// Blocks are as wide as the cache allows, and as tall as sharing them out evenly does.
	blocks := min(8*workers, max(workers, g.M*g.N*e.Size/(8*stripRows*e.Width)))
	if g.Part != backend.Full {
		blocks *= 2
	}
	across := max(scalar.CeilDiv(g.N*e.Size, e.Width), int(math.Sqrt(float64(blocks*g.N/g.M))))
	across = min(across, scalar.CeilDiv(g.N, tileCols))
	down := min(scalar.CeilDiv(blocks, across), scalar.CeilDiv(g.M, kernel.TileRows))
	parallel.Each(down*across, workers, func(i int) {
		top, bottom := parallel.Part(whole.M, kernel.TileRows, down, i%down)
		left, right := parallel.Part(whole.N, tileCols, across, i/down)
		block := whole
		block.M, block.N, block.Diagonal = bottom-top, right-left, whole.Diagonal+top-left
		block.C, block.A, block.B = whole.C.From(top, left), whole.A.From(top, 0), whole.B.From(0, left)
		e.multiplyBlock(&block)
	})
}

// multiplyBlock holds a block of B in the second cache and passes strips of A over it.
// It copies an operand only if its layout would slow the kernel by more than the copy costs.
func (e *Blocked[T]) multiplyBlock(g *Gemm[T]) {
	tileCols, depth := e.Kernels.TileCols, min(g.depth, g.K)
	packB := g.B.By != 1 && g.N > 1 || g.M > fewRows && depth > 2*Streams && e.far(g.B.Down)
	crowdedA := e.far(g.A.By) || e.far(2*g.A.By) && e.far(g.N) // A milder stride repays the copy only over many tiles.
	packA := g.A.By != 1 && !e.narrow(g.N) && depth > 2*Streams && g.M >= 4 && crowdedA
	if !packA && !packB && depth == g.K && g.K*g.N*e.Size <= e.Depth*e.Width {
		e.multiplyStrip(g, 0, 0, g.M, g.N, g.K, g.A, g.B, tileCols, g.Mode)
		return
	}

	most := e.Width * max(1, e.Depth/depth/2) / e.Size
	width := scalar.RoundUp(scalar.CeilDiv(g.N, scalar.CeilDiv(g.N, most)), tileCols)
	var strip Mat[T]
	var stripBuffer, panels []T
	height := g.M
	if packA {
		height = min(stripRows, g.M)
		strip, stripBuffer = e.Scratch(height, depth)
	}
	if packB {
		panels = pool.Get[T](depth * width)
	}
	for j := 0; j < g.N; j += width {
		n := min(width, g.N-j)
		top, bottom := g.rowsWanted(j, j+n)
		for p, mode := 0, g.Mode; p < g.K && top < bottom; p, mode = p+depth, mode|kernel.Add {
			k := min(depth, g.K-p)
			b, bPanel := g.B.From(p, j), tileCols
			if packB {
				b, bPanel = e.pack(k, n, panels, b)
			}
			for i := top; i < bottom; i += height {
				m, a := min(height, bottom-i), g.A.From(i, p)
				if packA {
					e.Copy(m, k, strip, a)
					a = strip
				}
				e.multiplyStrip(g, i, j, m, n, k, a, b, bPanel, mode)
			}
		}
	}
	pool.Put(stripBuffer)
	pool.Put(panels)
}

// rowsWanted returns the rows of C that have a wanted element in the given columns.
func (g *Gemm[T]) rowsWanted(left, right int) (top, bottom int) {
	switch {
	case g.Part == backend.Full:
		return 0, g.M
	case g.Part.IsUpper():
		return 0, min(g.M, right-g.Diagonal)
	}
	return max(0, left-g.Diagonal), g.M
}

// multiplyStrip computes the wanted part of the m×n block of C at (top, left).
func (e *Blocked[T]) multiplyStrip(g *Gemm[T], top, left, m, n, k int, a, b Mat[T], bPanel int, mode kernel.Mode) {
	tileCols, height := e.Kernels.TileCols, m
	if g.Part != backend.Full && n > tileCols {
		if height = max(kernel.TileRows, tileCols/kernel.TileRows*kernel.TileRows); k >= deepSum {
			height = kernel.TileRows
		}
	}
	for i := 0; i < m; i += height {
		rows, lo, hi := min(height, m-i), 0, n
		if diagonal := top + i + g.Diagonal - left; g.Part.IsUpper() {
			lo = max(0, diagonal) / tileCols
		} else if g.Part != backend.Full {
			hi = min(n, scalar.RoundUp(diagonal+rows, e.Kernels.Lanes))
		}
		if cols := hi - lo*tileCols; cols > 0 {
			panel := Mat[T]{b.Base, b.Offset + lo*bPanel, 0, 0}
			e.Kernels.Multiply(rows, cols, k, a.At(i, 0), a.Down, a.By, panel.At(0, 0), b.Down, bPanel,
				g.C.At(top+i, left+lo*tileCols), g.C.Down, g.Scale, mode)
		}
	}
}

// pack copies the k×n matrix b into panels as wide as the register tile. It returns
// the first of them and the distance from one to the next.
func (e *Blocked[T]) pack(k, n int, panels []T, b Mat[T]) (Mat[T], int) {
	cols := e.Kernels.TileCols
	if k <= 2*Streams { // few enough rows to stay in cache at any stride
		rows := RowMajor(panels, 0, scalar.RoundUp(n, cols))
		e.Copy(k, n, rows, b)
		return rows, cols
	}
	if b.By == 1 {
		e.Kernels.Copy(k, n, &panels[0], cols, k*cols, b.At(0, 0), b.Down, 1)
	} else {
		for j := 0; j < n; j += cols {
			e.Copy(k, min(cols, n-j), RowMajor(panels, j*k, cols), b.From(0, j))
		}
	}
	return RowMajor(panels, 0, cols), k * cols
}
