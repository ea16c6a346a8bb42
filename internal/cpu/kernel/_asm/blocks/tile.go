package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"

	"github.com/backsolve/backsolve/internal/cpu/kernel/_asm/vec"
)

// tileVectors is the width of the register tile, which takes three quarters of the registers.
func (g gen) tileVectors() int { return g.Regs() * 3 / 4 / tileRows }

// A tiling walks over C in register tiles. Its strides are in bytes.
type tiling struct {
	gen
	a, b, c          Mem // the current strip of A, all of B, and the current strip of C
	bPanel           Op
	aRow, aCol, bRow vec.Int
	cRow             vec.Int
	aRow3, aRow5     vec.Int
	reversible       bool // A's strides may be negative
}

// A tile is one shape of register tile. A complex row has two rows of sums: B times
// the real parts of A, and B times the imaginary ones.
type tile struct {
	*tiling
	rows, vectors int
	ragged        bool     // the last vector may be partial
	mask          vec.Mask // its lanes
	rest          vec.Int  // lanes from the tile's first column to the end of the row
	atA, atB, atC vec.Int
	sums          [][]vec.Reg
}

// walk runs body on tiles that cover m×n, and then next after each full strip of rows.
// Every shape has code of its own, so that an edge costs no more than its share.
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
	run := func(vectors int, ragged bool) {
		t := &tile{tiling: w, rows: rows, vectors: vectors, ragged: ragged, rest: rest, atC: c}
		if ragged {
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

// elementOfA is where the current column of A meets row i.
func (t *tile) elementOfA(i int) Mem {
	p := vec.At(t.atA)
	return [...]Mem{p, p.Idx(t.aRow, 1), p.Idx(t.aRow, 2), p.Idx(t.aRow3, 1), p.Idx(t.aRow, 4), p.Idx(t.aRow5, 1)}[i]
}

// operand returns the j-th vector of a row, which stays in memory if it is whole.
func (t *tile) operand(row Mem, j int) Op {
	if row = row.Offset(j * t.Bytes); t.ragged && j == t.vectors-1 {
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

// accumulate sets the sums to A·B over k terms, and leaves atA after the last.
func (t *tile) accumulate(k Op) {
	t.sums = make([][]vec.Reg, t.rows*t.Parts)
	for i := range t.sums {
		for range t.vectors {
			t.sums[i] = append(t.sums[i], t.Zero())
		}
	}
	if len(t.sums) == tileRows && !t.ragged {
		left := vec.Copy(k)
		if t.NEON {
			t.contiguousTerms(left, t.Size*t.Parts)
			if t.reversible {
				t.contiguousTerms(left, -t.Size*t.Parts)
			}
		} else {
			t.terms(left, t.elementOfA)
		}
		k = left
	}
	vec.RepeatAny(k, func() { t.term(t.elementOfA) })
}

// unroll is the number of terms in the main loop of a full tile.
const unroll = 4

// terms takes as many as it can, a few at a time, from those that are left.
func (t *tile) terms(left vec.Int, column func(i int) Mem) {
	vec.Chunks(left, unroll, func() {
		for range unroll {
			t.term(column)
		}
	})
}

// contiguousTerms does that if one of A's strides is the given step, so that elements are at constant
// offsets. On Arm, an address with an index would cost an operation of its own.
func (t *tile) contiguousTerms(left vec.Int, step int) {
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
	vec.Unless(JNE, func() { t.terms(left, func(i int) Mem { return vec.At(t.atA).Offset(i * step) }) })
}

// term adds the products of a column of A, and moves on to the next.
func (t *tile) term(column func(i int) Mem) {
	t.addProducts(column)
	ADDQ(t.aCol, t.atA)
	ADDQ(t.bRow, t.atB)
}

// addProducts adds a column of A times the current row of B to the sums.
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

// eachSum visits the sums beside the vectors of C that they belong to.
func (t *tile) eachSum(visit func(sum vec.Reg, c Op)) {
	t.eachRow(t.atC, func(i int, row Mem) {
		for j, sum := range t.sums[i] {
			visit(sum, t.operand(row, j))
		}
	})
}

// store writes the sums to C.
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
	case !t.ragged:
		write(t.vectors)
	case t.AVX512():
		write(last)
	default:
		TESTQ(U32(t.Lanes()-1), t.rest)
		either(JEQ, func() { write(t.vectors) }, func() {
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
