package linalg

import (
	"math"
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
	dims       []int
	strides    [3][]int
	factors    [][2]ptr
	out        ptr
	size       int // of the result
	conjugate  [2]bool
	scale      float64
	accumulate bool // add to a result that need not be dense
	ours       bool // do not use gemm
	mask       backend.Triangle
	lo, hi     int
}

// A plan sorts a contraction's axes by the part that they play in a matrix product.
type plan struct {
	contraction
	batch, depth shape.Loop
	edges        [2]shape.Loop // rows, along which left moves, and columns
}

const (
	tileSide = 16 // threads along each side of a block in product.cu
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
	r.contract(contraction{
		dims: shape.Join(over, m, n, k),
		strides: [3][]int{
			append(batchStrides(aBatch, over, aRows*aCols), a.row, 0, a.col),
			append(batchStrides(bBatch, over, bRows*bCols), 0, b.col, b.row),
			append(batchStrides(outBatch, over, m*n), n, 1, 0),
		},
		factors: factors, out: out, size: shape.Size(p.Shape), scale: p.Scale, mask: p.Mask,
		conjugate: [2]bool{p.A.Conjugates() && r.t.IsComplex(), p.B.Conjugates() && r.t.IsComplex()},
	})
}

func (r run) contract(c contraction) {
	rank := len(c.dims)
	m, n := c.dims[rank-3], c.dims[rank-2]
	c.lo, c.hi = math.MinInt/2, math.MaxInt/2
	if c.mask != backend.Full {
		c.lo, c.hi = c.mask.Band(n)
	}
	fold := c.mask == backend.Full
	switch {
	case r.gemm(c, fold) || fold && r.gemm(c, false):
		if c.mask != backend.Full {
			r.band(c.out, c.out, []int{c.size / (m * n), m, n}, c.lo, c.hi)
		}
	case r.past(toTiles, c.problem(fold)):
		r.tiledProduct(c.plan(fold).contiguousAlong(right))
	default:
		r.smallProduct(c)
	}
}

// The parts that an axis plays.
const (
	ofBatch = iota
	ofRows
	ofDepth
	ofColumns
)

// part returns the part that an axis plays. With fold, a batch axis along which
// only one factor varies counts as more rows or columns of that factor.
func (c *contraction) part(axis int, fold bool) int {
	switch fold = fold || axis >= len(c.dims)-3; {
	case c.strides[result][axis] == 0:
		return ofDepth
	case fold && c.strides[right][axis] == 0:
		return ofRows
	case fold && c.strides[left][axis] == 0:
		return ofColumns
	}
	return ofBatch
}

func (c *contraction) problem(fold bool) problem {
	sizes := [4]int{1, 1, 1, 1}
	for axis, length := range c.dims {
		sizes[c.part(axis, fold)] *= length
	}
	return problem{sizes[ofBatch], sizes[ofRows], sizes[ofDepth], sizes[ofColumns]}
}

func (c *contraction) plan(fold bool) plan {
	loop := func(part int) shape.Loop {
		dims := slices.Clone(c.dims)
		for axis := range dims {
			if c.part(axis, fold) != part {
				dims[axis] = 1
			}
		}
		return shape.NewStridedLoop(dims, c.strides[:]...)
	}
	return plan{*c, loop(ofBatch), loop(ofDepth), [2]shape.Loop{loop(ofRows), loop(ofColumns)}}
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

func (r run) tiledProduct(p plan) {
	args := struct {
		factors            [2][2]ptr
		out                ptr
		pairs, accumulate  int
		conjugate, deep    [2]int
		scale              float64
		lo, hi             int
		parts, share, size int
		batch              loop
		edges              [2]loop
		depth              loop
		axes               axes[[3]int]
	}{pairs: len(p.factors), accumulate: flag(p.accumulate), scale: p.scale, lo: p.lo, hi: p.hi, size: p.size}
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
	args.parts = r.parts(p.contraction, tiles*maxThreads, ceilDiv(args.depth.size, minDepth))
	args.share = ceilDiv(args.depth.size, args.parts)
	r.inParts(p.out, p.size, args.parts, func(out ptr) {
		args.out = out
		grid := device.Grid{Blocks: args.parts * tiles, Threads: tileSide * tileSide, Shared: r.bytes(2 * tileSide * (tile + 1))}
		launch(r, define(productKernel, "SPAN", span), grid, args)
	})
}

// parts returns how many parts to cut the depth into, so that the device is filled.
func (r run) parts(c contraction, threads, most int) int {
	if c.accumulate {
		return 1
	}
	return min(ceilDiv(r.Limits.Threads, threads), most)
}

func (r run) smallProduct(c contraction) {
	args := struct {
		factors             [2][2]ptr
		out                 ptr
		pairs               int
		conjugate           [2]int
		accumulate          int
		scale               float64
		lo, hi              int
		lanes, parts, share int
		size, inner         divisor
		step                [2]int
		outputs, outer      loop
		axes                axes[[4]int]
	}{pairs: len(c.factors), accumulate: flag(c.accumulate), scale: c.scale, lo: c.lo, hi: c.hi, lanes: 1, size: newDivisor(c.size)}
	copy(args.factors[:], c.factors)
	diagonal := make([]int, len(c.dims))
	if c.mask != backend.Full {
		copy(diagonal[len(diagonal)-3:], []int{-1, 1})
	}
	outputs, terms := shape.NewStridedLoop(c.dims, c.strides[left], c.strides[right], c.strides[result], diagonal).Partition(result)
	count, last := terms.Size(), len(terms.Dims)-1
	args.inner = newDivisor(terms.Dims[last])
	for f := range 2 {
		args.conjugate[f], args.step[f] = flag(c.conjugate[f]), terms.Strides[f][last]
	}
	terms.Dims = terms.Dims[:last]
	args.outputs = args.axes.add(loop{}, outputs)
	args.outer = args.axes.add(args.outputs, terms)

	// A warp shares an element whose terms lie side by side.
	if args.step[left] == 1 && args.inner.value >= warp {
		args.lanes = warp
	}
	args.parts = r.parts(c, c.size*args.lanes, ceilDiv(count, minShare*args.lanes))
	args.share = ceilDiv(count, args.parts)
	r.inParts(c.out, c.size, args.parts, func(out ptr) {
		args.out = out
		launch(r, productSmallKernel, threads(args.parts*c.size*args.lanes), args)
	})
}
