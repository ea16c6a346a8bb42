package band

import (
	"slices"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/dense"
	"github.com/backsolve/backsolve/internal/cpu/host"
	"github.com/backsolve/backsolve/internal/cpu/lanes"
	"github.com/backsolve/backsolve/internal/cpu/pool"
	"github.com/backsolve/backsolve/internal/shape"
)

// laneBandElements bounds a member's factors or right-hand sides in lanes, and so each thread's scratch memory.
const laneBandElements = 1 << 16

// suitsBand reports whether factors of shape s should be found in lanes.
func (e *engine[T]) suitsBand(s []int, arrays []backend.Array) bool {
	_, n, width := shape.Split(s)
	return e.lanes.IsFilledBy(s) && max(n*width, host.Elements(arrays[0])) <= laneBandElements
}

// suitsBandSolve reports whether interleaved factors should be applied to b as they lie.
func suitsBandSolve(lu, b backend.Array) bool {
	return host.Elements(b) <= laneBandElements && slices.Equal(host.JointBatch(lu, b), lu.Shape[:len(lu.Shape)-2])
}

// BandSolveOnce factors and solves each group of lanes while it is in cache. Without lanes it is BandLU and then BandSolve.
func (e *engine[T]) BandSolveOnce(strips []backend.Strip, arrays []backend.Array, b backend.Array, op backend.Op, check bool) (backend.Array, error) {
	band, batch := backend.BandOf(strips), backend.CommonBatch(arrays...)
	if s := shape.Join(batch, band.Order, band.FactorWidth()); !e.suitsBand(s, arrays) || !suitsBandSolve(backend.Array{Shape: s}, b) {
		return factorAndSolve(e, strips, arrays, b, op, check)
	}
	return host.Compute(b.Type, shape.Join(batch, band.Order, host.Columns(b)), func(x backend.Array) error {
		r := e.reviewBand(e.lanes.BandSolve(x, strips, arrays, b, op), strips, arrays)
		r.AmendSolve(x, batch, b, op)
		return r.Refusal(check)
	})
}

func factorAndSolve(e backend.BandSolver, strips []backend.Strip, arrays []backend.Array, b backend.Array, op backend.Op, check bool) (backend.Array, error) {
	lu, err := e.BandLU(strips, arrays)
	if err != nil {
		return lu, err
	}
	defer lu.Handle.(interface{ Release() }).Release()
	return dense.SolveReviewed(e.BandSolve, lu, b, op, check)
}

// A laneBandLU is a batch of interleaved factors of banded matrices, with its review.
type laneBandLU[T backend.Number] struct {
	*lanes.BandLU
	dense.Review[T]
}

func (e *engine[T]) BandLU(strips []backend.Strip, arrays []backend.Array) (backend.Array, error) {
	band, batch := backend.BandOf(strips), backend.CommonBatch(arrays...)
	s := shape.Join(batch, band.Order, band.FactorWidth())
	if !e.suitsBand(s, arrays) {
		return e.separateBandLU(strips, arrays)
	}
	if err := host.Fits(arrays[0].Type, s); err != nil {
		return backend.Array{}, err
	}
	f := e.lanes.BandLU(strips, arrays, batch)
	return backend.Array{Type: arrays[0].Type, Shape: s, Handle: &laneBandLU[T]{f, e.reviewBand(f.Suspects.List(), strips, arrays)}}, nil
}

func (e *engine[T]) factorDiagonals(f *bandLU[T], sub, diag, super []T) (bad int, passes bool) {
	if e.lanes == nil {
		return f.factorDiagonals(sub, diag, super)
	}
	if lanes.FactorLoneTridiagonal(e.lanes, f.data, f.pivots, sub, diag, super) {
		return dense.NoPivot, true
	}
	return f.matrix().BadPivot(f.Order), false
}

// A bandLUBatch holds the factors of banded matrices, one member after another.
type bandLUBatch[T backend.Number] struct {
	bandLU[T]
	dense.Review[T]
	bad []int // each member's bad pivot
}

