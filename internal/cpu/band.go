package cpu

import (
	"slices"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/lanes"
	"github.com/backsolve/backsolve/internal/cpu/pool"
	"github.com/backsolve/backsolve/internal/shape"
)

// BandLU implements backend.BandSolver.
func (c *Backend) BandLU(strips []backend.Strip, arrays []backend.Array) (backend.Array, error) {
	return c.byType[arrays[0].Type].(backend.BandSolver).BandLU(strips, arrays)
}

// BandSolve implements backend.BandSolver.
func (c *Backend) BandSolve(lu, b backend.Array, op backend.Op, check bool) (backend.Array, error) {
	return solveReviewed(c.byType[b.Type].(backend.BandSolver).BandSolve, lu, b, op, check)
}

// BandSolveOnce implements backend.BandSolver.
func (c *Backend) BandSolveOnce(strips []backend.Strip, arrays []backend.Array, b backend.Array, op backend.Op, check bool) (backend.Array, error) {
	return c.byType[b.Type].(backend.BandSolver).BandSolveOnce(strips, arrays, b, op, check)
}

// StripOuter implements backend.BandSolver.
func (c *Backend) StripOuter(s backend.Strip, batch []int, u, v backend.Array) (backend.Array, error) {
	return c.byType[u.Type].(backend.BandSolver).StripOuter(s, batch, u, v)
}

// BandLDL implements backend.BandDeterminer.
func (c *Backend) BandLDL(band backend.Array, directions []backend.Array) (backend.Array, error) {
	return c.byType[band.Type].(backend.BandDeterminer).BandLDL(band, directions)
}

// BandLogDet implements backend.BandDeterminer.
func (c *Backend) BandLogDet(ldl backend.Array, check bool) (backend.Array, error) {
	return c.byType[ldl.Type].(backend.BandDeterminer).BandLogDet(ldl, check)
}

// BandLogDetGrad implements backend.BandDeterminer.
func (c *Backend) BandLogDetGrad(ldl backend.Array) (backend.Array, error) {
	return c.byType[ldl.Type].(backend.BandDeterminer).BandLogDetGrad(ldl)
}

// laneBandElements bounds a member's factors or right-hand sides in lanes, and so each thread's scratch memory.
const laneBandElements = 1 << 16

// suitsBand reports whether factors of shape s should be found in lanes.
func (e bySize[T]) suitsBand(s []int, arrays []backend.Array) bool {
	_, n, width := shape.Split(s)
	return e.fills(s) && max(n*width, elements(arrays[0])) <= laneBandElements
}

// suitsBandSolve is suitsFactors for a band.
func suitsBandSolve(lu, b backend.Array) bool {
	return elements(b) <= laneBandElements && slices.Equal(jointBatch(lu, b), lu.Shape[:len(lu.Shape)-2])
}

// BandSolveOnce keeps factors in the cache, if they are in lanes.
func (e bySize[T]) BandSolveOnce(strips []backend.Strip, arrays []backend.Array, b backend.Array, op backend.Op, check bool) (backend.Array, error) {
	band, batch := backend.BandOf(strips), backend.CommonBatch(arrays...)
	if s := shape.Join(batch, band.Order, band.FactorWidth()); !e.suitsBand(s, arrays) || !suitsBandSolve(backend.Array{Shape: s}, b) {
		return factorAndSolve(e, strips, arrays, b, op, check)
	}
	return compute(b.Type, shape.Join(batch, band.Order, columns(b)), func(x backend.Array) error {
		r := e.reviewBand(e.lanes.BandSolve(x, strips, arrays, b, op), strips, arrays)
		r.amendSolve(x, batch, b, op)
		return r.refusal(check)
	})
}

func (e *blocked[T]) BandSolveOnce(strips []backend.Strip, arrays []backend.Array, b backend.Array, op backend.Op, check bool) (backend.Array, error) {
	return factorAndSolve(e, strips, arrays, b, op, check)
}

func factorAndSolve(e backend.BandSolver, strips []backend.Strip, arrays []backend.Array, b backend.Array, op backend.Op, check bool) (backend.Array, error) {
	lu, err := e.BandLU(strips, arrays)
	if err != nil {
		return lu, err
	}
	defer lu.Handle.(interface{ Release() }).Release()
	return solveReviewed(e.BandSolve, lu, b, op, check)
}

// A laneBandLU is a batch of interleaved factors of banded matrices, with its review.
type laneBandLU[T backend.Number] struct {
	*lanes.BandLU
	review[T]
}

func (e bySize[T]) BandLU(strips []backend.Strip, arrays []backend.Array) (backend.Array, error) {
	band, batch := backend.BandOf(strips), backend.CommonBatch(arrays...)
	s := shape.Join(batch, band.Order, band.FactorWidth())
	if !e.suitsBand(s, arrays) {
		return e.separateBandLU(strips, arrays, e.factorDiagonals)
	}
	if err := fits(arrays[0].Type, s); err != nil {
		return backend.Array{}, err
	}
	f := e.lanes.BandLU(strips, arrays, batch)
	return backend.Array{Type: arrays[0].Type, Shape: s, Handle: &laneBandLU[T]{f, e.reviewBand(f.Suspects.List(), strips, arrays)}}, nil
}

