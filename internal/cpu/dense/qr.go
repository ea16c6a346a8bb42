package dense

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/host"
	"github.com/backsolve/backsolve/internal/cpu/lanes"
	"github.com/backsolve/backsolve/internal/cpu/parallel"
	"github.com/backsolve/backsolve/internal/cpu/pool"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
	"github.com/backsolve/backsolve/internal/shape"
)

// A QRBatch holds, for each member, the three matrices of a QRFactor one below the other.
type QRBatch[T backend.Number] struct {
	m, n, width, stride int
	data                []T
}

// Bytes implements backend.Handle.
func (b *QRBatch[T]) Bytes() int { return len(b.data) * backend.TypeOf[T]().Size() }

// Release gives the memory back to the pool.
func (b *QRBatch[T]) Release() {
	pool.Put(b.data)
	b.data = nil
}

// A QRFactor is A = Q·R, with Q a product of block reflectors I − V·T·Vᴴ, one for each
// panel of columns. V and T have their ones and zeros written out, so that applying them takes
// plain products. The panels' T lie side by side.
type QRFactor[T backend.Number] struct {
	M       int
	V, T, R Mat[T]
}

// Allocate takes the memory for count members.
func (b *QRBatch[T]) Allocate(count int) { b.data = pool.Get[T](count * b.memberRows() * b.stride) }

func (b *QRBatch[T]) memberRows() int { return b.m + b.width + b.n }

// Member returns the factors of member i.
func (b *QRBatch[T]) Member(i int) QRFactor[T] {
	v := RowMajor(b.data, i*b.memberRows()*b.stride, b.stride)
	return QRFactor[T]{b.m, v, v.From(b.m, 0), v.From(b.m+b.width, 0)}
}

// panel returns the factorization of what lies below and right of (lo, lo), where a panel starts.
func (f QRFactor[T]) panel(lo int) QRFactor[T] {
	return QRFactor[T]{f.M - lo, f.V.From(lo, lo), f.T.From(0, lo), f.R.From(lo, lo)}
}

// inner is panel for a place inside one.
func (f QRFactor[T]) inner(lo int) QRFactor[T] {
	return QRFactor[T]{f.M - lo, f.V.From(lo, lo), f.T.From(lo, lo), f.R.From(lo, lo)}
}

// Reflectors applied as a block all round relative to the whole column, not to what the
// earlier ones leave of it. On polynomial designs that triples the error, so up to the number
// of columns at which LAPACK starts to block, panels are too narrow for it to show.
const unblockedColumns, narrowPanel = 32, 4

// NewQRBatch lays out the factors of m×n members, which get their memory from Allocate.
func (e *Blocked[T]) NewQRBatch(m, n int) *QRBatch[T] {
	b := &QRBatch[T]{m: m, n: n, width: min(n, max(e.Tile, e.tileSide(n)/(2*e.Tile)*e.Tile)), stride: e.Stride(n)}
	if n <= unblockedColumns {
		b.width = min(b.width, narrowPanel)
	}
	return b
}

func (e *engine[T]) QR(a backend.Array) (backend.Array, error) {
	if !e.suitsQR(a) {
		return e.blockedQR(a)
	}
	return backend.Array{Type: a.Type, Shape: a.Shape, Handle: e.lanes.QR(a)}, nil
}

func (e *engine[T]) blockedQR(a backend.Array) (backend.Array, error) {
	batch, m, n := shape.Split(a.Shape)
	count, data, b := shape.Size(batch), backend.Slice[T](a), e.NewQRBatch(m, n)
	if err := host.Fits(a.Type, []int{count, b.memberRows(), b.stride}); err != nil {
		return backend.Array{}, err
	}
	b.Allocate(count)
	host.EachMember(count, e.Nanoseconds(m*n*n, 4*m*n)+100*n, func(member, workers int) {
		e.CopyOn(workers, m, n, b.Member(member).V, RowMajor(data, member*m*n, n))
		e.FactorQR(b, member, workers)
	})
	return backend.Array{Type: a.Type, Shape: a.Shape, Handle: b}, nil
}

