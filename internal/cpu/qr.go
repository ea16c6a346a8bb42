package cpu

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/parallel"
	"github.com/backsolve/backsolve/internal/cpu/pool"
	"github.com/backsolve/backsolve/internal/shape"
)

// A qrBatch holds, for each member, the three matrices of a qrFactor one below the other.
type qrBatch[T backend.Number] struct {
	m, n, width, stride int
	data                []T
}

func (b *qrBatch[T]) Bytes() int { return len(b.data) * backend.TypeOf[T]().Size() }

func (b *qrBatch[T]) Release() {
	pool.Put(b.data)
	b.data = nil
}

// A qrFactor is A = Q·R, with Q a product of block reflectors I − V·T·Vᴴ, one for each
// panel of columns. V and T have their ones and zeros written out, so that applying them takes
// plain products. The panels' T lie side by side.
type qrFactor[T backend.Number] struct {
	m       int
	v, t, r mat[T]
}

func (b *qrBatch[T]) memberRows() int { return b.m + b.width + b.n }

func (b *qrBatch[T]) member(i int) qrFactor[T] {
	v := rowMajor(b.data, i*b.memberRows()*b.stride, b.stride)
	return qrFactor[T]{b.m, v, v.from(b.m, 0), v.from(b.m+b.width, 0)}
}

// panel returns the factorization of what lies below and right of (lo, lo), where a panel starts.
func (f qrFactor[T]) panel(lo int) qrFactor[T] {
	return qrFactor[T]{f.m - lo, f.v.from(lo, lo), f.t.from(0, lo), f.r.from(lo, lo)}
}

// inner is panel for a place inside one.
func (f qrFactor[T]) inner(lo int) qrFactor[T] {
	return qrFactor[T]{f.m - lo, f.v.from(lo, lo), f.t.from(lo, lo), f.r.from(lo, lo)}
}

// Reflectors applied as a block all round relative to the whole column, not to what the
// earlier ones leave of it. On polynomial designs that triples the error, so up to the number
// of columns at which LAPACK starts to block, panels are too narrow for it to show.
const unblockedColumns, narrowPanel = 32, 4

// newQRBatch lays out the factors of m×n members, and leaves data to the caller.
func (e *blocked[T]) newQRBatch(m, n int) *qrBatch[T] {
	b := &qrBatch[T]{m: m, n: n, width: min(n, max(e.tile, e.tileSide(n)/(2*e.tile)*e.tile)), stride: e.stride(n)}
	if n <= unblockedColumns {
		b.width = min(b.width, narrowPanel)
	}
	return b
}

func (e *blocked[T]) QR(a backend.Array) (backend.Array, error) {
	batch, m, n := shape.Split(a.Shape)
	count, data, b := shape.Size(batch), backend.Slice[T](a), e.newQRBatch(m, n)
	if err := fits(a.Type, []int{count, b.memberRows(), b.stride}); err != nil {
		return backend.Array{}, err
	}
	b.data = pool.Get[T](count * b.memberRows() * b.stride)
	eachMember(count, e.nanoseconds(m*n*n, 4*m*n)+100*n, func(member, workers int) {
		e.copyOn(workers, m, n, b.member(member).v, rowMajor(data, member*m*n, n))
		e.factorQR(b, member, workers)
	})
	return backend.Array{Type: a.Type, Shape: a.Shape, Handle: b}, nil
}

// factorQR factors the matrix that lies in the place of a member's V.
func (e *blocked[T]) factorQR(b *qrBatch[T], member, workers int) {
	f := b.member(member)
	clear(f.t.row(0, (b.width+b.n)*b.stride))
	if b.n == b.width {
		e.householder(f, b.n, workers)
	} else {
		e.householderInPanels(f, b.n, b.width, workers)
	}
}

func (e *blocked[T]) householderInPanels(f qrFactor[T], n, width, workers int) {
	sweep(n, width, workers, func(lo, hi, workers int) {
		e.copy(lo, hi-lo, f.r.from(0, lo), f.v.from(0, lo))
		panel, home := f.panel(lo), f.v.from(lo, lo)
		near, buffer := e.scratch(panel.m, hi-lo)
		e.copyOn(workers, panel.m, hi-lo, near, home)
		panel.v = near
		e.householder(panel, hi-lo, workers)
		e.copyOn(workers, panel.m, hi-lo, home, near)
		pool.Put(buffer)
	}, func(lo, hi, left, right, workers int) {
		e.reflect(f.panel(lo), hi-lo, true, right-left, f.v.from(lo, left), workers)
	})
}

func (e *blocked[T]) ApplyQ(qr, b backend.Array, adjoint bool) (backend.Array, error) {
	batch, m, n := shape.Split(qr.Shape)
	factors, rows := qr.Handle.(*qrBatch[T]), m
	if adjoint {
		rows = n
	}
	return e.mapColumns(columnMap[T]{batch, rows, 2 * m * n, func(member, k int, x mat[T], workers int) int {
		unit, blocks := e.columnBlocks(k, workers)
		parallel.Each(blocks, workers, func(i int) {
			left, right := share(k, unit, blocks, i)
			e.applyQ(factors, member, adjoint, right-left, x.from(0, left), ceilDiv(workers, blocks))
		})
		return noPivot
	}}, b, false)
}

// applyQ multiplies the k columns of x by a member's square Q, or its adjoint.
func (e *blocked[T]) applyQ(b *qrBatch[T], member int, adjoint bool, k int, x mat[T], workers int) {
	panels := ceilDiv(b.n, b.width)
	for i := range panels {
		lo := i * b.width
		if !adjoint {
			lo = (panels - 1 - i) * b.width
		}
		e.reflect(b.member(member).panel(lo), min(b.width, b.n-lo), adjoint, k, x.from(lo, 0), workers)
	}
}
