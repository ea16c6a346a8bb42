package lanes

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
)

// A Slot numbers one of the matrices that a Workspace has for each member.
type Slot int

// H stands for the adjoint of s, where a method allows that.
func (s Slot) H() Slot { return ^s }

// Split returns the slot that s reads, and whether it stands for the adjoint.
func (s Slot) Split() (stored Slot, adjoint bool) { return max(s, ^s), s < 0 }

// Dims is the shape of a slot.
type Dims struct{ Rows, Cols int }

// A Workspace lets an iteration that is written elsewhere compute on a group of members.
// Its lists have a number for each lane. No result may share a slot with an operand.
type Workspace struct {
	*worker
	out    *operand
	slots  []held
	number grid // a cell for a number of each member's, and one for a constant
	sums   grid // a cell for each row
	pivots grid
}

// held is a matrix in a workspace.
type held struct {
	grid
	Dims
}

// Iterate calls body on groups that cover x's batch. The first slots hold the operands, and the rest have
// arbitrary content. Body does about steps multiplications for each member, and must end with Store.
func (e *Solver) Iterate(x backend.Array, operands []backend.Array, slots []Dims, steps int, body func(*Workspace)) {
	out, batch := e.result(x)
	out.plusZero = true // A zero's sign may depend on the steps that the other lanes took.
	all, order := make([]*operand, len(slots), len(slots)+4), 0
	for i, d := range slots {
		switch order = max(order, d.Rows); {
		case i < len(operands):
			all[i] = e.operand(operands[i], batch, backend.Full)
		case d == Dims{out.rows, out.cols}:
			all[i] = &operand{layout: out.layout}
		default:
			all[i] = &operand{layout: e.layout(d.Rows, d.Cols, backend.Full)}
		}
	}
	number, column := e.room(2), e.room(order)
	e.run(out.count, steps, func(w *worker) {
		s := &Workspace{worker: w, out: out, slots: make([]held, len(slots))}
		for i, d := range slots {
			if s.slots[i] = (held{w.reserve(&all[i].layout), d}); i < len(operands) {
				w.loadTo(s.slots[i].grid, all[i])
			}
		}
		s.number, s.sums, s.pivots = w.zeros(&number.layout), w.reserve(&column.layout), w.reserve(&column.layout)
		s.pivots.right = w.width
		body(s)
	}, append(all, out, number, column, column)...)
}

// Members returns the group's place in the batch. Its lanes may be more than its members.
func (s *Workspace) Members() (first, count, lanes int) {
	return s.first, s.members, s.blocks * s.width
}

// Store writes the group's results.
func (s *Workspace) Store(x Slot) { s.store(s.out, s.slots[x].grid) }

// read returns a slot as a factor, with the sign of its imaginary parts.
func (s *Workspace) read(a Slot) (m held, sign float64) {
	a, adjoint := a.Split()
	if m = s.slots[a]; adjoint {
		return m.turned(), s.imaginarySign(backend.Adjoint)
	}
	return m, 1
}

func (m held) turned() held { return held{m.transposed(), Dims{m.Cols, m.Rows}} }

// cells is the number in a block of a slot, with any padding.
func (s *Workspace) cells(a Slot) int { return s.slots[a].Rows * s.slots[a].down / s.cell }

// constant returns a row that has the value in every place.
func (s *Workspace) constant(value float64) grid {
	s.fill(s.number.row(0, 1), 1, value)
	return repeated(s.number.from(0, 1))
}

// Clear sets C to 0.
func (s *Workspace) Clear(c Slot) { s.clear(s.slots[c].grid) }

// Copy sets C to a multiple of A, which may be an adjoint.
func (s *Workspace) Copy(c, a Slot, factor float64) {
	to, args := s.slots[c], &s.args
	from, sign := s.read(a)
	rows, width := to.Rows, to.Cols
	if a >= 0 {
		rows, width = 1, s.cells(c)
	}
	for i := range rows {
		args.Y, args.X, args.Width, args.Re, args.Im = to.row(i, 0), from.row(i, 0), width, factor, sign*factor
		s.call(s.kernels.Copy)
	}
}

// Add adds a multiple of A to C.
func (s *Workspace) Add(c, a Slot, factor float64) {
	s.dot(s.slots[c].row(0, 0), s.constant(-factor).row(0, 0), s.slots[a].grid, kernel.Line{}, 1, s.cells(c), 1)
}

// Shift adds a multiple of the identity to C.
func (s *Workspace) Shift(c Slot, value float64) {
	m, minusOne := s.slots[c], s.number.row(0, 0)
	s.fill(minusOne, 1, -1)
	s.dot(m.diagonal(), minusOne, s.constant(value), kernel.Line{}, 1, m.Rows, 1)
}

