package vec

import (
	"slices"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

// QuadBytes is the size of a quad: an aligned 128 bits of a vector. Shuffles are cheap within a quad.
const QuadBytes = 16

// QuadLanes is the number of elements in a quad.
func (v Vec) QuadLanes() int { return QuadBytes / v.Size }

// LoadColumns reads a quad from each of Lanes rows, and transposes them into QuadLanes column vectors.
func (v Vec) LoadColumns(row func(i int) Mem) []Reg {
	x := make([]Reg, v.QuadLanes())
	for i := range x {
		x[i] = v.New()
		// A broadcast costs the same as a load to an X register, but avo knows that it defines all of x[i].
		if v.AVX512() {
			VBROADCASTF32X4(row(i), x[i])
		} else {
			VBROADCASTF128(row(i), x[i])
		}
		for q := 1; q < v.Bytes/QuadBytes; q++ {
			if src := row(q*len(x) + i); v.AVX512() {
				VINSERTF32X4(U8(q), src, x[i], x[i])
			} else {
				VINSERTF128(U8(q), src, x[i], x[i])
			}
		}
	}
	return v.transposeQuads(x)
}

// LoadWideColumns is LoadColumns for two quads of each row, under AVX-512. It takes half as many loads, which are scarcer than shuffles.
func (v Vec) LoadWideColumns(row func(i int) Mem) []Reg {
	n := v.QuadLanes()
	halves := func(i int) Reg {
		x := v.New()
		VBROADCASTF64X4(row(i), x)
		VINSERTF64X4(U8(1), row(n+i), x, x)
		return x
	}
	first, second := make([]Reg, n), make([]Reg, n)
	for i := range n {
		low, high := halves(i), halves(2*n+i)
		first[i], second[i] = v.New(), v.New()
		VSHUFF64X2(U8(0b10_00_10_00), high, low, first[i])
		VSHUFF64X2(U8(0b11_01_11_01), high, low, second[i])
	}
	return append(v.transposeQuads(first), v.transposeQuads(second)...)
}

// StoreColumns undoes LoadColumns. It writes the rows in order, so they may overlap.
func (v Vec) StoreColumns(row func(i int) Mem, columns []Reg) {
	x := v.transposeQuads(columns)
	for i := range v.Lanes() {
		switch q, r := i/len(x), x[i%len(x)]; {
		case q == 0:
			VMOVUPS(r.AsX(), row(i))
		case v.AVX512():
			VEXTRACTF32X4(U8(q), r, row(i))
		default:
			VEXTRACTF128(U8(q), r, row(i))
		}
	}
}

// LoadRun is LoadColumns for any number of columns, on 256-bit vectors. It reads nothing past the last column.
func (v Vec) LoadRun(row func(i int) Mem, count int) (columns []Reg) {
	v.splitRun(row, count, func(row func(int) Mem, _, count int) {
		if count == v.QuadLanes() {
			columns = append(columns, v.LoadColumns(row)...)
			return
		}
		x, part := make([]Reg, v.QuadLanes()), Vec{v.Bytes, count * v.Size, v.NEON}
		for i := range x {
			x[i] = part.Broadcast(row(i))
			VBLENDPS(U8(0xf0), part.Broadcast(row(len(x)+i)), x[i], x[i])
		}
		columns = append(columns, v.transposeQuads(x)[:count]...)
	})
	return columns
}

// StoreRun undoes LoadRun.
func (v Vec) StoreRun(row func(i int) Mem, columns []Reg) {
	v.splitRun(row, len(columns), func(row func(int) Mem, first, count int) {
		x := slices.Repeat(columns[first:first+count], v.QuadLanes()/count)
		if count == v.QuadLanes() {
			v.StoreColumns(row, x)
			return
		}
		store := BySize(Vec{v.Bytes, count * v.Size, v.NEON}, VMOVSS, VMOVSD)
		for i, quads := range v.transposeQuads(x) {
			high := XMM()
			VEXTRACTF128(U8(1), quads, high)
			store(quads.AsX(), row(i))
			store(high, row(len(x)+i))
		}
	})
}

// splitRun calls part on each whole quad of columns, and then on the remainder in powers of two.
func (v Vec) splitRun(row func(int) Mem, columns int, part func(row func(int) Mem, first, count int)) {
	for first, count := 0, v.QuadLanes(); count > 0; count /= 2 {
		for ; first+count <= columns; first += count {
			part(func(i int) Mem { return row(i).Offset(first * v.Size) }, first, count)
		}
	}
}

// transposeQuads treats the q-th quads of the QuadLanes vectors as a square matrix, and transposes it, for each q.
func (v Vec) transposeQuads(x []Reg) []Reg {
	zip := func(low, high func(...Op), a, b Reg) []Reg {
		return []Reg{v.binary(low, low, a, b), v.binary(high, high, a, b)}
	}
	if v.Size == 8 {
		return zip(VUNPCKLPD, VUNPCKHPD, x[0], x[1])
	}
	a, b := zip(VUNPCKLPS, VUNPCKHPS, x[0], x[1]), zip(VUNPCKLPS, VUNPCKHPS, x[2], x[3])
	return append(zip(VUNPCKLPD, VUNPCKHPD, a[0], b[0]), zip(VUNPCKLPD, VUNPCKHPD, a[1], b[1])...)
}

// Alternate returns a in the even lanes and b in the odd ones. Each of a and b must be a broadcast.
func (v Vec) Alternate(a, b Reg) Reg { return v.binary(VUNPCKLPS, VUNPCKLPD, a, b) }

// SwapPairs exchanges lanes 2i and 2i+1, the parts of a complex number.
func (v Vec) SwapPairs(x Op) Reg {
	r := v.New()
	if v.Size == 4 {
		VPERMILPS(U8(0b10_11_00_01), x, r)
	} else {
		VPERMILPD(U8(0b01_01_01_01), x, r)
	}
	return r
}
