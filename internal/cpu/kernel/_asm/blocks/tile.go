package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"

	"github.com/backsolve/backsolve/internal/cpu/kernel/_asm/vec"
)

// tileVectors is the width of the register tile, in vectors. Its accumulators take three quarters of the registers.
func (g gen) tileVectors() int { return g.Regs() * 3 / 4 / tileRows }

// A tiling covers C with register tiles, one strip of rows at a time. Its strides are in bytes.
type tiling struct {
	gen
	a, b, c          Mem // the current strip of A, all of B, and the current strip of C
	bPanel           Op
	aRow, aCol, bRow vec.Int
	cRow             vec.Int
	aRow3, aRow5     vec.Int
	reversible       bool // A's strides may be negative
}

// A tile is one shape of register tile. A row of complex numbers has two rows of accumulators:
// one for B times the real parts of A, and one for B times the imaginary parts.
type tile struct {
	*tiling
	rows, vectors int
	partial       bool     // the last vector of each row is masked
	mask          vec.Mask // of that vector
	rest          vec.Int  // lanes from the tile's first column to the end of the row
	atA, atB, atC vec.Int
	sums          [][]vec.Reg
}

// walk runs body on tiles that cover m×n, and runs next after each full strip of rows. Every shape
// of edge tile has its own code, so that no arithmetic is spent on rows or vectors outside C.
func (w *tiling) walk(m vec.Int, body func(*tile), next func()) {
	w.aRow3, w.aRow5 = vec.Triple(w.aRow), vec.Address(vec.At(w.aRow).Idx(w.aRow, 4))
	height := tileRows / w.Parts
	vec.Chunks(m, height, func() {
		w.strip(height, body)
		advance(w.a, w.aRow, height)
		advance(w.c, w.cRow, height)
		next()
	})
	TESTQ(m, m)
	vec.Unless(JNE, vec.Leave)
	for rows := 1; rows < height; rows++ {
		CMPQ(m, Imm(uint64(rows)))
		vec.Unless(JNE, func() {
			w.strip(rows, body)
			vec.Leave()
		})
	}
	vec.Leave()
}

// advance adds n strides to the address p.
func advance(p Op, stride vec.Int, n int) {
	step := GP64()
	IMUL3Q(Imm(uint64(n)), stride, step)
	ADDQ(step, p)
}

func (w *tiling) strip(rows int, body func(*tile)) {
	rest, b, c := vec.Arg("n"), vec.Copy(w.b), vec.Copy(w.c)
	if w.Parts == 2 {
		ADDQ(rest, rest)
	}
	run := func(vectors int, partial bool) {
		t := &tile{tiling: w, rows: rows, vectors: vectors, partial: partial, rest: rest, atC: c}
		if partial {
			t.mask = w.First(vec.Address(vec.At(rest).Offset(-(vectors - 1) * w.Lanes())))
		}
		t.atA, t.atB = vec.Copy(w.a), vec.Copy(b)
		body(t)
	}
	full := w.tileVectors()
	vec.Chunks(rest, full*w.Lanes(), func() {
		run(full, false)
		ADDQ(w.bPanel, b)
		ADDQ(U32(full*w.Bytes), c)
	})
	done := vec.NewLabel("strip")
	TESTQ(rest, rest)
	JEQ(done)
	for vectors := 1; vectors <= full; vectors++ {
		CMPQ(rest, Imm(uint64(vectors*w.Lanes())))
		vec.Unless(JGT, func() {
			run(vectors, true)
			JMP(done)
		})
	}
	Label(string(done))
}

// elementOfA returns the address of row i of A's current column.
func (t *tile) elementOfA(i int) Mem {
	p := vec.At(t.atA)
	return [...]Mem{p, p.Idx(t.aRow, 1), p.Idx(t.aRow, 2), p.Idx(t.aRow3, 1), p.Idx(t.aRow, 4), p.Idx(t.aRow5, 1)}[i]
}

// operand returns vector j of a row: a memory operand if it is whole, and a masked load if not.
func (t *tile) operand(row Mem, j int) Op {
	if row = row.Offset(j * t.Bytes); t.partial && j == t.vectors-1 {
		return t.LoadIf(t.mask, row)
	}
	return row
}

func (t *tile) register(x Op) vec.Reg {
	if r, ok := x.(vec.Reg); ok {
		return r
	}
	return t.Load(x)
}

// accumulate sets the accumulators to A·B over k columns of A, and leaves atA just past those.
func (t *tile) accumulate(k Op) {
	t.sums = make([][]vec.Reg, t.rows*t.Parts)
	for i := range t.sums {
		for range t.vectors {
			t.sums[i] = append(t.sums[i], t.Zero())
		}
	}
	if len(t.sums) == tileRows && !t.partial {
		left := vec.Copy(k)
		if t.NEON {
			t.contiguousLoops(left, t.Size*t.Parts)
			if t.reversible {
				t.contiguousLoops(left, -t.Size*t.Parts)
			}
		} else {
			t.unrolledLoop(left, t.elementOfA)
		}
		k = left
	}
	vec.RepeatAny(k, func() { t.rankOneUpdate(t.elementOfA) })
}

