package neon

import (
	"fmt"
	"math/bits"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/ir"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// NEON has no masked moves. These instructions of our own take their place. They move
// the start of a vector in pieces, by the bits of its length, and leave the flags alone.
const (
	opFirstBytes = "FIRSTBYTES"
	opLoadFirst  = "LOADFIRST"
	opStoreFirst = "STOREFIRST"
)

// FirstBytes returns the length of a vector's first n elements of the given size, which is from 0 to 32.
func FirstBytes(n reg.Register, size int) reg.Register {
	length := build.GP64()
	invent(opFirstBytes, n, size, n, length)
	return length
}

// LoadFirst reads a length from FirstBytes into dst, and clears the rest.
func LoadFirst(dst reg.Register, length reg.Register, size int, src operand.Mem) {
	invent(opLoadFirst, length, size, src, dst)
}

// StoreFirst writes a length from FirstBytes of src.
func StoreFirst(dst operand.Mem, length reg.Register, size int, src reg.Register) {
	invent(opStoreFirst, length, size, src, dst)
}

func invent(name string, count reg.Register, size int, src, dst operand.Op) {
	build.Instruction(&ir.Instruction{Opcode: name, Operands: []operand.Op{count, operand.U8(size), src, dst}, Outputs: []operand.Op{dst}})
}

func (l *lowering) lowerPartial() bool {
	lower, ok := map[string]func(count register, size int, src, dst operand.Op){
		opFirstBytes: l.firstBytes, opLoadFirst: l.loadFirst, opStoreFirst: l.storeFirst,
	}[l.source.Opcode]
	if op := l.source.Operands; ok {
		lower(l.general(op[0]), int(op[1].(operand.U8)), op[2], op[3])
	}
	return ok
}

func (l *lowering) firstBytes(n register, size int, _, dst operand.Op) {
	length := l.general(dst)
	l.emit(native(sets, "BIC R{1}->63, R{1}, R{0}"), length, n) // max(n, 0)
	l.combine("MUL", length, length, operand.U8(size))
	l.combine("SUB", length, length, operand.U8(32))
	l.emit(native(updates, "AND R{0}->63, R{0}"), length) // min(·, 0)
	l.combine("ADD", length, length, operand.U8(32))
}

// loadFirst starts at the end, and moves up what it has read to make room for each larger piece.
func (l *lowering) loadFirst(length register, size int, src, dst operand.Op) {
	start, x, done := l.addressOf(src), l.halves(dst), l.newLabel()
	l.ifPiece(length, 32, size, func() {
		l.emit(native(sets, "FMOVQ (R{1}), F{0}"), x[0], start)
		l.emit(native(sets, "FMOVQ 16(R{1}), F{0}"), x[1], start)
		l.goTo(done, native(jumps, "B "))
	})
	l.emit(zero, x[0])
	l.emit(zero, x[1])
	piece := func(bytes int) register {
		before := l.integerFrom(native(sets, fmt.Sprintf("AND $%d, R{1}, R{0}", 32-2*bytes)), length)
		return l.vectorFrom(native(sets, widths[bytes].move+" (R{1})(R{2}), F{0}"), start, before)
	}
	l.ifPiece(length, 4, size, func() { l.emit(copyVector, x[0], piece(4)) })
	l.ifPiece(length, 8, size, func() { l.emit(zip1.sized(8), x[0], piece(8), x[0]) })
	l.ifPiece(length, 16, size, func() {
		l.emit(copyVector, x[1], x[0])
		l.emit(native(sets, "FMOVQ (R{1}), F{0}"), x[0], start)
	})
	l.mark(done)
}

func (l *lowering) storeFirst(length register, size int, src, dst operand.Op) {
	to, x := l.integerFrom(copyInteger, l.addressOf(dst)), l.halves(src)
	rest := l.vectorFrom(copyVector, x[0])
	l.ifPiece(length, 32, size, func() { l.emit(native(acts, "FSTPQ (F{0}, F{1}), (R{2})"), x[0], x[1], to) })
	for bytes := 16; bytes >= size; bytes /= 2 {
		l.ifPiece(length, bytes, size, func() {
			l.emit(native(counts, fmt.Sprintf("%s.P F{1}, %d(R{0})", widths[bytes].move, bytes)), to, rest)
			if bytes == 16 {
				l.emit(copyVector, rest, x[1])
			} else {
				l.emit(swapDoubles, rest, rest)
			}
		})
	}
}

// ifPiece runs body if a length, in elements of the given size, has a piece of so many bytes.
func (l *lowering) ifPiece(length register, bytes, size int, body func()) {
	if bytes < size {
		return
	}
	skip := l.newLabel()
	l.goTo(skip, native(branches, fmt.Sprintf("TBZ $%d, R{0}, ", bits.TrailingZeros(uint(bytes)))), length)
	body()
	l.mark(skip)
}

func (l *lowering) newLabel() string {
	l.labels++
	return fmt.Sprint("piece", l.labels)
}
