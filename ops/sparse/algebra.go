package sparse

import (
	"maps"
	"runtime"
	"sync"
	"sync/atomic"
	"weak"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/shape"
	"github.com/backsolve/backsolve/ops"
)

// Diagonal returns the diagonal matrix of each vector of v.
func Diagonal(v *ops.Expr) Matrix {
	defer formula.In("sparse.Diagonal")
	if formula.CheckNumbers(v); v.Rank() == 0 {
		ops.Failf("need a vector or a stack of them, (..., n); got a scalar")
	}
	return Matrix{diagonalPattern(v.Dim(-1)), v}
}

// diagonals holds the diagonal patterns that are in use, by their order, so that what is derived from one is shared.
var diagonals = struct {
	sync.Mutex
	byOrder map[int]weak.Pointer[backend.Pattern]
}{byOrder: map[int]weak.Pointer[backend.Pattern]{}}

func diagonalPattern(n int) *backend.Pattern {
	diagonals.Lock()
	defer diagonals.Unlock()
	p := diagonals.byOrder[n].Value()
	if p == nil {
		t := newTriplets(n, n, n)
		for i := range n {
			t.add(i, i, i)
		}
		p = t.assemble(n).pattern
		maps.DeleteFunc(diagonals.byOrder, func(_ int, p weak.Pointer[backend.Pattern]) bool { return p.Value() == nil })
		diagonals.byOrder[n] = weak.Make(p)
	}
	return p
}

func isDiagonalPattern(p *backend.Pattern) bool {
	diagonals.Lock()
	defer diagonals.Unlock()
	return diagonals.byOrder[p.Rows].Value() == p
}

// Add returns A + B, whose pattern is the union of theirs. Their batch axes broadcast.
func Add(a, b Matrix) Matrix {
	defer formula.In("sparse.Add")
	batch, p, q := commonBatch(a, b), a.pattern, b.pattern
	switch {
	case p.Rows != q.Rows || p.Cols != q.Cols:
		ops.Failf("the matrices must have one size; got shapes %v and %v", a, b)
	case p == q:
		return Matrix{p, ops.Add(a.values, b.values)}
	}
	union := derivedFromBoth(p, q, func() assembly {
		t := newTriplets(p.Rows, p.Cols, p.Entries()+q.Entries())
		for _, term := range []*backend.Pattern{p, q} {
			for _, at := range entries(term) {
				t.add(at[0], at[1], len(t.source))
			}
		}
		return t.assemble(len(t.source))
	})
	return union.of(ops.Concat(-1, ops.BroadcastTo(a.values, shape.Join(batch, p.Entries())...), ops.BroadcastTo(b.values, shape.Join(batch, q.Entries())...)))
}

// A pairing lists the pairs of entries that a product multiplies, and assembles the product from those terms.
type pairing struct {
	assembly
	left, right *backend.Pattern // have a row for each pair, which picks one entry of a factor
}

// Product returns A·B. Their batch axes broadcast. It stores each term aᵢₖ·bₖⱼ before it adds them up.
func Product(a, b Matrix) Matrix {
	defer formula.In("sparse.Product")
	commonBatch(a, b)
	p, q := a.pattern, b.pattern
	if p.Cols != q.Rows {
		ops.Failf("the inner lengths must agree, (..., m, k) by (..., k, n); got shapes %v and %v", a, b)
	}
	pairs := derivedFromBoth(p, q, func() pairing { return pair(p, q) })
	return pairs.of(ops.Mul(sumRows(pairs.left, a.values), sumRows(pairs.right, b.values)))
}

func pair(p, q *backend.Pattern) pairing {
	count := 0
	for _, k := range p.Column {
		count += len(q.Row(int(k)))
	}
	t, left, right := newTriplets(p.Rows, q.Cols, count), make([]int32, count), make([]int32, count)
	for e, at := range entries(p) {
		for f := q.Start[at[1]]; f < q.Start[at[1]+1]; f++ {
			term := len(t.source)
			left[term], right[term] = int32(e), f
			t.add(at[0], int(q.Column[f]), term)
		}
	}
	return pairing{t.assemble(count), picking(left, p.Entries()), picking(right, q.Entries())}
}

func commonBatch(a, b Matrix) []int {
	formula.SameType(a.made().values, b.made().values)
	batch, ok := shape.Broadcast(a.batch(), b.batch())
	if !ok {
		ops.Failf("the batch axes must broadcast; got shapes %v and %v", a, b)
	}
	return batch
}

// A pairKey names the V that a pattern derives together with another.
type pairKey[V any] struct {
	other    weak.Pointer[backend.Pattern]
	diagonal *backend.Pattern // keeps the other alive if it is from Diagonal, since nobody else does
	first    bool             // The other is the first operand.
}

// derivedFromBoth is backend.Derived for two patterns. The result is kept for as long as both are in use.
func derivedFromBoth[V any](p, q *backend.Pattern, derive func() V) V {
	key := pairKey[V]{first: isDiagonalPattern(p)}
	if key.first {
		p, q = q, p
	}
	if key.other = weak.Make(q); isDiagonalPattern(q) {
		key.diagonal = q
	}
	return backend.Derived(p, key, func() V {
		v := derive()
		if key.diagonal == nil {
			forgetAfter(q, p, key)
		}
		return v
	})
}

// forgetAfter has p forget a key once q is collected. Whichever of them goes first takes
// its cleanup off the other, which may meet any number of patterns in its life.
func forgetAfter[K comparable](q, p *backend.Pattern, key K) {
	var onP atomic.Pointer[runtime.Cleanup]
	onQ := runtime.AddCleanup(q, func(owner weak.Pointer[backend.Pattern]) {
		if p := owner.Value(); p != nil {
			onP.Load().Stop()
			backend.Forget(p, key)
		}
	}, weak.Make(p))
	onP.Store(new(runtime.AddCleanup(p, runtime.Cleanup.Stop, onQ)))
	runtime.KeepAlive(q)
}
