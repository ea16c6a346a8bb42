package sparse

import (
	"fmt"
	"math"
	"runtime"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/dense"
	"github.com/backsolve/backsolve/internal/cpu/host"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/cpu/pool"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
	"github.com/backsolve/backsolve/internal/shape"
)

// A Factorer implements backend.SparseFactorer.
type Factorer struct {
	byType [4]func(t *tree, batch []int, values backend.Array) (backend.SparseFactors, error)
}

// NewFactorer returns the one for a set of kernels.
func NewFactorer(set kernel.Set) *Factorer {
	var f Factorer
	f.byType[backend.Float32] = factorerOf[float32](set)
	f.byType[backend.Float64] = factorerOf[float64](set)
	f.byType[backend.Complex64] = factorerOf[complex64](set)
	f.byType[backend.Complex128] = factorerOf[complex128](set)
	return &f
}

// SparseCholesky implements backend.SparseFactorer.
func (f *Factorer) SparseCholesky(lower *backend.Pattern, values backend.Array) (backend.Array, error) {
	if edges := lower.Entries() - lower.Rows; edges > math.MaxInt32/2 {
		return backend.Array{}, fmt.Errorf("a triangle may have up to %d entries off its diagonal; got %d", math.MaxInt32/2, edges)
	}
	factors, err := f.byType[values.Type](treeOf(lower), values.Shape[:len(values.Shape)-1], values)
	return backend.Array{Type: values.Type, Shape: shape.Join(values.Shape, 1), Handle: factors}, err
}

// factors holds a batch's, one after another.
type factors[T backend.Number] struct {
	*tree
	dense *dense.Blocked[T]
	batch []int
	data  []T
	bad   []int // each member's bad pivot, by the matrix's own row
}

func factorerOf[T backend.Number](set kernel.Set) func(*tree, []int, backend.Array) (backend.SparseFactors, error) {
	blocked := dense.NewBlocked[T](set, dense.CacheBlocking)
	return func(t *tree, batch []int, values backend.Array) (backend.SparseFactors, error) {
		f := &factors[T]{tree: t, dense: blocked, batch: batch}
		if err := f.fit(1, t.peak(updateBlock)); err != nil {
			return nil, err
		}
		t.index()
		count := shape.Size(batch)
		f.data, f.bad = pool.Get[T](count*t.partSize()), pool.Get[int](count)
		host.EachMember(count, t.nanoseconds(), func(i, workers int) {
			f.bad[i] = f.member(i).eliminate(0, f.valuesOf(values, i), workers)
		})
		return f, nil
	}
}

// peak is the number of elements in the blocks of a walk.
func (t *tree) peak(b blockShape) float64 { return float64(t.peaks[b][len(t.fronts)-1]) }

// nanoseconds estimates the time to factor.
func (t *tree) nanoseconds() int { return 500 + int(t.root().work) }

// fit refuses work on jets of so many parts, each with some scratch elements, unless it fits in memory beside the factors.
func (f *factors[T]) fit(parts int, scratch float64) error {
	count, size := shape.Size(f.batch), float64(f.partSize())
	if parts > 1 {
		scratch += size
	}
	elements := float64(count)*size + float64(min(count, runtime.GOMAXPROCS(0))*parts)*scratch
	if err := host.CheckMemory(elements * float64(f.dense.Size)); err != nil {
		if count > 1 {
			return fmt.Errorf("a batch of %d sparse Cholesky factors of %d entries each %w", count, f.fill, err)
		}
		return fmt.Errorf("a sparse Cholesky factor of %d entries %w", f.fill, err)
	}
	return nil
}

func (f *factors[T]) Bytes() int { return len(f.data)*f.dense.Size + 8*len(f.bad) }

func (f *factors[T]) Release() {
	pool.Put(f.data)
	pool.Put(f.bad)
	f.data, f.bad = nil, nil
}

func (f *factors[T]) member(i int) *factor[T] {
	return &factor[T]{f.tree, jets[T]{f.dense, 1}, f.data[i*f.partSize():][:f.partSize()]}
}

func (f *factors[T]) valuesOf(a backend.Array, member int) []T {
	return backend.Slice[T](a)[member*len(f.entries):][:len(f.entries)]
}

// A job is the work on each member's factor, differentiated along some directions.
type job struct {
	directions  []backend.Array
	check       bool
	nanoseconds int     // for each part
	scratch     float64 // elements, for each part
}

// compute returns a new array that body fills for each member that has a factor. The other members' results are NaN.
func (f *factors[T]) compute(j job, s []int, body func(out backend.Array, member int, u *factor[T], workers int)) (backend.Array, error) {
	parts := 1 << len(j.directions)
	if err := f.refusal(j.check); err != nil {
		return backend.Array{}, err
	}
	if err := f.fit(parts, j.scratch); err != nil {
		return backend.Array{}, err
	}
	return host.Compute(backend.TypeOf[T](), s, func(out backend.Array) error {
		if f.refusal(true) != nil {
			scalar.FillNaN(backend.Slice[T](out))
		}
		host.EachMember(len(f.bad), parts*j.nanoseconds+(parts-1)*f.nanoseconds(), func(member, workers int) {
			if f.bad[member] != none {
				return
			}
			u := f.member(member)
			if parts > 1 {
				u = f.differentiated(member, j.directions, workers)
				defer pool.Put(u.data)
			}
			body(out, member, u, workers)
		})
		return nil
	})
}

