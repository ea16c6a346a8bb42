package neon

import (
	"fmt"
	"math/bits"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/ir"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// NEON has no masked loads or stores, so package vec emits these pseudo-instructions in their place. They move
// a prefix of a vector in power-of-two pieces, one for each set bit of its length, and preserve the flags.
const (
	opFirstBytes = "FIRSTBYTES"
	opLoadFirst  = "LOADFIRST"
	opStoreFirst = "STOREFIRST"
)

// FirstBytes returns the length in bytes of a vector's first n elements of the given size, clamped to [0, 32].
func FirstBytes(n reg.Register, size int) reg.Register {
	length := build.GP64()
	emitPseudo(opFirstBytes, n, size, n, length)
	return length
}

// LoadFirst reads length bytes into dst, and zeroes the rest. The length comes from FirstBytes.
func LoadFirst(dst reg.Register, length reg.Register, size int, src operand.Mem) {
	emitPseudo(opLoadFirst, length, size, src, dst)
}

// StoreFirst writes the first length bytes of src. The length comes from FirstBytes.
func StoreFirst(dst operand.Mem, length reg.Register, size int, src reg.Register) {
	emitPseudo(opStoreFirst, length, size, src, dst)
}

func emitPseudo(name string, count reg.Register, size int, src, dst operand.Op) {
	build.Instruction(&ir.Instruction{Opcode: name, Operands: []operand.Op{count, operand.U8(size), src, dst}, Outputs: []operand.Op{dst}})
}

func (l *lowering) lowerPseudo() bool {
	lower, ok := map[string]func(count register, size int, src, dst operand.Op){
		opFirstBytes: l.firstBytes, opLoadFirst: l.loadFirst, opStoreFirst: l.storeFirst,
	}[l.source.Opcode]
	if op := l.source.Operands; ok {
		lower(l.general(op[0]), int(op[1].(operand.U8)), op[2], op[3])
	}
	return ok
}

// firstBytes clamps with sign masks, since a comparison would change the flags.
func (l *lowering) firstBytes(n register, size int, _, dst operand.Op) {
	length := l.general(dst)
	l.emit(native(defines, "BIC R{1}->63, R{1}, R{0}"), length, n) // max(n, 0)
	l.binary("MUL", length, length, operand.U8(size))
	l.binary("SUB", length, length, operand.U8(32))
	l.emit(native(updates, "AND R{0}->63, R{0}"), length) // min(·, 0)
	l.binary("ADD", length, length, operand.U8(32))
}

// loadFirst reads the smallest piece first, which lies last in memory, and shifts what it has read up
// to make room for each larger piece.
func (l *lowering) loadFirst(length register, size int, src, dst operand.Op) {
	start, x, done := l.addressOf(src), l.halves(dst), l.newLabel()
	l.ifPiece(length, 32, size, func() {
		l.emit(native(defines, "FMOVQ (R{1}), F{0}"), x[0], start)
		l.emit(native(defines, "FMOVQ 16(R{1}), F{0}"), x[1], start)
		l.emitBranch(done, native(jumps, "B "))
	})
	l.emit(zero, x[0])
	l.emit(zero, x[1])
	piece := func(bytes int) register {
		offset := l.integerFrom(native(defines, fmt.Sprintf("AND $%d, R{1}, R{0}", 32-2*bytes)), length)
		return l.vectorFrom(native(defines, widths[bytes].move+" (R{1})(R{2}), F{0}"), start, offset)
	}
	l.ifPiece(length, 4, size, func() { l.emit(copyVector, x[0], piece(4)) })
	l.ifPiece(length, 8, size, func() { l.emit(zip1.sized(8), x[0], piece(8), x[0]) })
	l.ifPiece(length, 16, size, func() {
		l.emit(copyVector, x[1], x[0])
		l.emit(native(defines, "FMOVQ (R{1}), F{0}"), x[0], start)
	})
	l.emitLabel(done)
}

func (l *lowering) storeFirst(length register, size int, src, dst operand.Op) {
	to, x := l.integerFrom(copyInteger, l.addressOf(dst)), l.halves(src)
	rest := l.vectorFrom(copyVector, x[0])
	l.ifPiece(length, 32, size, func() { l.emit(native(hasEffect, "FSTPQ (F{0}, F{1}), (R{2})"), x[0], x[1], to) })
	for bytes := 16; bytes >= size; bytes /= 2 {
		l.ifPiece(length, bytes, size, func() {
			l.emit(native(updatesWithEffect, fmt.Sprintf("%s.P F{1}, %d(R{0})", widths[bytes].move, bytes)), to, rest)
			if bytes == 16 {
				l.emit(copyVector, rest, x[1])
			} else {
				l.emit(swapDoubles, rest, rest)
			}
		})
	}
}

// ifPiece emits body under a test of the bit of length whose value is bytes. It emits nothing
// for a piece smaller than an element, since that bit is never set.
func (l *lowering) ifPiece(length register, bytes, size int, body func()) {
	if bytes < size {
		return
	}
	skip := l.newLabel()
	l.emitBranch(skip, native(branches, fmt.Sprintf("TBZ $%d, R{0}, ", bits.TrailingZeros(uint(bytes)))), length)
	body()
	l.emitLabel(skip)
}

func (l *lowering) newLabel() string {
	l.labels++
	return fmt.Sprint("piece", l.labels)
}