func newBandLUBatch[T backend.Number](band backend.Band, count int) *bandLUBatch[T] {
	rows := count * band.Order
	return &bandLUBatch[T]{bandLU[T]{band, pool.Get[T](rows * band.FactorWidth()), pool.Get[int32](rows)}, dense.Review[T]{}, pool.Get[int](count)}
}

func (b *bandLUBatch[T]) Bytes() int {
	return len(b.data)*backend.TypeOf[T]().Size() + 4*len(b.pivots) + 8*len(b.bad)
}

func (b *bandLUBatch[T]) Release() {
	pool.Put(b.data)
	pool.Put(b.pivots)
	pool.Put(b.bad)
	b.data, b.pivots, b.bad = nil, nil, nil
}

func (b *bandLUBatch[T]) member(i int) bandLU[T] {
	size := b.Order * b.FactorWidth()
	return bandLU[T]{b.Band, b.data[i*size:][:size], b.pivots[i*b.Order:][:b.Order]}
}

// separateBandLU factors each member by itself.
func (e *engine[T]) separateBandLU(strips []backend.Strip, arrays []backend.Array) (backend.Array, error) {
	band, batch := backend.BandOf(strips), backend.CommonBatch(arrays...)
	t, s := arrays[0].Type, shape.Join(batch, band.Order, band.FactorWidth())
	if err := host.Fits(t, s); err != nil {
		return backend.Array{}, err
	}
	factors, members := newBandLUBatch[T](band, shape.Size(batch)), host.MemberFinder[T](batch, arrays)
	byDiagonals := len(strips) == 3 && factors.hasTridiagonalLoops()
	var suspects lanes.Suspects
	limits := band.Screen(backend.TypeOf[T]())
	host.EachMember(shape.Size(batch), band.Order*(10+band.Below*band.Reach()/2), func(i, _ int) {
		f := factors.member(i)
		if byDiagonals {
			var passes bool
			if factors.bad[i], passes = e.factorDiagonals(&f, members(0, i), members(1, i), members(2, i)); !passes {
				suspects.Note(i, factors.bad[i])
			}
			return
		}
		clear(f.data)
		for j, strip := range strips {
			f.place(strip, members(j, i))
		}
		room := pool.Get[T](e.ScreeningRoom(band.Order))
		defer pool.Put(room)
		var found dense.Finding
		if factors.bad[i], found = f.factorScreened(limits, room); found != dense.Sound {
			suspects.Note(i, factors.bad[i])
		}
	})
	factors.Review = e.reviewBand(suspects.List(), strips, arrays)
	return backend.Array{Type: t, Shape: s, Handle: factors}, nil
}

func (e *engine[T]) BandSolve(lu, b backend.Array, op backend.Op, check bool) (backend.Array, error) {
	f, ok := lu.Handle.(*laneBandLU[T])
	if !ok {
		return e.blockedBandSolve(lu, b, op, check)
	}
	if suitsBandSolve(lu, b) {
		return host.Compute(b.Type, host.ResultShape(lu, b, f.Band().Order), func(x backend.Array) error { return f.Solve(x, b, op, check) })
	}
	// A member that several right-hand sides share does better with them all as its columns.
	separate := newBandLUBatch[T](f.Band(), host.BatchSize(lu.Shape))
	defer separate.Release()
	f.Unpack(backend.FromSlice(separate.data, lu.Shape))
	host.EachMember(host.BatchSize(lu.Shape), 3*f.Band().Order, func(i, _ int) {
		member := separate.member(i)
		f.Pivots(i, member.pivots)
		separate.bad[i] = member.matrix().BadPivot(member.Order)
	})
	lu.Handle = separate
	return e.blockedBandSolve(lu, b, op, check)
}

func (e *engine[T]) blockedBandSolve(lu, b backend.Array, op backend.Op, check bool) (backend.Array, error) {
	factors := lu.Handle.(*bandLUBatch[T])
	batch, n, width := shape.Split(lu.Shape)
	return e.MapColumns(dense.ColumnMap[T]{Batch: batch, Rows: n, Terms: 4 * n * width, Apply: func(member, k int, x dense.Mat[T], workers int) int {
		if factors.bad[member] == dense.NoPivot {
			factors.member(member).Solve(&e.Blocked, op, k, x, workers)
		}
		return factors.bad[member]
	}}, b, check)
}
