package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"

	"github.com/backsolve/backsolve/internal/cpu/kernel/_asm/vec"
)

// A scaler multiplies vectors in place.
type scaler func([]vec.Reg) []vec.Reg

// scaler multiplies by the given vectors in turn.
func (g gen) scaler(scales ...vec.Reg) scaler {
	zero := g.Zero()
	return func(x []vec.Reg) []vec.Reg {
		for i := range x {
			g.Horner(x[i], scales[i%len(scales)], zero)
		}
		return x
	}
}

// scaledOrNot writes body twice, since scaling would be a sixth of a move's work. Cells
// have Re and Im in alternate vectors, and members in alternate lanes.
func (g gen) scaledOrNot(body func(cells, members scaler)) {
	CMPB(g.field("Scaled"), U8(0))
	vec.Unless(JEQ, func() {
		re, im := g.scale(g.field("Re")), g.scale(g.field("Im"))
		body(g.scaler(re, im), g.scaler(g.Alternate(re, im)))
		g.leave()
	})
	same := func(x []vec.Reg) []vec.Reg { return x }
	body(same, same)
}

func (g gen) pack() {
	g.scaledOrNot(func(scale, _ scaler) {
		quad := func(member func(int) Mem, cells Mem) { g.store(cells, scale(g.LoadColumns(member))) }
		g.pieces(quad, func(member func(int) Mem, cells Mem) {
			g.transposeSquare(member, func(first int, columns []vec.Reg) { g.store(cells.Offset(first*g.Bytes), scale(columns)) })
		})
	})
}

// unpack transposes a square by its loads, because stores are the scarcer.
func (g gen) unpack() {
	g.scaledOrNot(func(scaleCells, scaleMembers scaler) {
		g.pieces(func(member func(int) Mem, cells Mem) {
			x := make([]vec.Reg, g.QuadLanes())
			for i := range x {
				x[i] = g.Load(cells.Offset(i * g.Bytes))
			}
			g.StoreColumns(member, scaleCells(x))
		}, func(member func(int) Mem, cells Mem) {
			g.transposeSquare(func(j int) Mem { return cells.Offset(j * g.Bytes) }, func(first int, rows []vec.Reg) {
				for i, x := range scaleMembers(rows) {
					g.Store(member(first+i), x)
				}
			})
		})
	})
}

// transposeSquare hands the columns of a square of vectors to take, as many at a time as the registers allow.
func (g gen) transposeSquare(row func(i int) Mem, take func(first int, columns []vec.Reg)) {
	load := vec.BySet(g.Vec, g.LoadColumns, g.LoadWideColumns)
	for first := 0; first < g.Lanes(); {
		columns := load(func(i int) Mem { return row(i).Offset(first * g.Size) })
		take(first, columns)
		first += len(columns)
	}
}

// pieces moves the listed quads and squares of each block.
func (g gen) pieces(quad, square func(member func(int) Mem, cells Mem)) {
	members, cells := g.line("X"), g.line("Y")
	apart := newStride(members.step)
	g.blocks(func() {
		piece := vec.Copy(g.field("M"))
		each := func(count Mem, bytes int, move func(func(int) Mem, Mem)) {
			vec.RepeatAny(count, func() {
				inMember, inBlock := GP64(), GP64()
				MOVLQZX(vec.At(piece), inMember)
				MOVLQZX(vec.At(piece).Offset(4), inBlock)
				ADDQ(members.p, inMember)
				move(apart.from(inMember, g.Lanes()), cells.head().Idx(inBlock, 1))
				ADDQ(U8(8), piece)
				g.prefetch(bytes * g.Lanes())
			})
		}
		each(g.field("Depth"), g.Bytes, square)
		each(g.field("Width"), vec.QuadBytes, quad)
	}, members, cells)
}

func (g gen) copy() {
	y, x, scale := g.line("Y"), g.line("X"), g.scaler(g.scale(g.field("Re")), g.scale(g.field("Im")))
	g.blocks(func() {
		from := x.fork()
		y.each(g.field("Width"), func(cell Mem) {
			g.store(cell, scale(g.load(from.head())))
			from.advance()
		})
	}, y, x)
}

func (g gen) swap() {
	g.tiles(8, func(first Op, width int) {
		y, keys, rows := g.line("Y"), g.line("X"), g.line("M")
		skip(y.p, first, vec.Copy(U32(g.Bytes)))
		one := g.Bits(1)
		g.blocks(func() {
			top := make([]vec.Reg, width)
			for j := range top {
				top[j] = g.Load(y.head().Offset(j * g.Bytes))
			}
			key, turn, list := g.loadBytes(keys.head()), g.Load(one), vec.Copy(rows.p)
			vec.Repeat(g.field("Depth"), func() {
				row := GP64()
				MOVBQZX(vec.At(list), row)
				IMULQ(g.field("Across"), row)
				ADDQ(y.p, row)
				chosen := g.EqualInt(key, turn)
				for j := range top {
					other := g.Load(vec.At(row).Offset(j * g.Bytes))
					g.Store(vec.At(row).Offset(j*g.Bytes), g.Select(chosen, top[j], other))
					g.MoveIf(top[j], chosen, other)
				}
				g.Move(turn, g.AddInt(turn, one))
				INCQ(list)
			})
			g.store(y.head(), top)
		}, y, keys, rows)
	})
}

// loadBytes reads a byte into each lane.
func (g gen) loadBytes(src Mem) vec.Reg {
	x := g.New()
	vec.BySize(g.Vec, VPMOVZXBD, VPMOVZXBQ)(src, x)
	return x
}

// storeBytes undoes loadBytes.
func (g gen) storeBytes(dst Mem, x vec.Reg) {
	if g.AVX512() {
		vec.BySize(g.Vec, VPMOVDB, VPMOVQB)(x, dst)
		return
	}
	narrow := XMM()
	VEXTRACTI128(U8(1), x, narrow)
	VPACKUSDW(narrow, x.AsX(), narrow)
	if g.Size == 8 {
		VPACKUSDW(narrow, narrow, narrow)
	}
	VPACKUSWB(narrow, narrow, narrow)
	vec.BySize(g.Vec, VMOVSD, VMOVSS)(narrow, dst)
}

// stream writes whole cache lines, which the CPU then need not read first.
func (g gen) stream() {
	to, from := vec.Copy(g.field("Y")), vec.Copy(g.field("X"))
	vec.Repeat(g.field("Width"), func() {
		for at := 0; at < cacheLine; at += g.Bytes {
			VMOVNTPS(g.Load(vec.At(from).Offset(at)), vec.At(to).Offset(at))
		}
		ADDQ(U8(cacheLine), from)
		ADDQ(U8(cacheLine), to)
	})
}
