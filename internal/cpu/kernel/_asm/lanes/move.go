package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"

	"github.com/backsolve/backsolve/internal/cpu/kernel/_asm/vec"
)

// scaler returns a function that scales vectors in place, by Re and Im in turn.
func (g gen) scaler() func([]vec.Reg) []vec.Reg {
	scales, zero := []vec.Reg{g.scale(g.field("Re")), g.scale(g.field("Im"))}, g.Zero()
	return func(x []vec.Reg) []vec.Reg {
		for i := range x {
			g.Horner(x[i], scales[i%2], zero)
		}
		return x
	}
}

func (g gen) pack() {
	scale := g.scaler()
	g.quads(func(member func(int) Mem, cells Mem) { g.store(cells, scale(g.LoadColumns(member))) })
}

func (g gen) unpack() {
	scale := g.scaler()
	g.quads(func(member func(int) Mem, cells Mem) {
		x := make([]vec.Reg, g.QuadLanes())
		for i := range x {
			x[i] = g.Load(cells.Offset(i * g.Bytes))
		}
		g.StoreColumns(member, scale(x))
	})
}

// quads runs body on each listed quad of each block. It jumps from member to member, which
// the CPU cannot foresee, so it prefetches in order. A triangle has half a matrix's quads.
func (g gen) quads(body func(member func(int) Mem, cells Mem)) {
	members, cells := g.line("X"), g.line("Y")
	stride := vec.Copy(members.step)
	stride3 := vec.Triple(stride)
	g.blocks(func() {
		quad, ahead := vec.Copy(g.field("M")), vec.Copy(g.field("Across"))
		ADDQ(members.p, ahead)
		vec.Repeat(g.field("Width"), func() {
			inMember, inBlock := GP64(), GP64()
			MOVLQZX(vec.At(quad), inMember)
			MOVLQZX(vec.At(quad).Offset(4), inBlock)
			ADDQ(members.p, inMember)
			body(vec.Strided(inMember, stride, stride3, g.Lanes()), cells.head().Idx(inBlock, 1))
			ADDQ(U8(8), quad)
			for at := 0; at < 2*vec.QuadBytes*g.Lanes(); at += cacheLine {
				PREFETCHT0(vec.At(ahead).Offset(at))
			}
			ADDQ(g.field("M").Offset(8), ahead)
		})
	}, members, cells)
}

func (g gen) copy() {
	y, x, scale := g.line("Y"), g.line("X"), g.scaler()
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
