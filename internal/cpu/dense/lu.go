package dense

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/host"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/cpu/lanes"
	"github.com/backsolve/backsolve/internal/cpu/parallel"
	"github.com/backsolve/backsolve/internal/cpu/pool"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
	"github.com/backsolve/backsolve/internal/shape"
)

// A luBatch holds row-major LU factors with padded rows.
type luBatch[T backend.Number] struct {
	Review[T]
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
	Mat[T]
	pivots []int
	bad    *int
}

func (b *luBatch[T]) member(i int) luFactor[T] {
	pivots := b.pivots[i*(b.n+1):]
	return luFactor[T]{RowMajor(b.data, i*b.n*b.stride, b.stride), pivots[:b.n], &pivots[b.n]}
}

func (e *Blocked[T]) newLUBatch(count, n int) *luBatch[T] {
	stride := e.Stride(n)
	return &luBatch[T]{n: n, stride: stride, data: pool.Get[T](count * n * stride), pivots: pool.Get[int](count * (n + 1))}
}

func (e *engine[T]) LU(a backend.Array) (backend.Array, error) {
	if !e.suitsSquare(a, e.most.lu) {
		return e.blockedLU(a)
	}
	f := e.lanes.LU(a)
	return backend.Array{Type: a.Type, Shape: a.Shape, Handle: &laneLU[T]{f, e.reviewLU(f.Suspects.List(), backend.Slice[T](a), host.Columns(a))}}, nil
}

func (e *engine[T]) blockedLU(a backend.Array) (backend.Array, error) {
	batch, n, _ := shape.Split(a.Shape)
	count, data := shape.Size(batch), backend.Slice[T](a)
	if err := host.Fits(a.Type, []int{count, n, e.Stride(n)}); err != nil {
		return backend.Array{}, err
	}
	factors, limits := e.newLUBatch(count, n), backend.FullBand(n).Screen(a.Type)
	var suspects lanes.Suspects
	host.EachMember(count, e.Nanoseconds(n*n*n/3, n*n)+n*(n+20), func(member, workers int) {
		f, room := factors.member(member), pool.Get[T](e.ScreeningRoom(n))
		if e.factorScreened(f, RowMajor(data, member*n*n, n), limits, room, workers) != Sound {
			suspects.Note(member, *f.bad)
		}
		pool.Put(room)
	})
	factors.Review = e.reviewLU(suspects.List(), data, n)
	return backend.Array{Type: a.Type, Shape: a.Shape, Handle: factors}, nil
}

// factorLU sets f to the factorization of a.
func (e *Blocked[T]) factorLU(f luFactor[T], a Mat[T], workers int) {
	e.loadLU(f, a, workers)
	e.factorLoaded(f, workers)
}

func (e *Blocked[T]) loadLU(f luFactor[T], a Mat[T], workers int) {
	n := len(f.pivots)
	f.From(0, n).Clear(n, scalar.RoundUp(n, e.Kernels.Lanes)-n) // the kernel computes on the padding
	e.CopyOn(workers, n, n, f.Mat, a)
}

func (e *Blocked[T]) factorLoaded(f luFactor[T], workers int) {
	n := len(f.pivots)
	*f.bad = e.LUInPlace(n, n, f.Mat, f.pivots, workers)
}

// LUInPlace overwrites an m×n matrix A, m ≥ n > 0, with the L and U for which P·A = L·U, by partial pivoting.
// Row i was swapped with row pivots[i], for each i < n in turn. It returns the first pivot that is zero or not finite, or NoPivot.
// The kernels compute on whole vectors, so each row must be padded with zeros to a multiple of Kernels.Lanes.
func (e *Blocked[T]) LUInPlace(m, n int, a Mat[T], pivots []int, workers int) int {
	if m == n && n > e.Whole {
		e.eliminateInPanels(luFactor[T]{Mat: a, pivots: pivots[:n]}, workers)
	} else {
		e.eliminate(&luPanel[T]{a, m, n, pivots, workers}, 0, n)
	}
	return a.BadPivot(n)
}

