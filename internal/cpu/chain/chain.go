// Package chain runs a [backend.ChainSpec] on the CPU, with one member of the batch in each vector lane.
//
// A group of members is interleaved once, goes through every step while it is in the cache, and is written back.
// Within a group each array keeps its shape, but its elements are cells and its batch axis counts blocks.
// So slices, transposes and broadcasts are only strides, and the arithmetic is that of packages lanes and elementwise.
package chain

import (
	"slices"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/array"
	"github.com/backsolve/backsolve/internal/cpu/elementwise"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/cpu/lanes"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
	"github.com/backsolve/backsolve/internal/shape"
)

// Routines implements backend.Chainer.
type Routines struct {
	set  kernel.Set
	sums *array.Routines
}

// New returns the routines for a set that this CPU can run.
func New(set kernel.Set) *Routines { return &Routines{set, array.New(set)} }

// mostElements bounds a matrix in a product or a solve. The blocks of larger ones leave the first cache.
const mostElements = 16 * 24

// Suits implements backend.Chainer.
func (r *Routines) Suits(t backend.Type, members int, l backend.Link) bool {
	if t == backend.Int || r.set.Grids(t) == nil || members*t.Size() < r.set.VectorBytes() {
		return false
	}
	switch l.Routine.(type) {
	case backend.Product, backend.Factoring, backend.Solving, backend.Substituting, backend.Rooting, backend.RootGrad:
		return !slices.ContainsFunc(slices.Concat(l.In, l.Out), func(v backend.Value) bool {
			return v.Shape[len(v.Shape)-2]*v.Shape[len(v.Shape)-1] > mostElements
		})
	}
	return true
}

// Chain implements backend.Chainer.
func (r *Routines) Chain(c *backend.ChainSpec) backend.ChainFunc {
	// If no link gains by lanes, and those are no wider than the direct kernels', a chain spares only the start of each step.
	if !slices.ContainsFunc(c.Links, gainsByLanes) && r.set.VectorBytes() == kernel.DirectBytes && inputBytes(c) > firstCacheBytes {
		return nil
	}
	if c.Type == backend.Float32 {
		return prepare[float32](r, c)
	}
	return prepare[float64](r, c)
}

// gainsByLanes reports whether a link is faster if its matrices stay interleaved. LU factors stay so on their own,
// and a substitution of one vector and an outer product have kernels that read and write members as they lie.
func gainsByLanes(l backend.Link) bool {
	switch r := l.Routine.(type) {
	case backend.Factoring, backend.Copying:
		return false
	case backend.Solving, backend.Substituting:
		_, _, k := shape.Split(l.Out[0].Shape)
		return k > 1
	case backend.Product:
		_, rows, cols := shape.Split(l.In[0].Shape)
		_, depth := r.A.Dims(rows, cols)
		return depth > 1
	}
	return true
}

func inputBytes(c *backend.ChainSpec) (bytes int) {
	for _, v := range c.Inputs {
		bytes += shape.Size(v.Shape) * c.Type.Size()
	}
	return bytes
}

type float interface{ float32 | float64 }

// A machine is the kernels for one type.
type machine[T float] struct {
	solver      *lanes.Solver
	grids       *kernel.Grids
	fns         *elementwise.Table[T]
	width, cell int // the lanes, and their bytes
}

const (
	// A group's arrays should fit the first cache, but may fill half of the second if that repays the calls of kernels.
	firstCacheBytes, secondCacheBytes = 24 << 10, 256 << 10
	// mostBytes bounds a thread's scratch memory, which no program counts in its peak. Only a very long loop needs more.
	mostBytes = 64 << 20
	// callCells is about how many cells a kernel could have passed over while it was called and its first results were due.
	callCells = 16
	// leastGroups leaves work for several threads, if there is enough of it.
	leastGroups, threadCells = 8, 100_000
	// idleCells is about how many cells a kernel can pass over while it waits for the last one's results, so a smaller group is no faster.
	idleCells = 4
)

// prepare chooses the number of blocks in a group. That depends on the shapes alone, so threads cannot change a sum.
func prepare[T float](r *Routines, c *backend.ChainSpec) backend.ChainFunc {
	solver := lanes.New(r.set, c.Type)
	m := machine[T]{solver, r.set.Grids(c.Type), elementwise.For[T](r.set), solver.Width(), r.set.VectorBytes()}
	one, all := lower(m, c, 1), scalar.CeilDiv(c.Members, m.width)
	if one.cells*m.cell > mostBytes {
		return nil
	}
	bytes := max(1, one.cells-one.fixedCells) * m.cell
	blocks := max(1, firstCacheBytes/bytes, min(secondCacheBytes/bytes, 4*callCells*one.calls/max(1, one.work)))
	if all*one.work > threadCells {
		blocks = min(blocks, max(scalar.CeilDiv(all, leastGroups), idleCells*one.calls/one.work))
	}
	groups := scalar.CeilDiv(all, blocks)
	// Steps on their own do shared work once, in full vectors. They take about twice as long for the rest.
	if groups*one.sharedWork > 2*(all*(one.work-one.sharedWork)+callCells*one.calls) {
		return nil
	}
	p := &plan[T]{code: one, groups: groups, sums: r.sums}
	if blocks = scalar.CeilDiv(all, groups); blocks > 1 {
		p.code = lower(m, c, blocks)
	}
	if p.cells*m.cell > mostBytes {
		return nil
	}
	return p.run
}
