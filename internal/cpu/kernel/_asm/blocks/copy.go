package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"

	"github.com/backsolve/backsolve/internal/cpu/kernel/_asm/vec"
)

// copy emits kernel.Copy. It prefetches four rows ahead, since a short row ends before the hardware prefetcher starts.
func (g gen) copy() {
	g.Text("copy", fmt.Sprintf("func(m, n int, dst *%s, dstRow, dstPanel int, src *%[1]s, srcRow int, scale float64)", g.Element()))
	dst, dstRow, dstPanel := vec.Arg("dst"), g.ArgBytes("dstRow"), g.ArgBytes("dstPanel")
	src, srcRow, width, scale := vec.Arg("src"), g.ArgBytes("srcRow"), g.ArgBytes("n"), g.scale()
	vec.Repeat(vec.ArgAt("m"), func() {
		to, from, rest := vec.Copy(dst), vec.Copy(src), vec.Copy(width)
		vectors := func(count int) {
			for offset := 0; offset < count*g.Bytes; offset += g.Bytes {
				if offset%64 == 0 {
					PREFETCHT0(vec.At(from).Offset(offset).Idx(srcRow, 4))
					PREFETCHT0(vec.At(to).Offset(offset).Idx(dstRow, 4))
				}
				g.Store(vec.At(to).Offset(offset), g.Mul(scale, vec.At(from).Offset(offset)))
			}
			ADDQ(U32(count*g.Bytes), from)
		}
		chunks := func(count int, step Op) {
			loop := vec.NewLabel("copy")
			Label(string(loop))
			CMPQ(rest, U32(count*g.Bytes))
			vec.Unless(JLT, func() {
				vectors(count)
				ADDQ(step, to)
				SUBQ(U32(count*g.Bytes), rest)
				JMP(loop)
			})
		}
		chunks(g.tileVectors(), dstPanel)
		chunks(1, U32(g.Bytes))
		g.eachPiece(rest, g.Bytes/2, func(bytes int) {
			x, factor := piece(bytes), scale.AsX()
			if bytes == 32 {
				factor = scale.AsY()
			}
			move(bytes)(vec.At(from), x)
			vec.BySize(g.Vec, VMULPS, VMULPD)(factor, x, x)
			move(bytes)(x, vec.At(to))
			ADDQ(Imm(uint64(bytes)), from)
			ADDQ(Imm(uint64(bytes)), to)
		})
		ADDQ(dstRow, dst)
		ADDQ(srcRow, src)
	})
	vec.Leave()
}

// An axis is a dimension of the source: its length, a block's extent along it,
// and its strides in bytes in the source and in the destination.
type axis struct {
	length   Mem
	side     int
	src, dst vec.Int
}

// cover runs body on each block along x. The last block overlaps its neighbour, so no remainder loop is needed.
func (x axis) cover(src, dst vec.Int, body func(src, dst vec.Int)) {
	src, dst = vec.Copy(src), vec.Copy(dst)
	rest, again := vec.Copy(x.length), vec.NewLabel("cover")
	move := func(steps Op) {
		for _, p := range [][2]vec.Int{{src, x.src}, {dst, x.dst}} {
			distance := vec.Copy(steps)
			IMULQ(p[1], distance)
			ADDQ(distance, p[0])
		}
	}
	Label(string(again))
	vec.Chunks(rest, x.side, func() {
		body(src, dst)
		LEAQ(vec.At(src).Idx(x.src, uint8(x.side)), src)
		LEAQ(vec.At(dst).Idx(x.dst, uint8(x.side)), dst)
	})
	TESTQ(rest, rest)
	vec.Unless(JEQ, func() {
		SUBQ(Imm(uint64(x.side)), rest)
		move(rest)
		MOVQ(U32(x.side), rest)
		JMP(again)
	})
}

// transpose emits kernel.Transpose, which moves blocks of 8×4, or of 4×4 if there are under 8 rows. Under AVX-512 it needs 8×8. The inner loop
// follows the rows of the matrix with the larger row stride, since the other matrix is likelier to stay in cache.
func (g gen) transpose() {
	g.Text("transpose", fmt.Sprintf("func(m, n int, dst *%s, dstRow int, src *%[1]s, srcRow int)", g.Element()))
	dstRow, srcRow, size := g.ArgBytes("dstRow"), g.ArgBytes("srcRow"), vec.Copy(U32(g.Size))
	dstRow3, srcRow3 := vec.Triple(dstRow), vec.Triple(srcRow)
	width := vec.BySet(g.Vec, 4, 8)
	run := func(height int, alongSource bool) func() {
		outer, inner := axis{vec.ArgAt("m"), height, srcRow, size}, axis{vec.ArgAt("n"), width, size, dstRow}
		if !alongSource {
			outer, inner = inner, outer
		}
		return func() {
			outer.cover(vec.Arg("src"), vec.Arg("dst"), func(src, dst vec.Int) {
				inner.cover(src, dst, func(src, dst vec.Int) {
					g.transposeBlock(height, width, vec.Strided(dst, dstRow, dstRow3, width), vec.Strided(src, srcRow, srcRow3, height))
					if alongSource {
						prefetchRows(src, srcRow, srcRow3, height)
					} else {
						prefetchRows(dst, dstRow, dstRow3, width)
					}
				})
			})
		}
	}
	tall := func() {
		CMPQ(srcRow, dstRow)
		vec.Either(JGE, run(8, true), run(8, false))
	}
	if g.AVX512() {
		tall()
	} else {
		CMPQ(vec.ArgAt("m"), Imm(8))
		vec.Either(JLT, run(4, true), tall)
	}
	vec.Leave()
}

// prefetchRows prefetches the n rows that follow the n at p.
func prefetchRows(p, stride, stride3 vec.Int, n int) {
	row := vec.Strided(vec.Address(vec.At(p).Idx(stride, uint8(n))), stride, stride3, n)
	for i := range n {
		PREFETCHT1(row(i))
	}
}

func (g gen) transposeBlock(height, width int, dst, src func(row int) Mem) {
	load := vec.BySet(g.Vec, g.LoadColumns, g.LoadWideColumns)
	for j := 0; j < width; j += g.Lanes() / 2 {
		for top := 0; top < height; top += g.Lanes() {
			columns := load(func(i int) Mem { return src((top + i) % height).Offset(j * g.Size) })
			for k, x := range columns {
				if to := dst(j + k).Offset(top * g.Size); height < g.Lanes() {
					VMOVUPS(x.AsX(), to)
				} else {
					g.Store(to, x)
				}
			}
		}
	}
}
