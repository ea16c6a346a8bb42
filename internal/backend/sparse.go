package backend

import "sync"

// A Pattern is where the entries of a sparse matrix lie, in compressed rows. It never changes, and is safe to share.
// An array of its values has an axis for the entries, in that order, after any batch axes.
type Pattern struct {
	Rows, Cols int
	Start      []int32 // Row i has the entries from Start[i] up to Start[i+1].
	Column     []int32 // ascends strictly within a row

	derived sync.Map
}

// Entries is the number of stored values.
func (p *Pattern) Entries() int { return len(p.Column) }

// Row returns the columns of row i's entries.
func (p *Pattern) Row(i int) []int32 { return p.Column[p.Start[i]:p.Start[i+1]] }

// Derived returns what derive makes of p, such as an analysis. It calls derive once for each key, which should
// have a type of the caller's own, and p keeps the result. Many goroutines may call it.
// A panic is not kept, since each caller writes its own name on a refusal.
func Derived[K comparable, V any](p *Pattern, key K, derive func() V) V {
	kept, ok := p.derived.Load(key)
	if !ok {
		kept, _ = p.derived.LoadOrStore(key, new(derivation[V]))
	}
	d := kept.(*derivation[V])
	d.Lock()
	defer d.Unlock()
	if !d.done {
		d.value = derive()
		d.done = true
	}
	return d.value
}

type derivation[V any] struct {
	sync.Mutex
	value V
	done  bool
}

// Forget drops what [Derived] keeps for a key.
func Forget[K comparable](p *Pattern, key K) { p.derived.Delete(key) }

// A SparseMultiplier has faster ways to sparse products than gathering and scattering. It adds in a fixed order.
type SparseMultiplier interface {
	// SumRows returns, for each vector v of the stack, the vector whose element i is Σ v[j] over the columns j of p's row i.
	SumRows(p *Pattern, v Array) (Array, error)
	// SparseProduct returns A·X for the matrices that have the given values in p.
	SparseProduct(p *Pattern, values, x Array) (Array, error)
	// SampledProduct returns the elements of U·Vᵀ that p has entries for, summed down to the given batch shape.
	SampledProduct(p *Pattern, u, v Array, batch []int) (Array, error)
}
