package lanes

import (
	"runtime"
	"sync/atomic"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/cpu/parallel"
	"github.com/backsolve/backsolve/internal/cpu/pool"
	"github.com/backsolve/backsolve/internal/shape"
)

// leastLookahead is the bytes that a thread gets through while one request goes to memory, and some to spare.
const leastLookahead = 2048

// FillsVectors reports whether an array of shape s has enough members for the kernels that read them directly,
// which have fewer lanes and little to set up. It is false for a nil Solver.
func (e *Solver) FillsVectors(s []int) bool {
	return e != nil && shape.Size(s[:len(s)-2]) >= kernel.DirectBytes/e.typ.Real().Size()
}

// solveVectors is TriangularSolve for one right-hand side, when no operand is broadcast. That reads each element
// of A once, which does not repay a copy in scratch memory. It reports whether every pivot was good.
func (e *Solver) solveVectors(x, a, b backend.Array, t backend.Triangle, op backend.Op) (good bool) {
	n, size, lanes := a.Shape[len(a.Shape)-1], e.typ.Size(), kernel.DirectBytes/e.typ.Real().Size()
	row, member := n*size, n*n*size
	count := len(x.Host) / row
	solve := e.vectorKernel(t, op)
	start := 0 // of the first tile, which may lie before a member that is smaller
	if t.IsUpper() != op.Transposes() {
		start = n - kernel.TileReals*e.typ.Real().Size()/size
	}

	var bad atomic.Bool
	blocks := count / lanes
	parallel.For(blocks, 10+lanes*member/32, func(lo, hi int) {
		scratch := pool.Get[byte](lanes * row)
		args := kernel.VectorArgs{
			MemberBytes: member, RowBytes: row, Width: n, Scratch: address(scratch), Im: e.imaginarySign(op), Unit: t.IsStrict(),
		}
		run := func(first, blocks int) {
			matrix, vector := address(a.Host[first*member:]), uintptr(first*row+start*size)
			args.A, args.B, args.X = matrix+uintptr(start*(row+size)), address(b.Host)+vector, address(x.Host)+vector
			args.Blocks, args.Ahead = blocks, matrix+uintptr(max(lanes*member, leastLookahead))
			if solve(&args); args.Bad != 0 {
				bad.Store(true)
			}
		}
		run(lo*lanes, hi-lo)
		if hi == blocks && count%lanes != 0 {
			run(count-lanes, 1) // overlaps the block before
		}
		pool.Put(scratch)
	})
	runtime.KeepAlive([]backend.Array{x, a, b})
	return !bad.Load()
}

func (e *Solver) vectorKernel(t backend.Triangle, op backend.Op) func(*kernel.VectorArgs) {
	switch {
	case t.IsUpper() && op.Transposes():
		return e.kernels.UpperTransposedVector
	case t.IsUpper():
		return e.kernels.UpperVector
	case op.Transposes():
		return e.kernels.LowerTransposedVector
	}
	return e.kernels.LowerVector
}