// unroll is the unrolling factor of a full tile's loop over k.
const unroll = 4

// unrolledLoop emits the unrolled loop over k. It leaves the remainder of the count in left.
func (t *tile) unrolledLoop(left vec.Int, column func(i int) Mem) {
	vec.Chunks(left, unroll, func() {
		for range unroll {
			t.rankOneUpdate(column)
		}
	})
}

// contiguousLoops emits two unrolled loops, which run if A's column or row stride equals step. Elements are then
// at constant offsets, which matters on Arm, where an indexed address costs an instruction of its own.
func (t *tile) contiguousLoops(left vec.Int, step int) {
	CMPQ(t.aCol, I32(step))
	vec.Unless(JNE, func() {
		rows := []vec.Int{t.atA}
		for i := 1; i < t.rows; i++ {
			rows = append(rows, vec.Address(t.elementOfA(i)))
		}
		vec.Chunks(left, unroll, func() {
			for p := range unroll {
				t.addProducts(func(i int) Mem { return vec.At(rows[i]).Offset(p * step) })
				ADDQ(t.bRow, t.atB)
			}
			for _, row := range rows {
				ADDQ(I32(unroll*step), row)
			}
		})
	})
	CMPQ(t.aRow, I32(step))
	vec.Unless(JNE, func() { t.unrolledLoop(left, func(i int) Mem { return vec.At(t.atA).Offset(i * step) }) })
}

// rankOneUpdate emits one iteration of the loop over k, and advances to the next column of A and row of B.
func (t *tile) rankOneUpdate(column func(i int) Mem) {
	t.addProducts(column)
	ADDQ(t.aCol, t.atA)
	ADDQ(t.bRow, t.atB)
}

// addProducts adds a column of A times the current row of B to the accumulators.
func (t *tile) addProducts(column func(i int) Mem) {
	b := make([]vec.Reg, t.vectors)
	for j := range b {
		b[j] = t.register(t.operand(vec.At(t.atB), j))
	}
	for i, sums := range t.sums {
		a := t.Broadcast(column(i / t.Parts).Offset(i % t.Parts * t.Size))
		for j, sum := range sums {
			t.MulAdd(sum, a, b[j])
		}
	}
}

// eachRow visits the tile's rows of C.
func (t *tile) eachRow(first vec.Int, visit func(i int, row Mem)) {
	p := vec.Copy(first)
	for i := range t.rows {
		if i > 0 {
			ADDQ(t.cRow, p)
		}
		visit(i, vec.At(p))
	}
}

// eachSum visits each accumulator with the vector of C that it belongs to.
func (t *tile) eachSum(visit func(sum vec.Reg, c Op)) {
	t.eachRow(t.atC, func(i int, row Mem) {
		for j, sum := range t.sums[i] {
			visit(sum, t.operand(row, j))
		}
	})
}

// store writes the accumulators to C.
func (t *tile) store() {
	last := t.vectors - 1
	write := func(whole int) {
		t.eachRow(t.atC, func(i int, row Mem) {
			for j, sum := range t.sums[i] {
				if j < whole {
					t.Store(row.Offset(j*t.Bytes), sum)
				} else if t.AVX512() {
					t.StoreIf(row.Offset(j*t.Bytes), t.mask, sum)
				}
			}
		})
	}
	switch {
	case !t.partial:
		write(t.vectors)
	case t.AVX512():
		write(last)
	default:
		TESTQ(U32(t.Lanes()-1), t.rest)
		vec.Either(JEQ, func() { write(t.vectors) }, func() {
			if last > 0 {
				write(last)
			}
			t.storePieces(last)
		})
	}
}

// storePieces writes a partial vector of each row by halves, quarters and eighths,
// because AVX2's masked stores are very slow on AMD.
func (t *tile) storePieces(j int) {
	first := vec.Address(vec.At(t.atC).Offset(j * t.Bytes))
	for bytes := 16; bytes >= t.Size*t.Parts; bytes /= 2 {
		TESTQ(U32(bytes/t.Size), t.rest)
		vec.Unless(JEQ, func() {
			t.eachRow(first, func(i int, row Mem) {
				switch x := t.sums[i][j]; bytes {
				case 16:
					VMOVUPS(x.AsX(), row)
					VEXTRACTF128(U8(1), x, x.AsX())
				case 8:
					VMOVSD(x.AsX(), row)
					VUNPCKHPD(x.AsX(), x.AsX(), x.AsX())
				default:
					VMOVSS(x.AsX(), row)
				}
			})
			ADDQ(Imm(uint64(bytes)), first)
		})
	}
}
