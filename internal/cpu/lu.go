package cpu

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/cpu/lanes"
	"github.com/backsolve/backsolve/internal/cpu/parallel"
	"github.com/backsolve/backsolve/internal/cpu/pool"
	"github.com/backsolve/backsolve/internal/shape"
)

// A luBatch holds row-major LU factors with padded rows.
type luBatch[T backend.Number] struct {
	review[T]
	n, stride int
	data      []T
	pivots    []int // for each member, n row swaps and then its bad pivot
}

func (b *luBatch[T]) Bytes() int { return len(b.data)*backend.TypeOf[T]().Size() + 8*len(b.pivots) }

func (b *luBatch[T]) Release() {
	pool.Put(b.data)
	pool.Put(b.pivots)
	b.data, b.pivots = nil, nil
}

// A luFactor is P·A = L·U: both triangles in one matrix, and P as a sequence of row swaps.
type luFactor[T backend.Number] struct {
	mat[T]
	pivots []int
	bad    *int
}

func (b *luBatch[T]) member(i int) luFactor[T] {
	pivots := b.pivots[i*(b.n+1):]
	return luFactor[T]{rowMajor(b.data, i*b.n*b.stride, b.stride), pivots[:b.n], &pivots[b.n]}
}

func (e *blocked[T]) newLUBatch(count, n int) *luBatch[T] {
	stride := e.stride(n)
	return &luBatch[T]{n: n, stride: stride, data: pool.Get[T](count * n * stride), pivots: pool.Get[int](count * (n + 1))}
}

func (e *blocked[T]) LU(a backend.Array) (backend.Array, error) {
	batch, n, _ := shape.Split(a.Shape)
	count, data := shape.Size(batch), backend.Slice[T](a)
	if err := fits(a.Type, []int{count, n, e.stride(n)}); err != nil {
		return backend.Array{}, err
	}
	factors, limits := e.newLUBatch(count, n), backend.FullBand(n).Screen(a.Type)
	var suspects lanes.Suspects
	eachMember(count, e.nanoseconds(n*n*n/3, n*n)+n*(n+20), func(member, workers int) {
		f, room := factors.member(member), pool.Get[T](e.screeningRoom(n))
		if e.factorScreened(f, rowMajor(data, member*n*n, n), limits, room, workers) != sound {
			suspects.Note(member, *f.bad)
		}
		pool.Put(room)
	})
	factors.review = e.reviewLU(suspects.List(), data, n)
	return backend.Array{Type: a.Type, Shape: a.Shape, Handle: factors}, nil
}

// factorLU sets f to the factorization of a.
func (e *blocked[T]) factorLU(f luFactor[T], a mat[T], workers int) {
	e.loadLU(f, a, workers)
	e.factorLoaded(f, workers)
}

func (e *blocked[T]) loadLU(f luFactor[T], a mat[T], workers int) {
	n := len(f.pivots)
	f.from(0, n).clear(n, roundUp(n, e.kernels.Lanes)-n) // the kernel computes on the padding
	e.copyOn(workers, n, n, f.mat, a)
}

func (e *blocked[T]) factorLoaded(f luFactor[T], workers int) {
	n := len(f.pivots)
	if n <= e.whole {
		e.eliminate(&luPanel[T]{f.mat, n, n, f.pivots, 1}, 0, n)
	} else {
		e.eliminateInPanels(f, workers)
	}
	*f.bad = f.badPivot(n)
}

func (e *blocked[T]) eliminateInPanels(f luFactor[T], workers int) {
	n := len(f.pivots)
	width := roundUp(e.tileSide(n), e.kernels.Lanes)
	sweep(n, width, workers, func(lo, hi, workers int) {
		m, cols := n-lo, roundUp(hi-lo, e.kernels.Lanes)
		near, buffer := e.scratch(m, cols)
		e.copyOn(workers, m, cols, near, f.from(lo, lo))
		e.eliminate(&luPanel[T]{near, m, hi - lo, f.pivots[lo:hi], workers}, 0, hi-lo)
		e.copyOn(workers, m, cols, f.from(lo, lo), near)
		pool.Put(buffer)
		for i := lo; i < hi; i++ {
			f.pivots[i] += lo
		}
	}, func(lo, hi, left, right, workers int) {
		e.permute(lo, hi-1, f.pivots, right-left, f.from(0, left), 1)
		e.substitute(triangle[T]{f.from(lo, lo), hi - lo, false, kernel.Unit}, right-left, f.from(lo, left), workers)
		e.multiply(&gemm[T]{
			m: n - hi, n: right - left, k: hi - lo,
			c: f.from(hi, left), a: f.from(hi, lo), b: f.from(lo, left), scale: -1, mode: kernel.Add,
		}, workers)
	})
	// Later panels' swaps reach L only now, because updates were still reading it.
	parallel.Each((n-1)/width, workers, func(i int) {
		e.permute((i+1)*width, n-1, f.pivots, width, f.from(0, i*width), 1)
	})
}

// A luPanel is an m×n matrix, m ≥ n, on its way to being factored.
type luPanel[T backend.Number] struct {
	mat[T]
	m, n    int
	pivots  []int
	workers int
}

// eliminate factors columns [lo, hi) of p by halves, which puts nearly all the work in products.
// Rows are swapped across the whole panel.
func (e *blocked[T]) eliminate(p *luPanel[T], lo, hi int) {
	lanes := e.kernels.Lanes
	if hi-lo <= lanes {
		e.kernels.Eliminate(p.m-lo, hi-lo, p.at(lo, lo), p.down, lo, roundUp(p.n, lanes), &p.pivots[lo])
		for i := lo; i < hi; i++ {
			p.pivots[i] += lo
		}
		return
	}
	mid := lo + halve(hi-lo, lanes, e.kernels.TileCols)
	e.eliminate(p, lo, mid)
	cols, u := roundUp(hi-mid, lanes), p.from(lo, mid)
	e.kernels.Substitute(0, mid-lo, cols, p.at(lo, lo), p.down, 1, u.at(0, 0), u.down, kernel.Unit)
	if p.m <= e.whole {
		e.subtractSmall(p.m-mid, cols, mid-lo, p.from(mid, mid), p.from(mid, lo), u, 0)
	} else {
		e.multiply(&gemm[T]{
			m: p.m - mid, n: cols, k: mid - lo,
			c: p.from(mid, mid), a: p.from(mid, lo), b: u, scale: -1, mode: kernel.Add,
		}, p.workers)
	}
	e.eliminate(p, mid, hi)
}
