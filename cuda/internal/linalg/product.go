package linalg

import (
	"fmt"
	"slices"

	"github.com/backsolve/backsolve/cuda/internal/device"
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/shape"
)

// The operands of a contraction.
const (
	left = iota
	right
	result
)

// A contraction is a Product as a nest of loops: over the batch axes,
// then the result's rows and columns, then the axis that the factors share.
type contraction struct {
	dims      []int
	strides   [3][]int
	factors   [][2]ptr
	out       ptr
	conjugate [2]bool
	scale     float64
	masked    bool
	lo, hi    int
}

// A plan sorts a contraction's axes by the part that they play in a matrix product.
type plan struct {
	contraction
	batch, depth shape.Loop
	edges        [2]shape.Loop // rows, along which left moves, and columns
}

const (
	tileSide = 16 // threads along each side of a block in product.cu
	minEdge  = 24 // a thinner result leaves most of a tile idle
	minDepth = 256
)

// Product implements backend.Structure.
func (b Backend) Product(p backend.Product, factors ...backend.Array) (backend.Array, error) {
	return b.fill(factors[0].Type, p.Shape, func(r run, out ptr) {
		var pairs [][2]ptr
		for pair := range slices.Chunk(factors, 2) {
			pairs = append(pairs, [2]ptr{r.address(pair[0]), r.address(pair[1])})
		}
		r.product(p, out, factors[0].Shape, factors[1].Shape, pairs)
	})
}

func (r run) product(p backend.Product, out ptr, aShape, bShape []int, factors [][2]ptr) {
	aBatch, aRows, aCols := shape.Split(aShape)
	bBatch, bRows, bCols := shape.Split(bShape)
	outBatch, m, n := shape.Split(p.Shape)
	over, _ := shape.Broadcast(aBatch, bBatch, outBatch)
	_, k := p.A.Dims(aRows, aCols)
	a, b := rowMajor(aCols).transposed(p.A.Transposes()), rowMajor(bCols).transposed(p.B.Transposes())
	c := contraction{
		dims: shape.Join(over, m, n, k),
		strides: [3][]int{
			append(batchStrides(aBatch, over, aRows*aCols), a.row, 0, a.col),
			append(batchStrides(bBatch, over, bRows*bCols), 0, b.col, b.row),
			append(batchStrides(outBatch, over, m*n), n, 1, 0),
		},
		factors: factors, out: out, scale: p.Scale, masked: p.Mask != backend.Full,
		conjugate: [2]bool{p.A.Conjugates() && r.t.IsComplex(), p.B.Conjugates() && r.t.IsComplex()},
	}
	plain, folded := c.plan(false), c.plan(!c.masked)
	folded.lo, folded.hi = p.Mask.Band(max(folded.edges[left].Size(), folded.edges[right].Size()))
	switch {
	case r.gemm(folded) || r.gemm(plain):
		if c.masked {
			r.band(out, out, p.Shape, folded.lo, folded.hi)
		}
	case min(folded.edges[left].Size(), folded.edges[right].Size()) >= minEdge:
		r.tiledProduct(folded.contiguousAlong(right), shape.Size(p.Shape))
	default:
		r.directProduct(folded.contraction)
	}
}

// plan sorts the axes. With fold, a batch axis that only one factor moves along joins that factor's edge.
func (c contraction) plan(fold bool) plan {
	p := plan{contraction: c}
	dims := map[*shape.Loop][]int{}
	for _, part := range []*shape.Loop{&p.batch, &p.depth, &p.edges[left], &p.edges[right]} {
		dims[part] = slices.Repeat([]int{1}, len(c.dims))
	}
	for axis, length := range c.dims {
		part, folds := &p.batch, fold || axis >= len(c.dims)-3
		switch {
		case c.strides[result][axis] == 0:
			part = &p.depth
		case folds && c.strides[right][axis] == 0:
			part = &p.edges[left]
		case folds && c.strides[left][axis] == 0:
			part = &p.edges[right]
		}
		dims[part][axis] = length
	}
	for part, d := range dims {
		*part = shape.NewStridedLoop(d, c.strides[:]...)
	}
	return p
}

