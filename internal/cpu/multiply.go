package cpu

import (
	"math"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/cpu/parallel"
	"github.com/backsolve/backsolve/internal/cpu/pool"
)

// A gemm is C ← scale·A·B, or C ← C + scale·A·B, for an m×n C with contiguous rows and
// an A of k columns. A and B have contiguous rows or contiguous columns.
type gemm[T backend.Number] struct {
	m, n, k int
	c, a, b mat[T]
	scale   float64
	mode    kernel.Mode
	// Only this triangle of C is wanted; elsewhere C is left with arbitrary content.
	// It meets the diagonal where column − row = diagonal.
	part     backend.Triangle
	diagonal int
	depth    int // terms summed in registers; chosen before the work is split
}

const (
	// fewRows is the greatest height of an A that does not repay copying B.
	fewRows = 2 * kernel.TileRows
	// streams is how many distant rows can be read in step at the speed of memory.
	streams = 8
	// stripRows is the height of the strip of A that is copied at a time.
	stripRows = 8 * kernel.TileRows
)

// subtract sets C ← C − A·B on the calling thread.
func (e *blocked[T]) subtract(m, n, k int, c, a, b mat[T], conj kernel.Mode) {
	e.multiply(&gemm[T]{m: m, n: n, k: k, c: c, a: a, b: b, scale: -1, mode: kernel.Add | conj}, 1)
}

// multiply evaluates g. Threads take blocks of C and pack for themselves, so they never meet.
func (e *blocked[T]) multiply(g *gemm[T], workers int) {
	if g.m == 0 || g.n == 0 || g.k == 0 {
		return
	}
	switch {
	case e.narrow(g.n) && g.a.by != 1 && g.m > fewRows && e.far(g.a.by),
		g.m <= fewRows && g.b.by == 1 && !e.narrow(g.n) && e.far(g.b.down):
		g.depth = min(streams, e.depth) // the large operand is read once, along its rows
	case e.narrow(g.n) && g.a.by == 1:
		g.depth = 4 * e.depth
	default:
		g.depth = e.depth
	}
	if workers > 1 {
		workers = min(workers, parallel.Workers(e.nanoseconds(g.m*g.n*g.k, g.m*g.n+g.m*g.k+g.k*g.n)))
	}
	if workers == 1 {
		e.multiplyBlock(g)
		return
	}
	whole, tileCols := *g, e.kernels.TileCols
	// Blocks are as wide as the cache allows, and as tall as sharing them out evenly does.
	blocks := min(8*workers, max(workers, g.m*g.n*e.size/(8*stripRows*e.width)))
	if g.part != backend.Full {
		blocks *= 2
	}
	across := max(ceilDiv(g.n*e.size, e.width), int(math.Sqrt(float64(blocks*g.n/g.m))))
	across = min(across, ceilDiv(g.n, tileCols))
	down := min(ceilDiv(blocks, across), ceilDiv(g.m, kernel.TileRows))
	parallel.Each(down*across, workers, func(i int) {
		top, bottom := share(whole.m, kernel.TileRows, down, i%down)
		left, right := share(whole.n, tileCols, across, i/down)
		block := whole
		block.m, block.n, block.diagonal = bottom-top, right-left, whole.diagonal+top-left
		block.c, block.a, block.b = whole.c.from(top, left), whole.a.from(top, 0), whole.b.from(0, left)
		e.multiplyBlock(&block)
	})
}

// multiplyBlock holds a block of B in the second cache and passes strips of A over it.
// It copies an operand only if its layout would slow the kernel by more than the copy costs.
func (e *blocked[T]) multiplyBlock(g *gemm[T]) {
	tileCols, depth := e.kernels.TileCols, min(g.depth, g.k)
	packB := g.b.by != 1 && g.n > 1 || g.m > fewRows && depth > 2*streams && e.far(g.b.down)
	packA := g.a.by != 1 && !e.narrow(g.n) && depth > 2*streams && g.m >= 4 && e.far(2*g.a.by)
	if !packA && !packB && depth == g.k && g.k*g.n*e.size <= e.depth*e.width {
		e.multiplyStrip(g, 0, 0, g.m, g.n, g.k, g.a, g.b, tileCols, g.mode)
		return
	}

	most := e.width * max(1, e.depth/depth/2) / e.size
	width := roundUp(ceilDiv(g.n, ceilDiv(g.n, most)), tileCols)
	var strip mat[T]
	var stripBuffer, panels []T
	height := g.m
	if packA {
		height = min(stripRows, g.m)
		strip, stripBuffer = e.scratch(height, depth)
	}
	if packB {
		panels = pool.Get[T](depth * width)
	}
	for j := 0; j < g.n; j += width {
		n := min(width, g.n-j)
		top, bottom := g.rowsWanted(j, j+n)
		for p, mode := 0, g.mode; p < g.k && top < bottom; p, mode = p+depth, mode|kernel.Add {
			k := min(depth, g.k-p)
			b, bPanel := g.b.from(p, j), tileCols
			if packB {
				b, bPanel = e.pack(k, n, panels, b)
			}
			for i := top; i < bottom; i += height {
				m, a := min(height, bottom-i), g.a.from(i, p)
				if packA {
					e.copy(m, k, strip, a)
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
func (g *gemm[T]) rowsWanted(left, right int) (top, bottom int) {
	switch {
	case g.part == backend.Full:
		return 0, g.m
	case g.part.IsUpper():
		return 0, min(g.m, right-g.diagonal)
	}
	return max(0, left-g.diagonal), g.m
}

// multiplyStrip computes the wanted part of the m×n block of C at (top, left).
func (e *blocked[T]) multiplyStrip(g *gemm[T], top, left, m, n, k int, a, b mat[T], bPanel int, mode kernel.Mode) {
	tileCols, height := e.kernels.TileCols, m
	if g.part != backend.Full && n > tileCols {
		height = max(kernel.TileRows, tileCols/kernel.TileRows*kernel.TileRows)
	}
	for i := 0; i < m; i += height {
		rows, lo, hi := min(height, m-i), 0, n
		if diagonal := top + i + g.diagonal - left; g.part.IsUpper() {
			lo = max(0, diagonal) / tileCols
		} else if g.part != backend.Full {
			hi = min(n, roundUp(diagonal+rows, e.kernels.Lanes))
		}
		if cols := hi - lo*tileCols; cols > 0 {
			panel := mat[T]{b.base, b.offset + lo*bPanel, 0, 0}
			e.kernels.Multiply(rows, cols, k, a.at(i, 0), a.down, a.by, panel.at(0, 0), b.down, bPanel,
				g.c.at(top+i, left+lo*tileCols), g.c.down, g.scale, mode)
		}
	}
}

// pack copies the k×n matrix b into panels as wide as the register tile. It returns
// the first of them and the distance from one to the next.
func (e *blocked[T]) pack(k, n int, panels []T, b mat[T]) (mat[T], int) {
	cols := e.kernels.TileCols
	if k <= 2*streams { // few enough rows to stay in cache at any stride
		rows := rowMajor(panels, 0, roundUp(n, cols))
		e.copy(k, n, rows, b)
		return rows, cols
	}
	if b.by == 1 {
		e.kernels.Copy(k, n, &panels[0], cols, k*cols, b.at(0, 0), b.down, 1)
	} else {
		for j := 0; j < n; j += cols {
			e.copy(k, min(cols, n-j), rowMajor(panels, j*k, cols), b.from(0, j))
		}
	}
	return rowMajor(panels, 0, cols), k * cols
}
