package equation

import (
	"math"
	"math/cmplx"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/schur"
)

// A form is the Schur form of a balanced matrix: D⁻¹·A·D = Z·T·Zᴴ. It never changes.
type form[T double] struct {
	fault          backend.Fault // if there is one, the rest is not set
	d              powers
	balanced       matrix[T]
	t, z, zAdjoint matrix[T]
}

func (c careful[T]) decompose(a matrix[T]) *form[T] {
	if !finite(a.data) {
		return &form[T]{fault: backend.NotFinite}
	}
	n := a.rows
	f := &form[T]{d: make(powers, n), balanced: a.clone(), z: zeros[T](n, n)}
	schur.Balance(n, f.balanced.view(), f.d)
	w := c.schur.Workspace(n)
	defer w.Release()
	f.t = f.balanced.clone()
	if fault := w.Decompose(f.t.view(), f.z.view(), c.workers); fault != 0 {
		return &form[T]{fault: fault}
	}
	f.zAdjoint = f.z.adjoint()
	return f
}

// adjoint returns the form of Aᴴ. Reversing the order of the basis makes Tᴴ upper triangular again.
func (f *form[T]) adjoint() *form[T] {
	if f.fault != 0 {
		return f
	}
	g := &form[T]{d: f.d.inverse(), balanced: f.balanced.adjoint(), t: f.t.adjoint(), z: f.z.clone()}
	slices.Reverse(g.t.data)
	for i := range g.z.rows {
		slices.Reverse(g.z.row(i))
	}
	g.zAdjoint = g.z.adjoint()
	return g
}

// margin returns how far all eigenvalues lie inside the left half plane or, in discrete time, the unit disc.
// It is positive only for a stable matrix.
func (f *form[T]) margin(discrete bool) float64 {
	if f.fault != 0 {
		return 0
	}
	values, least := make([]complex128, f.t.rows), math.Inf(1)
	schur.Values(f.t.rows, f.t.view(), values)
	for _, x := range values {
		if discrete {
			least = min(least, 1-cmplx.Abs(x))
		} else {
			least = min(least, -real(x))
		}
	}
	return least
}

// forms keeps the forms of a batch's members, for the right-hand sides and the gradients that share them.
type forms[T double] struct {
	mu       sync.Mutex
	byMember map[int]func() *form[T]
	bytes    atomic.Int64
}

// Bytes implements backend.Handle.
func (s *forms[T]) Bytes() int { return int(s.bytes.Load()) }

// get returns a member's form. Only the first call for a member has it found.
func (s *forms[T]) get(member int, find func() *form[T]) *form[T] {
	s.mu.Lock()
	once, ok := s.byMember[member]
	if !ok {
		once = sync.OnceValue(func() *form[T] {
			f := find()
			s.bytes.Add(int64(4 * len(f.t.data) * backend.TypeOf[T]().Size()))
			return f
		})
		if s.byMember == nil {
			s.byMember = map[int]func() *form[T]{}
		}
		s.byMember[member] = once
	}
	s.mu.Unlock()
	return once()
}