// FactorQR factors the matrix that lies in the place of a member's V.
func (e *Blocked[T]) FactorQR(b *QRBatch[T], member, workers int) {
	f := b.Member(member)
	clear(f.T.Row(0, (b.width+b.n)*b.stride))
	if b.n == b.width {
		e.householder(f, b.n, workers)
	} else {
		e.householderInPanels(f, b.n, b.width, workers)
	}
}

func (e *Blocked[T]) householderInPanels(f QRFactor[T], n, width, workers int) {
	sweep(n, width, workers, func(lo, hi, workers int) {
		e.Copy(lo, hi-lo, f.R.From(0, lo), f.V.From(0, lo))
		panel, home := f.panel(lo), f.V.From(lo, lo)
		near, buffer := e.Scratch(panel.M, hi-lo)
		e.CopyOn(workers, panel.M, hi-lo, near, home)
		panel.V = near
		e.householder(panel, hi-lo, workers)
		e.CopyOn(workers, panel.M, hi-lo, home, near)
		pool.Put(buffer)
	}, func(lo, hi, left, right, workers int) {
		e.Reflect(f.panel(lo), hi-lo, true, right-left, f.V.From(lo, left), workers)
	})
}

func (e *engine[T]) ApplyQ(qr, b backend.Array, adjoint bool) (backend.Array, error) {
	if f, ok := qr.Handle.(*lanes.QR); ok && suitsFactors(qr, b) {
		_, rows, n := shape.Split(qr.Shape)
		if adjoint {
			rows = n
		}
		return host.Compute(qr.Type, host.ResultShape(qr, b, rows), func(x backend.Array) error {
			f.ApplyQ(x, b, adjoint)
			return nil
		})
	}
	defer e.separate(&qr)()
	return e.blockedApplyQ(qr, b, adjoint)
}

func (e *engine[T]) blockedApplyQ(qr, b backend.Array, adjoint bool) (backend.Array, error) {
	batch, m, n := shape.Split(qr.Shape)
	factors, rows := qr.Handle.(*QRBatch[T]), m
	if adjoint {
		rows = n
	}
	return e.MapColumns(ColumnMap[T]{batch, rows, 2 * m * n, func(member, k int, x Mat[T], workers int) int {
		unit, blocks := e.ColumnBlocks(k, workers)
		parallel.Each(blocks, workers, func(i int) {
			left, right := parallel.Part(k, unit, blocks, i)
			e.MultiplyByQ(factors, member, adjoint, right-left, x.From(0, left), scalar.CeilDiv(workers, blocks))
		})
		return NoPivot
	}}, b, false)
}

// MultiplyByQ multiplies the k columns of x by a member's square Q, or its adjoint.
func (e *Blocked[T]) MultiplyByQ(b *QRBatch[T], member int, adjoint bool, k int, x Mat[T], workers int) {
	panels := scalar.CeilDiv(b.n, b.width)
	for i := range panels {
		lo := i * b.width
		if !adjoint {
			lo = (panels - 1 - i) * b.width
		}
		e.Reflect(b.Member(member).panel(lo), min(b.width, b.n-lo), adjoint, k, x.From(lo, 0), workers)
	}
}

// separateQR makes each reflector a panel of its own, whose T is its τ.
func (e *engine[T]) separateQR(f *lanes.QR, s []int) *QRBatch[T] {
	batch, m, n := shape.Split(s)
	members := shape.Size(batch)
	packed, tau := pool.Get[T](members*m*n), pool.Get[T](members*n)
	defer pool.Put(packed)
	defer pool.Put(tau)
	f.Unpack(backend.FromSlice(packed, s))
	f.Tau(backend.FromSlice(tau, shape.Join(batch, 1, n)))
	b := &QRBatch[T]{m: m, n: n, width: 1, stride: e.Stride(n)}
	b.data = pool.Get[T](members * (m + 1 + n) * b.stride)
	host.EachMember(members, e.Nanoseconds(0, m*n), func(i, _ int) {
		member := b.Member(i)
		e.Copy(m, n, member.V, RowMajor(packed, i*m*n, n))
		copy(member.T.Row(0, n), tau[i*n:])
		for j := range n {
			*member.V.At(j, j) = 1
		}
	})
	return b
}
