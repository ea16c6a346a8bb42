package linalg

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/shape"
)

// A mapping evaluates a formula at every index of the shape over, and sums it along
// the axes where out has a stride of 0. If there are any, out must be dense.
type mapping struct {
	formula   string // the body of formula in map.cu; a copy if empty
	constants [backend.MaxSteps]float64
	scale     *float64 // 1 if nil
	over      []int
	out       operand
	in        []operand
	band      *band // everything if nil
	greatest  bool  // takes the maximum in place of the sum
}

// An operand has a stride for each axis of a mapping.
type operand struct {
	at      ptr
	strides []int
}

func dense(at ptr, s, over []int) operand { return operand{at, shape.Strides(s, over)} }

// A band keeps the indices whose offset under strides lies in [lo, hi].
type band struct {
	strides []int
	lo, hi  int
}

// newBand bounds column − row, for the last two axes of over.
func newBand(over []int, lo, hi int) *band {
	return &band{shape.Join(make([]int, len(over)-2), -1, 1), lo, hi}
}

// minShare is the fewest terms that are worth a thread of their own.
const minShare = 32

func (r run) apply(m mapping) {
	var args struct {
		out                 ptr
		in                  [backend.MaxOperands]ptr
		constants           [backend.MaxSteps]float64
		scale               float64
		lo, hi              int
		lanes, parts, share int
		outputs, terms      loop
		axes                axes[[2 + backend.MaxOperands]int]
	}
	keep := cmp.Or(m.band, &band{make([]int, len(m.over)), math.MinInt, math.MaxInt})
	args.out, args.constants, args.scale, args.lo, args.hi = m.out.at, m.constants, *cmp.Or(m.scale, new(1.0)), keep.lo, keep.hi
	all := [][]int{m.out.strides, keep.strides}
	for i, in := range m.in {
		args.in[i], all = in.at, append(all, in.strides)
	}
	moving, still := shape.NewStridedLoop(m.over, all...).Partition(0)
	args.outputs = args.axes.add(loop{}, moving)
	args.terms = args.axes.add(args.outputs, still)
	outputs, terms := args.outputs.size, args.terms.size

	kernel := define(define(mapKernel, "OPERANDS", len(m.in)), "FORMULA", cmp.Or(m.formula, "return Load(0);"))
	if terms == 1 {
		launch(r, define(kernel, "SUM", 0), threads(outputs), args)
		return
	}

	// A warp shares an output whose terms lie side by side, and a long sum is cut into parts to fill the device.
	args.lanes = 1
	if last := len(still.Dims) - 1; len(m.in) > 0 && still.Strides[2][last] == 1 && still.Dims[last] >= warp {
		args.lanes = warp
	}
	args.parts = min(ceilDiv(r.Limits.Threads, outputs*args.lanes), ceilDiv(terms, minShare*args.lanes))
	args.share = ceilDiv(terms, args.parts)
	if m.greatest {
		kernel = define(kernel, "GREATEST", 1)
	}
	r.foldParts(m.greatest, m.out.at, outputs, args.parts, func(out ptr) {
		args.out = out
		launch(r, define(kernel, "SUM", 1), threads(args.parts*outputs*args.lanes), args)
	})
}

// inParts has queue write some partial results of the given size, and puts their sum in out.
func (r run) inParts(out ptr, size, parts int, queue func(out ptr)) {
	r.foldParts(false, out, size, parts, queue)
}

// foldParts is like inParts, but takes the maximum of the parts if greatest is set.
func (r run) foldParts(greatest bool, out ptr, size, parts int, queue func(out ptr)) {
	if parts == 1 {
		queue(out)
		return
	}
	partial, over := r.temporary(parts*size), []int{parts, size}
	queue(partial)
	r.apply(mapping{greatest: greatest, over: over, out: dense(out, over[1:], over), in: []operand{dense(partial, over, over)}})
}

// Map implements backend.Structure. Programs that differ only in
// their constants and shapes share a kernel.
func (b Backend) Map(p *backend.Program, operands ...backend.Array) (backend.Array, error) {
	over := shape.Pad(p.Over, len(p.Shape))
	m := mapping{over: over, greatest: p.Greatest}
	var formula strings.Builder
	for i, step := range p.Steps {
		var args []string
		switch step.Fn {
		case backend.Load:
			args = []string{fmt.Sprint(step.Args[0])}
		case backend.Const:
			args, m.constants[i] = []string{fmt.Sprint(i)}, step.Value
		default:
			for _, earlier := range step.Args[:step.Fn.Arity()] {
				args = append(args, fmt.Sprint("v", earlier))
			}
		}
		fmt.Fprintf(&formula, "[[maybe_unused]] const T v%d = %v(%s); ", i, step.Fn, strings.Join(args, ", "))
	}
	m.formula = fmt.Sprintf("%sreturn v%d;", &formula, len(p.Steps)-1)

	return b.fill(p.Type, p.Shape, func(r run, out ptr) {
		m.out = dense(out, p.Shape, over)
		for _, x := range operands {
			m.in = append(m.in, dense(r.address(x), x.Shape, over))
		}
		r.apply(m)
	})
}
