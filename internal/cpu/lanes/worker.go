package lanes

import (
	"runtime"
	"sync/atomic"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/cpu/parallel"
	"github.com/backsolve/backsolve/internal/cpu/pool"
)

const (
	// groupVectors is the size to aim for in a group's operands, so that they and the next group's fit a second cache with room to spare.
	groupVectors = 1536
	// streamBlocks is the least group of an algorithm that reads each cell only once or so.
	// It loses little to the caches, and gains by having blocks to overlap.
	streamBlocks = 4
)

// A worker takes a range of the batch through its scratch memory, a group of blocks at a time.
type worker struct {
	*Solver
	args            kernel.LaneArgs
	first           int // the group's first position in the batch
	members, blocks int // in the group
	scratch         []byte
	used            int    // bytes of scratch
	stage           []byte // holds a block's members side by side, if they do not lie so already
	screened        backend.Band
	limits          backend.Screen // for that outline
	lookahead
}

// run calls body on groups that cover a batch of count members. Body may reserve each
// operand's layout once, and does about steps multiplications for each member.
func (e *Solver) run(count, steps int, body func(*worker), operands ...*operand) {
	e.runGroups(1, count, steps, body, operands...)
}

// runGroups is run for groups of at least the given number of blocks.
func (e *Solver) runGroups(least, count, steps int, body func(*worker), operands ...*operand) {
	var block, member int
	for _, l := range operands {
		block, member = block+l.block, max(member, l.member)
	}
	blocks := (count + e.width - 1) / e.width
	if steps*e.cell <= block {
		least = max(least, streamBlocks)
	}
	perGroup := min(blocks, max(least, groupVectors*e.vector/block))
	groups, size := (blocks+perGroup-1)/perGroup, perGroup*e.width
	parts := e.cell / e.vector
	nanoseconds := perGroup * (steps*parts*parts/2 + block/e.vector)
	var pace atomic.Int64 // what one range has learned, for the next
	pace.Store(kernel.FullPace)
	parallel.For(groups, nanoseconds, func(lo, hi int) {
		memory := pool.Get[byte](perGroup*block + e.width*member + kernel.QuadBytes)
		w := &worker{Solver: e, scratch: memory[:perGroup*block], stage: memory[perGroup*block:]}
		w.spans, w.args.Pace = make([]span, 0, len(operands)), int(pace.Load())
		for group := lo; group < hi; group++ {
			w.first, w.used = group*size, 0
			w.members = min(size, count-w.first)
			w.blocks = min(perGroup, blocks-group*perGroup)
			w.args.Blocks = w.blocks
			w.lookAt(operands, w.first+size, size)
			body(w)
			w.adjustPace()
		}
		pace.Store(int64(w.args.Pace))
		pool.Put(memory)
	})
	runtime.KeepAlive(body) // and with it all that the kernels know only by address
}

// reserve returns scratch memory of arbitrary content.
func (w *worker) reserve(l *layout) grid {
	memory := w.scratch[w.used : w.used+w.blocks*l.block]
	w.used += len(memory)
	return w.grid(l, address(memory))
}

// zeros returns scratch memory that holds zeros.
func (w *worker) zeros(l *layout) grid {
	start := w.used
	g := w.reserve(l)
	clear(w.scratch[start:w.used])
	return g
}

// dot sets y = (y − x·m)/d, for a depth×width matrix m.
// It conjugates x if the sign is negative, and does not divide by the zero Line.
func (w *worker) dot(y, x kernel.Line, m grid, d kernel.Line, depth, width int, sign float64) {
	a := &w.args
	a.Y, a.X, a.M, a.Across, a.D = y, x, m.column(0, 0), m.right, d
	a.Depth, a.Width, a.Im = depth, width, sign
	w.call(w.kernels.Dot)
}

// copy sets n cells of y to those of x, with their imaginary parts scaled.
func (w *worker) copy(y, x kernel.Line, n int, im float64) {
	a := &w.args
	a.Y, a.X, a.Width, a.Re, a.Im = y, x, n, 1, im
	w.call(w.kernels.Copy)
}
