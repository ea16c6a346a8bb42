package lanes

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/shape"
)

// An operand is an array of matrices on its way into or out of lanes.
type operand struct {
	layout
	data       []byte
	rows, cols int
	count      int        // of positions in the batch
	stride     int        // bytes between their members, or uneven
	loop       shape.Loop // finds the members, if they are uneven
	re, im     float64    // scale the two parts of an element as it moves
	plusZero   bool       // turns −0 into 0 as it moves, which scaling does anyway
}

const uneven = -1

// operand describes the part t of each member of a, broadcast to the given batch.
func (e *Solver) operand(a backend.Array, batch []int, t backend.Triangle) *operand {
	own, rows, cols := shape.Split(a.Shape)
	o := &operand{layout: e.layout(rows, cols, t), data: a.Host, rows: rows, cols: cols, count: shape.Size(batch), re: 1, im: 1}
	switch shape.Size(own) {
	case 1: // The batch shares it.
	case o.count:
		o.stride = o.member
	default:
		o.stride, o.loop = uneven, shape.NewLoop(batch, own)
	}
	return o
}

// result describes the whole of a, and returns its batch shape.
func (e *Solver) result(a backend.Array) (*operand, []int) {
	batch, _, _ := shape.Split(a.Shape)
	return e.operand(a, batch, backend.Full), batch
}

// imaginarySign is what op multiplies every second real number of an array by.
func (e *Solver) imaginarySign(op backend.Op) float64 {
	if op.Conjugates() && e.typ.IsComplex() {
		return -1
	}
	return 1
}

// at returns the member at a position in the batch.
func (o *operand) at(position int) []byte {
	if o.stride == uneven {
		return o.data[o.loop.Offset(0, position)*o.member:][:o.member]
	}
	return o.data[position*o.stride:][:o.member]
}

// direct is the number of the group's blocks that a kernel can move straight to or from o. They
// must be full, and evenly spaced. A quad overruns a member that is shorter than itself,
// which is harmless only if members of this group follow.
func (w *worker) direct(o *operand) int {
	switch {
	case o.stride == uneven:
		return 0
	case o.member >= kernel.QuadBytes:
		return w.members / w.width
	case o.stride == 0:
		return 0
	}
	return max(0, w.members-kernel.QuadBytes/o.member) / w.width
}

// load interleaves the group's members of o in scratch memory.
func (w *worker) load(o *operand) grid {
	g := w.reserve(&o.layout)
	w.loadTo(g, o)
	return g
}

// loadTo interleaves the group's members of o. Spare lanes repeat the last member.
func (w *worker) loadTo(g grid, o *operand) {
	direct := w.direct(o)
	w.moveDirect(w.kernels.Pack, g, o, direct)
	for block := direct; block < w.blocks; block++ {
		for lane := range w.width {
			copy(w.stage[lane*o.member:], o.at(w.first+min(block*w.width+lane, w.members-1)))
		}
		w.move(w.kernels.Pack, g, o, block, 1, address(w.stage), o.member)
	}
}

// store writes g to the group's members of o.
func (w *worker) store(o *operand, g grid) {
	direct := w.direct(o)
	w.moveDirect(w.kernels.Unpack, g, o, direct)
	for block := direct; block < w.blocks; block++ {
		w.move(w.kernels.Unpack, g, o, block, 1, address(w.stage), o.member)
		first := block * w.width
		copy(o.data[(w.first+first)*o.member:], w.stage[:min(w.width, w.members-first)*o.member])
	}
}

func (w *worker) moveDirect(move func(*kernel.LaneArgs), g grid, o *operand, blocks int) {
	if blocks > 0 {
		w.move(move, g, o, 0, blocks, address(o.data[w.first*o.stride:]), o.stride)
	}
}

func (w *worker) move(move func(*kernel.LaneArgs), g grid, o *operand, first, blocks int, members uintptr, stride int) {
	a := &w.args
	a.Y = kernel.Line{At: g.at + uintptr(first*g.next), Next: g.next}
	a.X = kernel.Line{At: members, Step: stride, Next: stride * w.width}
	a.M.At, a.Depth, a.Width, a.Blocks = address(o.pieces), o.squares, len(o.pieces)-o.squares, blocks
	a.Re, a.Im, a.Scaled = o.re, o.im, o.re != 1 || o.im != 1 || o.plusZero
	w.call(move)
	a.Blocks = w.blocks
}