// refusal returns the first member's bad pivot, under check.
func (f *factors[T]) refusal(check bool) error {
	for member := 0; check && member < len(f.bad); member++ {
		if pivot := f.bad[member]; pivot != none {
			return &backend.PivotError{Member: member, Pivot: pivot}
		}
	}
	return nil
}

// differentiated returns a member's factor as a jet, whose data is from the pool.
func (f *factors[T]) differentiated(member int, directions []backend.Array, workers int) *factor[T] {
	parts, plain := 1<<len(directions), f.member(member).data
	u := &factor[T]{f.tree, jets[T]{f.dense, parts}, pool.Get[T](parts * len(plain))}
	inRanges(len(plain), 1, workers, func(lo, hi int) { copy(u.data[lo:], plain[lo:hi]) })
	for bit, direction := range directions {
		u.eliminate(1<<bit, f.valuesOf(direction, member), workers)
		for part := 1<<bit + 1; part < 2<<bit; part++ {
			u.eliminate(part, nil, workers)
		}
	}
	return u
}

func (f *factors[T]) LogDet(check bool) (backend.Array, error) {
	if err := f.refusal(check); err != nil {
		return backend.Array{}, err
	}
	return host.Compute(backend.TypeOf[T]().Real(), f.batch, func(out backend.Array) error {
		host.EachMember(len(f.bad), 30+len(f.order), func(member, _ int) {
			log := math.NaN()
			if f.bad[member] == none {
				log = f.member(member).logDet()
			}
			if out.Type == backend.Float32 {
				backend.Slice[float32](out)[member] = float32(log)
			} else {
				backend.Slice[float64](out)[member] = log
			}
		})
		return nil
	})
}

func (f *factors[T]) LogDetGrad(directions []backend.Array, check bool) (backend.Array, error) {
	j := job{directions, check, 2 * f.nanoseconds(), f.peak(frontBlock)}
	return f.compute(j, shape.Join(f.batch, len(f.entries)), func(out backend.Array, member int, u *factor[T], workers int) {
		u.reverse(f.valuesOf(out, member), u.seedInverse, workers)
	})
}

// sharing describes the right-hand sides that share a factor, which are solved for together.
type sharing[T backend.Number] struct {
	host.Grouping
	n, k int
}

func (f *factors[T]) sharing(b backend.Array) (_ sharing[T], result []int) {
	batch, n, k := shape.Split(b.Shape)
	joint, _ := shape.Broadcast(f.batch, batch)
	return sharing[T]{host.NewGrouping(f.batch, batch, joint), n, k}, shape.Join(joint, n, k)
}

// The operands of a sharing's grouping.
const (
	given = 1 + iota
	found
)

func (s sharing[T]) matrices(a backend.Array, operand, member int) [][]T {
	matrices := make([][]T, s.Each)
	for i := range matrices {
		matrices[i] = backend.Slice[T](a)[s.Member(operand, member, i)*s.n*s.k:]
	}
	return matrices
}

// sweeps is the job of substituting for those right-hand sides.
func (f *factors[T]) sweeps(s sharing[T], directions []backend.Array, check bool) job {
	k := s.Each * s.k
	return job{directions, check, 500 + (frontCost*len(f.fronts)+f.size/2)*(1+k/8), float64(k) * (float64(s.n) + f.peak(vectorBlock))}
}

func (f *factors[T]) Substitute(b backend.Array, sweeps backend.Sweeps, directions []backend.Array, check bool) (backend.Array, error) {
	s, result := f.sharing(b)
	return f.compute(f.sweeps(s, directions, check), result, func(out backend.Array, member int, u *factor[T], workers int) {
		x := u.gather(s.matrices(b, given, member), s.k, workers)
		defer x.release()
		if sweeps&backend.Forward != 0 {
			x.forward(workers)
		}
		if sweeps&backend.Backward != 0 {
			x.backward(workers)
		}
		x.scatter(s.matrices(out, found, member), workers)
	})
}

// BackwardGrad uses that the gradient in U of Re⟨G, U⁻¹·B⟩ is −W·Xᴴ, for W = U⁻ᴴ·G and X = U⁻¹·B.
func (f *factors[T]) BackwardGrad(b, g backend.Array, directions []backend.Array, check bool) (backend.Array, error) {
	s, _ := f.sharing(b)
	j := f.sweeps(s, directions, check)
	j.nanoseconds, j.scratch = j.nanoseconds+2*f.nanoseconds(), 2*j.scratch+f.peak(frontBlock)
	return f.compute(j, shape.Join(f.batch, len(f.entries)), func(out backend.Array, member int, u *factor[T], workers int) {
		w, x := u.gather(s.matrices(g, given, member), s.k, workers), u.gather(s.matrices(b, given, member), s.k, workers)
		defer w.release()
		defer x.release()
		w.forward(workers)
		x.backward(workers)
		u.reverse(f.valuesOf(out, member), seedOuter(w, x), workers)
	})
}
