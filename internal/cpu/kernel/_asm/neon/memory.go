package neon

import (
	"fmt"
	"math/bits"
	"slices"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// localsAt is where a frame's variables start: above the link register, and aligned for vectors.
const localsAt = 16

// A sum is a register that holds base + index·scale. Arm has no address with both an index and an
// offset, and neighbouring accesses tend to differ only in the offset.
type sum struct {
	base, index, total register
	scale              uint8
}

// keptSums bounds the registers that sums take.
const keptSums = 8

func (l *lowering) forgetSums(changed register) {
	l.sums = slices.DeleteFunc(l.sums, func(s sum) bool { return s.base == changed || s.index == changed })
}

// base returns a register that holds m's address without its offset.
func (l *lowering) base(m operand.Mem) register {
	if m.Index == nil {
		return l.general(m.Base)
	}
	s := sum{base: l.general(m.Base), index: l.general(m.Index), scale: m.Scale}
	for _, old := range l.sums {
		if s.total = old.total; s == old {
			return s.total
		}
	}
	s.total = l.integerFrom(native(sets, fmt.Sprintf("ADD R{2}<<%d, R{1}, R{0}", bits.TrailingZeros8(m.Scale))), s.base, s.index)
	l.sums = append(l.sums[max(0, len(l.sums)+1-keptSums):], s)
	return s.total
}

func (l *lowering) memory(op operand.Op) operand.Mem {
	m, ok := op.(operand.Mem)
	if !ok {
		l.refuse(op.Asm() + " is not in memory")
	}
	return m
}

// place returns an address in Go's syntax, and its registers, which it numbers from first.
func (l *lowering) place(op operand.Op, first int) (string, []register) {
	m := l.memory(op)
	switch {
	case m.Base == reg.FramePointer && m.Index == nil:
		return m.Asm(), nil
	case m.Base == reg.StackPointer && m.Index == nil:
		return fmt.Sprintf("%d(RSP)", localsAt+m.Disp), nil
	case m.Symbol.Name != "":
		return fmt.Sprintf("%s%+d(R{%d})", m.Symbol.Name, m.Disp, first), []register{l.base(m)}
	}
	return fmt.Sprintf("%d(R{%d})", m.Disp, first), []register{l.base(m)}
}

// addressOf returns a register that holds an address, and must not be written.
func (l *lowering) addressOf(op operand.Op) register {
	if m := l.memory(op); m.Disp == 0 && isPlain(m) {
		return l.base(m)
	}
	at, regs := l.place(op, 1)
	return l.integerFrom(native(sets, "MOVD $"+at+", R{0}"), regs...)
}

// isPlain reports whether an address is made of registers and numbers alone.
func isPlain(m operand.Mem) bool { return m.Base.Kind() == reg.KindGP && m.Symbol.Name == "" }

func (l *lowering) loadInteger(move string, from operand.Op) register {
	at, regs := l.place(from, 1)
	return l.integerFrom(native(sets, move+" "+at+", R{0}"), regs...)
}

func (l *lowering) storeInteger(to operand.Op, x register) {
	at, regs := l.place(to, 1)
	l.emit(native(acts, "MOVD R{0}, "+at), append([]register{x}, regs...)...)
}

// A width is how to move 4, 8 or 16 bytes of a vector register.
type width struct {
	move, letter string
	ldur         uint32
}

var widths = map[int]width{4: {"FMOVS", "s", 0xbc400000}, 8: {"FMOVD", "d", 0xfc400000}, 16: {"FMOVQ", "q", 0x3cc00000}}

// load returns a new register with some bytes from memory, and zeros above them.
func (l *lowering) load(from operand.Op, bytes int) register {
	m, w := l.memory(from), widths[bytes]
	switch {
	case m.Base == reg.StaticBase:
		return l.constant(l.constants.read(m, bytes))
	case isPlain(m) && m.Index != nil && m.Scale == 1 && m.Disp == 0 && bytes < 16:
		return l.vectorFrom(native(sets, w.move+" (R{1})(R{2}), F{0}"), l.general(m.Base), l.general(m.Index))
	case isPlain(m) && -256 <= m.Disp && m.Disp < 256:
		// Go's assembler would choose LDR, which LLVM's model of the Neoverse N1 counts as two operations.
		return l.vectorFrom(form{sets, fmt.Sprintf("ldur %s{0}, [x{1}, #%d]", w.letter, m.Disp), w.ldur | uint32(m.Disp&0x1ff)<<12}, l.base(m))
	}
	at, regs := l.place(m, 1)
	return l.vectorFrom(native(sets, w.move+" "+at+", F{0}"), regs...)
}

// store writes the first bytes of a vector.
func (l *lowering) store(to operand.Op, x pair, bytes int) {
	if bytes == 32 {
		at, regs := l.place(to, 2)
		l.emit(native(acts, "FSTPQ (F{0}, F{1}), "+at), append(x[:], regs...)...)
		return
	}
	at, regs := l.place(to, 1)
	l.emit(native(acts, widths[bytes].move+" F{0}, "+at), append([]register{x[0]}, regs...)...)
}

func (l *lowering) prefetch(op operand.Op, hint string) {
	m := l.memory(op)
	if !isPlain(m) || m.Disp < 0 || m.Disp%8 != 0 || m.Disp >= 1<<15 {
		l.emit(native(acts, "PRFM (R{0}), "+hint), l.addressOf(m))
		return
	}
	l.emit(native(acts, fmt.Sprintf("PRFM %d(R{0}), %s", m.Disp, hint)), l.base(m))
}