func (e bySize[T]) factorDiagonals(f *bandLU[T], sub, diag, super []T) (bad int, passes bool) {
	if lanes.FactorLoneTridiagonal(e.lanes, f.data, f.pivots, sub, diag, super) {
		return noPivot, true
	}
	return f.matrix().badPivot(f.Order), false
}

func (e bySize[T]) BandSolve(lu, b backend.Array, op backend.Op, check bool) (backend.Array, error) {
	f, ok := lu.Handle.(*laneBandLU[T])
	if !ok {
		return e.blocked.BandSolve(lu, b, op, check)
	}
	if suitsBandSolve(lu, b) {
		return compute(b.Type, resultShape(lu, b, f.Band().Order), func(x backend.Array) error { return f.Solve(x, b, op, check) })
	}
	// A member that several right-hand sides share does better with them all as its columns.
	separate := newBandLUBatch[T](f.Band(), batchSize(lu.Shape))
	defer separate.Release()
	f.Unpack(backend.FromSlice(separate.data, lu.Shape))
	eachMember(batchSize(lu.Shape), 3*f.Band().Order, func(i, _ int) {
		member := separate.member(i)
		f.Pivots(i, member.pivots)
		separate.bad[i] = member.matrix().badPivot(member.Order)
	})
	lu.Handle = separate
	return e.blocked.BandSolve(lu, b, op, check)
}

// A bandLUBatch holds the factors of banded matrices, one member after another.
type bandLUBatch[T backend.Number] struct {
	bandLU[T]
	review[T]
	bad []int // each member's bad pivot
}

func newBandLUBatch[T backend.Number](band backend.Band, count int) *bandLUBatch[T] {
	rows := count * band.Order
	return &bandLUBatch[T]{bandLU[T]{band, pool.Get[T](rows * band.FactorWidth()), pool.Get[int32](rows)}, review[T]{}, pool.Get[int](count)}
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

func (e *blocked[T]) BandLU(strips []backend.Strip, arrays []backend.Array) (backend.Array, error) {
	return e.separateBandLU(strips, arrays, (*bandLU[T]).factorDiagonals)
}

// separateBandLU factors each member by itself. It has a function for a real matrix that comes as three diagonals.
func (e *blocked[T]) separateBandLU(
	strips []backend.Strip, arrays []backend.Array, factorDiagonals func(f *bandLU[T], sub, diag, super []T) (bad int, passes bool),
) (backend.Array, error) {
	band, batch := backend.BandOf(strips), backend.CommonBatch(arrays...)
	t, s := arrays[0].Type, shape.Join(batch, band.Order, band.FactorWidth())
	if err := fits(t, s); err != nil {
		return backend.Array{}, err
	}
	factors, members := newBandLUBatch[T](band, shape.Size(batch)), memberFinder[T](batch, arrays)
	byDiagonals := len(strips) == 3 && factors.hasTridiagonalLoops()
	var suspects lanes.Suspects
	eachMember(shape.Size(batch), band.Order*(10+band.Below*band.Reach()/2), func(i, _ int) {
		f := factors.member(i)
		if byDiagonals {
			var passes bool
			if factors.bad[i], passes = factorDiagonals(&f, members(0, i), members(1, i), members(2, i)); !passes {
				suspects.Note(i, factors.bad[i])
			}
			return
		}
		clear(f.data)
		for j, strip := range strips {
			f.place(strip, members(j, i))
		}
		room := pool.Get[T](e.screeningRoom(band.Order))
		defer pool.Put(room)
		var found finding
		if factors.bad[i], found = f.factorScreened(room); found != sound {
			suspects.Note(i, factors.bad[i])
		}
	})
	factors.review = e.reviewBand(suspects.List(), strips, arrays)
	return backend.Array{Type: t, Shape: s, Handle: factors}, nil
}

// memberFinder returns a function that gives the member of one of the arrays at a position in a batch.
func memberFinder[T backend.Number](batch []int, arrays []backend.Array) func(array, position int) []T {
	batches := make([][]int, len(arrays))
	for i, a := range arrays {
		batches[i], _, _ = shape.Split(a.Shape)
	}
	loop := shape.NewLoop(batch, batches...)
	return func(array, position int) []T {
		size := elements(arrays[array])
		return backend.Slice[T](arrays[array])[loop.Offset(array, position)*size:][:size]
	}
}

func (e *blocked[T]) BandSolve(lu, b backend.Array, op backend.Op, check bool) (backend.Array, error) {
	factors := lu.Handle.(*bandLUBatch[T])
	batch, n, width := shape.Split(lu.Shape)
	return e.mapColumns(columnMap[T]{batch, n, 4 * n * width, func(member, k int, x mat[T], workers int) int {
		if factors.bad[member] == noPivot {
			e.solveBand(factors.member(member), op, k, x, workers)
		}
		return factors.bad[member]
	}}, b, check)
}