// Scale multiplies each member of C by its factor.
func (s *Workspace) Scale(c Slot, factors []float64) {
	s.numbers(s.number, factors, false)
	m := s.slots[c]
	s.onColumns(s.real.kernels.Scale, grid{m.at, s.vector, 0, m.next}, m.Rows*m.down/s.vector, 1, s.number.row(0, 0))
}

// Normalize multiplies C by a power of two that brings its elements near 1, and
// reports that factor. It multiplies by NaN if an element is not finite.
func (s *Workspace) Normalize(c Slot, factors []float64) {
	m := s.slots[c]
	s.onColumns(s.kernels.Normalize, m.transposed(), m.Cols, m.Rows, s.number.row(0, 0))
	s.numbers(s.number, factors, true)
}

// shortSum is the most terms in a sum whose latency the next block's sum hides.
const shortSum = 48

// SquaredNorms reports Σ |aᵢⱼ|².
func (s *Workspace) SquaredNorms(a Slot, norms []float64) {
	m, total := s.slots[a], s.sums.row(0, 0)
	s.clear(s.sums)
	if size := m.Rows * m.Cols; size <= shortSum && s.cells(a) == size {
		s.dot(total, m.row(0, 0), m.transposed(), kernel.Line{}, size, 1, -1)
	} else {
		for block := range s.blocks {
			rows, sums := m.rowsOf(block), s.sums.transposed().rowsOf(block)
			s.args.Blocks = m.Rows
			s.dot(sums.row(0, 0), rows.row(0, 0), rows.transposed(), kernel.Line{}, m.Cols, 1, -1)
		}
		s.args.Blocks = s.blocks
		s.dot(total, s.constant(-1).row(0, 0), s.sums.from(0, 1).transposed(), kernel.Line{}, m.Rows-1, 1, 1)
	}
	s.numbers(s.sums, norms, true)
	for i, x := range norms {
		norms[i] = -x
	}
}

// rowsOf returns one block of g as a grid whose blocks are its rows.
func (g grid) rowsOf(block int) grid {
	return grid{g.at + uintptr(block*g.next), g.down, g.right, g.down}
}

// Subtract sets C ← C − A·B. One of A and B may be an adjoint. If hermitian is set, the result is
// known to be Hermitian, and is made exactly so from one triangle.
func (s *Workspace) Subtract(c, a, b Slot, hermitian bool) {
	to := s.slots[c]
	left, sign := s.read(a)
	right, rightSign := s.read(b)
	if rightSign < 0 { // Dot conjugates only its left factor.
		to, left, right, sign = to.turned(), right.turned(), left.turned(), rightSign
	}
	if to.Rows > s.blocks {
		s.subtractByBlocks(to, left, right, sign, hermitian)
	} else {
		for i := range to.Rows {
			width := to.Cols
			if hermitian {
				width = i + 1
			}
			s.dot(to.row(i, 0), left.row(i, 0), right.grid, kernel.Line{}, left.Cols, width, sign)
		}
	}
	if hermitian {
		s.mirror(to.grid, to.Rows)
	}
}

// subtractByBlocks gives each call all the rows of one block, which makes fewer calls when the blocks are few.
func (s *Workspace) subtractByBlocks(c, a, b held, sign float64, lower bool) {
	width := c.Cols
	if lower {
		width = panel / 2
	}
	for block := range s.blocks {
		to, left, right := c.rowsOf(block), a.rowsOf(block), b.rowsOf(block)
		right.next = 0
		for j := 0; j < c.Cols; j += width {
			s.args.Blocks = c.Rows - j
			s.dot(to.row(j, j), left.row(j, 0), right.from(0, j), kernel.Line{}, a.Cols, min(width, c.Cols-j), sign)
		}
	}
	s.args.Blocks = s.blocks
}

// Factor overwrites A with its LU factors. A singular member spoils its own solutions.
func (s *Workspace) Factor(a Slot) { s.eliminate(s.slots[a].grid, s.pivots, s.slots[a].Rows) }

// Solve sets X ← A⁻¹·X, for the A that was factored last.
func (s *Workspace) Solve(a, x Slot) {
	m := s.slots[x]
	s.solve(m.grid, s.slots[a].grid, s.pivots, m.Rows, m.Cols, backend.Plain)
}

// numbers moves a list, with a number for each lane, to the real parts of a reserved grid's first cells, or from there.
func (w *worker) numbers(g grid, list []float64, get bool) {
	memory := w.scratch[g.at-address(w.scratch):]
	for block := range w.blocks {
		cell, list := memory[block*g.next:][:w.vector], list[block*w.width:][:w.width]
		switch double := w.typ.Real() == backend.Float64; {
		case double && get:
			copy(list, view[float64](cell))
		case double:
			copy(view[float64](cell), list)
		case get:
			convert(list, view[float32](cell))
		default:
			convert(view[float32](cell), list)
		}
	}
}

func convert[To, From float32 | float64](to []To, from []From) {
	for i, x := range from {
		to[i] = To(x)
	}
}
