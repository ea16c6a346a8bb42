package neon

import (
	"fmt"
	"math/bits"
	"slices"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// localsOffset is where a frame's locals start: above the saved link register, and aligned for vectors.
const localsOffset = 16

// An indexedAddress records that a register holds base + index·scale. Arm has no addressing mode with both an
// index and an offset, so the sum takes an instruction, which accesses that differ only in the offset can share.
type indexedAddress struct {
	base, index, address register
	scale                uint8
}

// maxAddresses bounds the cache of indexed addresses, since each one that is reused keeps a register live.
const maxAddresses = 8

func (l *lowering) invalidateAddresses(changed register) {
	l.addresses = slices.DeleteFunc(l.addresses, func(s indexedAddress) bool { return s.base == changed || s.index == changed })
}

// base returns a register that holds m's address without its offset.
func (l *lowering) base(m operand.Mem) register {
	if m.Index == nil {
		return l.general(m.Base)
	}
	s := indexedAddress{base: l.general(m.Base), index: l.general(m.Index), scale: m.Scale}
	for _, old := range l.addresses {
		if s.address = old.address; s == old {
			return s.address
		}
	}
	s.address = l.integerFrom(native(defines, fmt.Sprintf("ADD R{2}<<%d, R{1}, R{0}", bits.TrailingZeros8(m.Scale))), s.base, s.index)
	l.addresses = append(l.addresses[max(0, len(l.addresses)+1-maxAddresses):], s)
	return s.address
}

func (l *lowering) memory(op operand.Op) operand.Mem {
	m, ok := op.(operand.Mem)
	if !ok {
		l.fail(op.Asm() + " is not in memory")
	}
	return m
}

// addressText returns a memory operand as template text, and the registers of its placeholders, which start at {first}.
func (l *lowering) addressText(op operand.Op, first int) (string, []register) {
	m := l.memory(op)
	switch {
	case m.Base == reg.FramePointer && m.Index == nil:
		return m.Asm(), nil
	case m.Base == reg.StackPointer && m.Index == nil:
		return fmt.Sprintf("%d(RSP)", localsOffset+m.Disp), nil
	case m.Symbol.Name != "":
		return fmt.Sprintf("%s%+d(R{%d})", m.Symbol.Name, m.Disp, first), []register{l.base(m)}
	}
	return fmt.Sprintf("%d(R{%d})", m.Disp, first), []register{l.base(m)}
}

// addressOf returns a register that holds an operand's address. The register may be shared, so the caller must not write it.
func (l *lowering) addressOf(op operand.Op) register {
	if m := l.memory(op); m.Disp == 0 && isPlain(m) {
		return l.base(m)
	}
	at, regs := l.addressText(op, 1)
	return l.integerFrom(native(defines, "MOVD $"+at+", R{0}"), regs...)
}

// isPlain reports whether an address has no symbol and no pseudo-register, so that its offset is known here.
func isPlain(m operand.Mem) bool { return m.Base.Kind() == reg.KindGP && m.Symbol.Name == "" }

func (l *lowering) loadInteger(move string, from operand.Op) register {
	at, regs := l.addressText(from, 1)
	return l.integerFrom(native(defines, move+" "+at+", R{0}"), regs...)
}

func (l *lowering) storeInteger(to operand.Op, x register) {
	at, regs := l.addressText(to, 1)
	l.emit(native(hasEffect, "MOVD R{0}, "+at), append([]register{x}, regs...)...)
}

// A width holds the instructions that load and store the low 4, 8 or 16 bytes of a vector register.
type width struct {
	move, letter string // Go's mnemonic, and the register's prefix in Arm's syntax
	ldur         uint32 // the encoding of the load with an unscaled offset
}

var widths = map[int]width{4: {"FMOVS", "s", 0xbc400000}, 8: {"FMOVD", "d", 0xfc400000}, 16: {"FMOVQ", "q", 0x3cc00000}}

// load reads the given number of bytes into a new register, and zeroes the rest of it.
func (l *lowering) load(from operand.Op, bytes int) register {
	m, w := l.memory(from), widths[bytes]
	switch {
	case m.Base == reg.StaticBase:
		return l.constant(l.constants.read(m, bytes))
	case isPlain(m) && m.Index != nil && m.Scale == 1 && m.Disp == 0 && bytes < 16:
		return l.vectorFrom(native(defines, w.move+" (R{1})(R{2}), F{0}"), l.general(m.Base), l.general(m.Index))
	case isPlain(m) && -256 <= m.Disp && m.Disp < 256:
		// Go's assembler would choose LDR, which LLVM's model of the Neoverse N1 counts as two operations.
		return l.vectorFrom(template{defines, fmt.Sprintf("ldur %s{0}, [x{1}, #%d]", w.letter, m.Disp), w.ldur | uint32(m.Disp&0x1ff)<<12}, l.base(m))
	}
	at, regs := l.addressText(m, 1)
	return l.vectorFrom(native(defines, w.move+" "+at+", F{0}"), regs...)
}

// store writes the low bytes of a vector to memory.
func (l *lowering) store(to operand.Op, x pair, bytes int) {
	if bytes == 32 {
		at, regs := l.addressText(to, 2)
		l.emit(native(hasEffect, "FSTPQ (F{0}, F{1}), "+at), append(x[:], regs...)...)
		return
	}
	at, regs := l.addressText(to, 1)
	l.emit(native(hasEffect, widths[bytes].move+" F{0}, "+at), append([]register{x[0]}, regs...)...)
}

func (l *lowering) prefetch(op operand.Op, hint string) {
	m := l.memory(op)
	// PRFM encodes only an unsigned 12-bit offset, in units of 8 bytes.
	if !isPlain(m) || m.Disp < 0 || m.Disp%8 != 0 || m.Disp >= 1<<15 {
		l.emit(native(hasEffect, "PRFM (R{0}), "+hint), l.addressOf(m))
		return
	}
	l.emit(native(hasEffect, fmt.Sprintf("PRFM %d(R{0}), %s", m.Disp, hint)), l.base(m))
}
