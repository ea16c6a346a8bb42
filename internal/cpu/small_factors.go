package cpu

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/lanes"
	"github.com/backsolve/backsolve/internal/cpu/pool"
	"github.com/backsolve/backsolve/internal/shape"
)

// A laneLU is a batch of interleaved LU factors, with its review.
type laneLU[T backend.Number] struct {
	*lanes.LU
	review[T]
}

func (e bySize[T]) LU(a backend.Array) (backend.Array, error) {
	if !e.suitsSquare(a, e.most.lu) {
		return e.blocked.LU(a)
	}
	f := e.lanes.LU(a)
	return backend.Array{Type: a.Type, Shape: a.Shape, Handle: &laneLU[T]{f, e.reviewLU(f.Suspects.List(), backend.Slice[T](a), columns(a))}}, nil
}

func (e bySize[T]) Solve(lu, b backend.Array, op backend.Op, check bool) (backend.Array, error) {
	if f, ok := lu.Handle.(*laneLU[T]); ok && suitsSolve(lu, b) {
		return compute(lu.Type, resultShape(lu, b, columns(lu)), func(x backend.Array) error { return f.Solve(x, b, op, check) })
	}
	defer e.separate(&lu)()
	return e.blocked.Solve(lu, b, op, check)
}

func (e bySize[T]) Det(lu backend.Array, part backend.DetPart) (backend.Array, error) {
	f, ok := lu.Handle.(*laneLU[T])
	if !ok {
		return e.blocked.Det(lu, part)
	}
	batch, _, _ := shape.Split(lu.Shape)
	t := lu.Type
	if part == backend.DetLogAbs {
		t = t.Real()
	}
	return compute(t, batch, func(out backend.Array) error {
		f.Det(out, part)
		return nil
	})
}

func (e bySize[T]) Adjugate(lu backend.Array) (backend.Array, error) {
	defer e.separate(&lu)()
	return e.blocked.Adjugate(lu)
}

func (e bySize[T]) QR(a backend.Array) (backend.Array, error) {
	if !e.suitsQR(a) {
		return e.blocked.QR(a)
	}
	return backend.Array{Type: a.Type, Shape: a.Shape, Handle: e.lanes.QR(a)}, nil
}

func (e bySize[T]) R(qr backend.Array, revealRank bool) (backend.Array, error) {
	f, ok := qr.Handle.(*lanes.QR)
	if !ok {
		return e.blocked.R(qr, revealRank)
	}
	batch, m, n := shape.Split(qr.Shape)
	return compute(qr.Type, shape.Join(batch, n, n), func(out backend.Array) error {
		if f.R(out); !revealRank {
			return nil
		}
		data, tolerance := backend.Slice[T](out), backend.NewRankTolerance(qr.Type, m)
		eachMember(shape.Size(batch), e.nanoseconds(0, 2*n*n), func(member, _ int) {
			r := rowMajor(data, member*n*n, n)
			if j := e.dependentColumn(n, r, tolerance); j != noPivot {
				*r.at(j, j) = 0
			}
		})
		return nil
	})
}

func (e bySize[T]) ApplyQ(qr, b backend.Array, adjoint bool) (backend.Array, error) {
	if f, ok := qr.Handle.(*lanes.QR); ok && suitsFactors(qr, b) {
		_, rows, n := shape.Split(qr.Shape)
		if adjoint {
			rows = n
		}
		return compute(qr.Type, resultShape(qr, b, rows), func(x backend.Array) error {
			f.ApplyQ(x, b, adjoint)
			return nil
		})
	}
	defer e.separate(&qr)()
	return e.blocked.ApplyQ(qr, b, adjoint)
}

// separate gives an interleaved factorization the blocked algorithms' layout, until release is called.
func (e bySize[T]) separate(a *backend.Array) (release func()) {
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

func (e bySize[T]) separateLU(f *lanes.LU, s []int) *luBatch[T] {
	batch, n, _ := shape.Split(s)
	members := shape.Size(batch)
	b := &luBatch[T]{n: n, stride: n, data: pool.Get[T](members * n * n), pivots: pool.Get[int](members * (n + 1))}
	f.Unpack(backend.FromSlice(b.data, s))
	eachMember(members, 5*n, func(i, _ int) {
		member := b.member(i)
		f.Pivots(i, member.pivots)
		*member.bad = member.badPivot(n)
	})
	return b
}

// separateQR makes each reflector a panel of its own, whose T is its τ.
func (e bySize[T]) separateQR(f *lanes.QR, s []int) *qrBatch[T] {
	batch, m, n := shape.Split(s)
	members := shape.Size(batch)
	packed, tau := pool.Get[T](members*m*n), pool.Get[T](members*n)
	defer pool.Put(packed)
	defer pool.Put(tau)
	f.Unpack(backend.FromSlice(packed, s))
	f.Tau(backend.FromSlice(tau, shape.Join(batch, 1, n)))
	b := &qrBatch[T]{m: m, n: n, width: 1, stride: e.stride(n)}
	b.data = pool.Get[T](members * (m + 1 + n) * b.stride)
	eachMember(members, e.nanoseconds(0, m*n), func(i, _ int) {
		member := b.member(i)
		e.copy(m, n, member.v, rowMajor(packed, i*m*n, n))
		copy(member.t.row(0, n), tau[i*n:])
		for j := range n {
			*member.v.at(j, j) = 1
		}
	})
	return b
}
