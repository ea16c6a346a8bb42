package main

import (
	"slices"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"

	"github.com/backsolve/backsolve/internal/cpu/kernel/_asm/vec"
)

// A vectorSolver writes a substitution that interleaves each tile of A in registers, and uses it there.
type vectorSolver struct {
	upper, transposed bool

	gen
	side, size  int // elements in a tile's row, and bytes in an element
	direction   int // −1 if the last unknown is found first
	member, row stride
	bad         vec.Reg
}

// A span is the rows or columns of a tile from lo up to hi.
type span struct{ lo, hi int }

func (s vectorSolver) write(g gen) {
	s.gen, s.side, s.size, s.direction = g, 4/g.parts, g.Size*g.parts, 1
	if s.upper != s.transposed {
		s.direction = -1
	}
	s.member, s.row, s.bad, s.ahead = newStride(g.field("MemberBytes")), newStride(g.field("RowBytes")), g.Zero(), vec.Copy(g.field("Ahead"))
	vec.Repeat(g.field("Blocks"), func() {
		g.tiles(s.side, s.solveTile)
		ADDQ(s.blockOf(s.member), g.field("A"))
		vectors := s.blockOf(s.row)
		ADDQ(vectors, g.field("B"))
		ADDQ(vectors, g.field("X"))
	})
	MOVQ(g.MaskBits(vec.Mask{Register: s.bad}), g.field("Bad"))
}

func (s vectorSolver) blockOf(each stride) vec.Int { return scaled(each.once, s.Lanes()) }

func scaled(x Op, factor int) vec.Int {
	r := GP64()
	IMUL3Q(I32(factor), x, r)
	return r
}

// solveTile finds the next few unknowns, after the given number of them.
func (s vectorSolver) solveTile(found Op, width int) {
	own := span{0, width} // a narrow tile is the last, and lies against the one before
	if s.direction < 0 {
		own = span{s.side - width, s.side}
	}
	vector := func(field string) vec.Int {
		p := scaled(found, s.direction*s.size)
		ADDQ(s.field(field), p)
		return p
	}
	x := s.conjugated(s.run(vector("B"), s.row, own), own)

	// The tiles beside the diagonal one lie along its rows, or if A is transposed, down its columns.
	across, along := Op(s.row.once), scaled(s.row.once, s.direction*s.side)
	if s.transposed {
		across = vec.Copy(U32(s.size))
	} else {
		along = vec.Copy(I32(s.direction * s.side * s.size))
	}
	tile, known := scaled(found, s.direction), vec.Copy(s.field("Scratch"))
	IMULQ(across, tile)
	ADDQ(s.field("A"), tile)
	vec.Chunks(vec.Copy(found), s.side, func() {
		s.subtract(x, own, tile, known)
		s.lookAhead(2 * width * s.side)
		ADDQ(along, tile)
		ADDQ(U32(s.side*s.parts*s.Bytes), known)
	})
	s.substitute(x, own, tile)
	s.lookAhead(width * width)

	if width == s.side {
		for i := range x {
			s.store(s.cell(known, i), x[i])
		}
	}
	to := s.row.from(vector("X"), s.Lanes())
	s.StoreRun(func(i int) Mem { return to(i).Offset(own.lo * s.size) }, slices.Concat(s.conjugated(x, own)...))
}

func (s vectorSolver) cell(p vec.Int, i int) Mem { return vec.At(p).Offset(i * s.parts * s.Bytes) }

// subtract takes from x what a tile makes of the unknowns already found.
func (s vectorSolver) subtract(x []number, own span, tile, known vec.Int) {
	rows, columns := own, span{0, s.side}
	if s.transposed {
		rows, columns = columns, rows
	}
	for i := rows.lo; i < rows.hi; i++ {
		a := s.tileRow(tile, i, columns)
		if s.transposed {
			s.axpy(x, a, s.load(s.cell(known, i)), columns)
			continue
		}
		for j := range a {
			s.mulSubRow(x[i:i+1], a[j], func(int) Mem { return s.cell(known, j) })
		}
	}
}

// axpy does xⱼ −= aⱼ·factor over a span.
func (s vectorSolver) axpy(x, a []number, factor number, over span) {
	for j := over.lo; j < over.hi; j++ {
		s.mulSub(x[j], a[j], factor)
	}
}

// substitute solves with the diagonal tile, a stored row at a time.
func (s vectorSolver) substitute(x []number, own span, tile vec.Int) {
	quad := vec.QuadBytes / s.size
	for step := range own.hi - own.lo {
		i := own.lo + step
		if s.direction < 0 {
			i = own.hi - 1 - step
		}
		// Whole quads cost less to read than the row's part of the triangle alone.
		beside, read := span{own.lo, i}, span{own.lo, min(own.hi, own.lo+((i-own.lo)/quad+1)*quad)}
		if s.upper {
			beside, read = span{i + 1, own.hi}, span{max(own.lo, own.hi-((own.hi-1-i)/quad+1)*quad), own.hi}
		}
		a := s.tileRow(tile, i, read)
		for j := beside.lo; j < beside.hi && !s.transposed; j++ {
			s.mulSub(x[i], a[j], x[j])
		}
		CMPB(s.field("Unit"), U8(0))
		vec.Unless(JNE, func() {
			s.assign(x[i], s.divider(a[i])(x[i]))
			s.Move(s.bad, s.Or(s.bad, s.isBad(a[i]).Register))
		})
		if s.transposed {
			s.axpy(x, a, x[i], beside)
		}
	}
}

func (s vectorSolver) tileRow(tile vec.Int, i int, columns span) []number {
	if i > 0 {
		tile = vec.Address(s.row.from(tile, s.side)(i))
	}
	return s.run(tile, s.member, columns)
}

// run interleaves some adjacent elements of each lane's member. It returns them at their own indices.
func (s vectorSolver) run(p vec.Int, apart stride, columns span) []number {
	lane := apart.from(p, s.Lanes())
	reals := s.LoadRun(func(i int) Mem { return lane(i).Offset(columns.lo * s.size) }, (columns.hi-columns.lo)*s.parts)
	x := make([]number, columns.lo, columns.hi)
	for parts := range slices.Chunk(reals, s.parts) {
		x = append(x, parts)
	}
	return x
}

// conjugated serves conj(A)·x = b, which is A·conj(x) = conj(b).
func (s vectorSolver) conjugated(x []number, own span) []number {
	conjugate := s.conjugator()
	x = slices.Clone(x)
	for i := own.lo; i < own.hi; i++ {
		x[i] = conjugate(x[i])
	}
	return x
}

// lookAhead prefetches the memory of some cells, in order, since the CPU cannot foresee a walk through tiles.
func (s vectorSolver) lookAhead(cells int) {
	bytes := cells * s.parts * s.Bytes
	for at := 0; at < bytes; at += cacheLine {
		PREFETCHT0(vec.At(s.ahead).Offset(at))
	}
	ADDQ(U32(bytes), s.ahead)
}