// innermost is an operand's stride along the last axis of l.
func innermost(l shape.Loop, operand int) int { return l.Strides[operand][len(l.Dims)-1] }

// contiguousAlong returns p or Cᵀ = Bᵀ·Aᵀ, whichever has a result that is contiguous along the given edge.
func (p plan) contiguousAlong(edge int) plan {
	if innermost(p.edges[edge], result) == 1 {
		return p
	}
	swap := func(l shape.Loop) shape.Loop {
		return shape.Loop{Dims: l.Dims, Strides: [][]int{l.Strides[right], l.Strides[left], l.Strides[result]}}
	}
	p.batch, p.depth, p.edges = swap(p.batch), swap(p.depth), [2]shape.Loop{swap(p.edges[right]), swap(p.edges[left])}
	p.conjugate, p.lo, p.hi = [2]bool{p.conjugate[right], p.conjugate[left]}, -p.hi, -p.lo
	p.factors = slices.Clone(p.factors)
	for i := range p.factors {
		slices.Reverse(p.factors[i][:])
	}
	return p
}

func (r run) tiledProduct(p plan, size int) {
	args := struct {
		factors            [2][2]ptr
		out                ptr
		pairs              int
		conjugate, deep    [2]int
		scale              float64
		lo, hi             int
		parts, share, size int
		batch              loop
		edges              [2]loop
		depth              loop
		axes               axes[[3]int]
	}{pairs: len(p.factors), scale: p.scale, lo: p.lo, hi: p.hi, size: size}
	copy(args.factors[:], p.factors)
	for f := range 2 {
		args.conjugate[f], args.deep[f] = flag(p.conjugate[f]), flag(innermost(p.depth, f) == 1)
	}
	args.batch = args.axes.add(loop{}, p.batch)
	args.edges[left] = args.axes.add(args.batch, p.edges[left])
	args.edges[right] = args.axes.add(args.edges[left], p.edges[right])
	args.depth = args.axes.add(args.edges[right], p.depth)

	rows, cols, span := args.edges[left].size, args.edges[right].size, 4
	if min(rows, cols) <= 2*tileSide {
		span = 2
	}
	tile := span * tileSide
	tiles := args.batch.size * ceilDiv(rows, tile) * ceilDiv(cols, tile)
	args.parts = min(ceilDiv(r.Limits.Threads, tiles*maxThreads), ceilDiv(args.depth.size, minDepth))
	args.share = ceilDiv(args.depth.size, args.parts)
	r.inParts(p.out, size, args.parts, func(out ptr) {
		args.out = out
		grid := device.Grid{Blocks: args.parts * tiles, Threads: tileSide * tileSide, Shared: r.bytes(2 * tileSide * (tile + 1))}
		launch(r, define(productKernel, "SPAN", span), grid, args)
	})
}

// directProduct gives each element of the result to a thread, as a sum of products.
func (r run) directProduct(c contraction) {
	m := mapping{formula: "T sum = {};", scale: &c.scale, over: c.dims, out: operand{c.out, c.strides[result]}}
	for _, pair := range c.factors {
		m.formula += fmt.Sprintf(" sum = mulAdd(conj(Load(%d), %t), conj(Load(%d), %t), sum);",
			len(m.in), c.conjugate[left], len(m.in)+1, c.conjugate[right])
		m.in = append(m.in, operand{pair[left], c.strides[left]}, operand{pair[right], c.strides[right]})
	}
	m.formula += " return sum;"
	if c.masked {
		m.band = newBand(c.dims[:len(c.dims)-1], c.lo, c.hi)
		m.band.strides = append(m.band.strides, 0)
	}
	r.apply(m)
}
