package lanes

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
)

// A Group runs this package's algorithms on matrices that its caller keeps interleaved, from one to the next.
// It serves one goroutine, and real types.
type Group struct {
	w            worker
	blocks       int
	first        int
	members      int
	ports, ahead []*operand // all, and those that are prefetched
}

// NewGroup returns a group with room for the given number of blocks.
func (e *Solver) NewGroup(blocks int) *Group {
	g := &Group{w: worker{Solver: e, scratch: make([]byte, 1)}, blocks: blocks}
	g.w.args.Pace = kernel.FullPace
	return g
}

// A Port moves the members of a batch, which lie side by side, to and from cells.
type Port struct{ operand }

// Slack is the number of cells past its own that loading a port may overwrite, and that storing it may read.
const Slack = kernel.QuadBytes / 4

// NewPort returns a port for count members of so many elements. If ahead, the group's algorithms prefetch the next members.
func (g *Group) NewPort(count, elements int, ahead bool) *Port {
	w := &g.w
	p := &Port{*w.operand(backend.Array{Type: w.typ, Shape: []int{count, 1, elements}}, []int{count}, backend.Full)}
	if bytes := w.width*p.member + kernel.QuadBytes; len(w.stage) < bytes {
		w.stage = make([]byte, bytes)
	}
	if g.ports = append(g.ports, &p.operand); ahead {
		g.ahead = append(g.ahead, &p.operand)
	}
	return p
}

// Point sets the memory of the port's batch.
func (p *Port) Point(data []byte) { p.data = data }

// Forget drops the ports' references to memory.
func (g *Group) Forget() {
	for _, p := range g.ports {
		p.data = nil
	}
}

// Start moves the group to some members of the batch.
func (g *Group) Start(first, members int) {
	if g.members > 0 {
		g.w.adjustPace()
	}
	g.first, g.members = first, members
	g.w.lookAt(g.ahead, first+members, members)
}

// Load interleaves the group's members in the cells at an address. Spare lanes repeat the last member.
func (g *Group) Load(cells uintptr, p *Port) {
	w := &g.w
	w.first, w.members, w.blocks = g.first, g.members, g.blocks
	w.loadTo(grid{at: cells, next: p.cols * w.cell}, &p.operand)
}

// Store is the reverse of Load.
func (g *Group) Store(p *Port, cells uintptr) {
	w := &g.w
	w.first, w.members, w.blocks = g.first, g.members, (g.members+w.width-1)/w.width
	w.store(&p.operand, grid{at: cells, next: p.cols * w.cell})
}

// on returns the worker for an algorithm on some blocks, which count from 0.
func (g *Group) on(blocks int) *worker {
	w := &g.w
	w.first, w.members, w.blocks, w.args.Blocks = 0, blocks*w.width, blocks, blocks
	return w
}

func gridOf(a kernel.Grid) grid { return grid{a.At, a.Down, a.Right, a.Next} }

// Cholesky overwrites l, of order n, with the factor of its lower triangle.
func (g *Group) Cholesky(blocks int, l kernel.Grid, n int) { g.on(blocks).cholesky(gridOf(l), n) }

// CholeskyGrad overwrites the cotangent s of the lower factor l with twice what [Solver.CholeskyGrad] gives.
func (g *Group) CholeskyGrad(blocks int, s, l kernel.Grid, n int) {
	g.on(blocks).choleskyGrad(gridOf(s), gridOf(l), n)
}

// Substitute overwrites the n×k matrix b with op(A)⁻¹·B, where A is the part t of a.
func (g *Group) Substitute(blocks int, b, a kernel.Grid, n, k int, t backend.Triangle, op backend.Op) {
	g.on(blocks).substitute(gridOf(b), gridOf(a), n, k, t, op)
}

// EachBad calls found with each block and lane in which a's diagonal has an element that is zero or not finite.
func (g *Group) EachBad(blocks int, a kernel.Grid, n int, found func(block, lane int)) {
	w := g.on(blocks)
	w.eachBad(gridOf(a), n, func(member, _ int) { found(member/w.width, member%w.width) })
}

// LUCells returns the number of cells that hold the pivots of a matrix of order n, and the number that LU needs for room.
func (e *Solver) LUCells(n int) (pivots, room int) {
	return (n*e.width + e.cell - 1) / e.cell, e.tallies(n).block / e.cell
}

func (g *Group) pivots(p kernel.Grid) grid { return grid{at: p.At, right: g.w.width, next: p.Next} }

// LU overwrites a with its factors, and calls suspect with each block and lane in which they fail their [backend.Screen].
func (g *Group) LU(blocks int, a, pivots, room kernel.Grid, n int, suspect func(block, lane int)) {
	w := g.on(blocks)
	w.eachBad(w.factor(gridOf(a), g.pivots(pivots), gridOf(room), n), 1, func(member, _ int) { suspect(member/w.width, member%w.width) })
}

// Solve overwrites the n×k matrix b with op(A)⁻¹·B, given what LU made of A.
func (g *Group) Solve(blocks int, b, lu, pivots kernel.Grid, n, k int, op backend.Op) {
	g.on(blocks).solve(gridOf(b), gridOf(lu), g.pivots(pivots), n, k, op)
}