func (e *Blocked[T]) eliminateInPanels(f luFactor[T], workers int) {
	n := len(f.pivots)
	width := scalar.RoundUp(e.tileSide(n), e.Kernels.Lanes)
	sweep(n, width, workers, func(lo, hi, workers int) {
		m, cols := n-lo, scalar.RoundUp(hi-lo, e.Kernels.Lanes)
		near, buffer := e.Scratch(m, cols)
		e.CopyOn(workers, m, cols, near, f.From(lo, lo))
		e.eliminate(&luPanel[T]{near, m, hi - lo, f.pivots[lo:hi], workers}, 0, hi-lo)
		e.CopyOn(workers, m, cols, f.From(lo, lo), near)
		pool.Put(buffer)
		for i := lo; i < hi; i++ {
			f.pivots[i] += lo
		}
	}, func(lo, hi, left, right, workers int) {
		e.Permute(lo, hi-1, f.pivots, right-left, f.From(0, left), 1)
		e.Substitute(Triangle[T]{f.From(lo, lo), hi - lo, false, kernel.Unit}, right-left, f.From(lo, left), workers)
		e.Multiply(&Gemm[T]{
			M: n - hi, N: right - left, K: hi - lo,
			C: f.From(hi, left), A: f.From(hi, lo), B: f.From(lo, left), Scale: -1, Mode: kernel.Add,
		}, workers)
	})
	// Later panels' swaps reach L only now, because updates were still reading it.
	parallel.Each((n-1)/width, workers, func(i int) {
		e.Permute((i+1)*width, n-1, f.pivots, width, f.From(0, i*width), 1)
	})
}

// A luPanel is an m×n matrix, m ≥ n, on its way to being factored.
type luPanel[T backend.Number] struct {
	Mat[T]
	m, n    int
	pivots  []int
	workers int
}

// eliminate factors columns [lo, hi) of p by halves, which puts nearly all the work in products.
// Rows are swapped across the whole panel.
func (e *Blocked[T]) eliminate(p *luPanel[T], lo, hi int) {
	lanes := e.Kernels.Lanes
	if hi-lo <= lanes {
		e.Kernels.Eliminate(p.m-lo, hi-lo, p.At(lo, lo), p.Down, lo, scalar.RoundUp(p.n, lanes), &p.pivots[lo])
		for i := lo; i < hi; i++ {
			p.pivots[i] += lo
		}
		return
	}
	mid := lo + halve(hi-lo, lanes, e.Kernels.TileCols)
	e.eliminate(p, lo, mid)
	cols, u := scalar.RoundUp(hi-mid, lanes), p.From(lo, mid)
	e.Kernels.Substitute(0, mid-lo, cols, p.At(lo, lo), p.Down, 1, u.At(0, 0), u.Down, kernel.Unit)
	if p.m <= e.Whole {
		e.SubtractSmall(p.m-mid, cols, mid-lo, p.From(mid, mid), p.From(mid, lo), u, 0)
	} else {
		e.Multiply(&Gemm[T]{
			M: p.m - mid, N: cols, K: mid - lo,
			C: p.From(mid, mid), A: p.From(mid, lo), B: u, Scale: -1, Mode: kernel.Add,
		}, p.workers)
	}
	e.eliminate(p, mid, hi)
}

// A laneLU is a batch of interleaved LU factors, with its review.
type laneLU[T backend.Number] struct {
	*lanes.LU
	Review[T]
}

// separate gives an interleaved factorization the blocked algorithms' layout, until release is called.
func (e *engine[T]) separate(a *backend.Array) (release func()) {
	switch f := a.Handle.(type) {
	case *laneLU[T]:
		b := e.separateLU(f.LU, a.Shape)
		a.Handle = b
		return b.Release
	case *lanes.QR:
		b := e.separateQR(f, a.Shape)
		a.Handle = b
		return b.Release
	}
	return func() {}
}

func (e *engine[T]) separateLU(f *lanes.LU, s []int) *luBatch[T] {
	batch, n, _ := shape.Split(s)
	members := shape.Size(batch)
	b := &luBatch[T]{n: n, stride: n, data: pool.Get[T](members * n * n), pivots: pool.Get[int](members * (n + 1))}
	f.Unpack(backend.FromSlice(b.data, s))
	host.EachMember(members, 5*n, func(i, _ int) {
		member := b.member(i)
		f.Pivots(i, member.pivots)
		*member.bad = member.BadPivot(n)
	})
	return b
}

func (b *small[T]) LU(out *backend.Array, a backend.Array) func() error {
	count, n, data := host.BatchSize(a.Shape), host.Columns(a), backend.Slice[T](a)
	if count > b.few {
		return nil
	}
	factors := b.e.newLUBatch(count, n)
	out.Handle = factors
	limits, room := backend.FullBand(n).Screen(a.Type), b.scratch.Take(b.e.ScreeningRoom(n))
	return func() error {
		var suspects []lanes.Suspect
		for i := range count {
			if f := factors.member(i); b.e.factorScreened(f, RowMajor(data, i*n*n, n), limits, room, 1) != Sound {
				suspects = append(suspects, lanes.Suspect{Member: i, Pivot: *f.bad})
			}
		}
		factors.Review = b.e.reviewLU(suspects, data, n)
		return nil
	}
}
