package neon

import (
	"bytes"
	"encoding/binary"
	"strings"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// lowerCrossHalf lowers the instruction if it is a vector store, a scalar operation, or a move of data
// between the halves of a vector. It reports whether it did.
func (l *lowering) lowerCrossHalf() bool {
	name, op := l.source.Opcode, l.source.Operands
	size := 4
	if strings.HasSuffix(name, "D") {
		size = 8
	}
	switch name {
	case "VZEROUPPER":
	case "SFENCE": // VMOVNTPS becomes a plain store, which needs no fence.
	case "VMOVUPS", "VMOVUPD", "VMOVNTPS":
		l.store(op[1], l.halves(op[0]), int(op[0].(reg.Register).Size()))
	case "VMOVSS", "VMOVSD":
		if operand.IsMem(op[1]) {
			l.store(op[1], l.halves(op[0]), size)
		} else {
			l.setLow(op[1], l.load(op[0], size))
		}
	case "VMOVQ":
		l.setLow(op[1], l.vectorFrom(native(defines, "FMOVD R{1}, F{0}"), l.general(op[0])))
	case "VCVTSD2SS":
		l.setLow(op[2], l.vectorFrom(native(defines, "FCVTDS F{1}, F{0}"), l.scalar(op[0], 8)))
	case "VCVTPS2PD":
		x := l.half(op[0], 0)
		l.setBoth(op[1], l.vectorFrom(fcvtl, x), l.vectorFrom(fcvtl2, x))
	case "VCVTPD2PSY":
		x := l.vectorFrom(fcvtn, l.half(op[0], 0))
		l.emit(fcvtn2, x, l.half(op[0], 1))
		l.setLow(op[1], x)
	case "VDIVSS", "VDIVSD":
		l.setLow(op[2], l.vectorFrom(native(defines, "FDIV{E} F{2}, F{1}, F{0}").sized(size), l.halves(op[1])[0], l.scalar(op[0], size)))
	case "VBROADCASTSS", "VBROADCASTSD":
		x := l.broadcast(op[0], size)
		l.setBoth(op[1], x, x)
	case "VBROADCASTF128":
		x := l.load(op[0], 16)
		l.setBoth(op[1], x, x)
	case "VINSERTF128":
		l.requireImmediate(op[0], 1)
		l.setBoth(op[3], l.half(op[2], 0), l.half(op[1], 0))
	case "VBLENDPS":
		l.requireImmediate(op[0], 0xf0)
		l.setBoth(op[3], l.half(op[2], 0), l.half(op[1], 1))
	case "VPERM2F128":
		l.requireImmediate(op[0], 1)
		l.setBoth(op[3], l.half(op[2], 1), l.half(op[2], 0))
	case "VEXTRACTF128", "VEXTRACTI128":
		l.requireImmediate(op[0], 1)
		if high := l.half(op[1], 1); operand.IsMem(op[2]) {
			l.store(op[2], pair{high}, 16)
		} else {
			l.setLow(op[2], high)
		}
	case "VPMOVZXBD":
		l.widen(op[1], l.vectorFrom(widenBytes, l.load(op[0], 8)), "H4", "H8", "S4")
	case "VPMOVZXBQ":
		singles := l.vectorFrom(native(defines, "VUXTL V{1}.H4, V{0}.S4"), l.vectorFrom(widenBytes, l.load(op[0], 4)))
		l.widen(op[1], singles, "S2", "S4", "D2")
	case "VMOVMSKPS", "VMOVMSKPD":
		l.maskBits(l.general(op[1]), op[0], size)
	default:
		return false
	}
	return true
}

// requireImmediate fails on any immediate but the one that the caller has a lowering for.
func (l *lowering) requireImmediate(op operand.Op, want int64) {
	if x, _ := immediate(op); x != want {
		l.fail("this immediate is not supported")
	}
}

// scalar returns a register whose lane 0 holds an operand's first element.
func (l *lowering) scalar(op operand.Op, size int) register {
	if operand.IsMem(op) {
		return l.load(op, size)
	}
	return l.halves(op)[0]
}

func (l *lowering) broadcast(op operand.Op, size int) register {
	if m, ok := op.(operand.Mem); ok && m.Base == reg.StaticBase {
		return l.constant(bytes.Repeat(l.constants.read(m, size), 16/size))
	}
	return l.vectorFrom(dup.sized(size), l.scalar(op, size))
}

func (l *lowering) setLow(op operand.Op, x register) { l.setBoth(op, x, l.vectorFrom(zero)) }

// setBoth copies low and high to a vector's halves. Either may be one of those halves, as in a swap.
// As on x86, writing an X register zeroes the high half.
func (l *lowering) setBoth(op operand.Op, low, high register) {
	result := l.halves(op)
	switch {
	case operand.IsXMM(op):
		high = l.vectorFrom(zero)
	case high == result[0]:
		high = l.vectorFrom(copyVector, high)
	}
	l.emit(copyVector, result[0], low)
	if result[1] != result[0] {
		l.emit(copyVector, result[1], high)
	}
}

var widenBytes = native(defines, "VUXTL V{1}.B8, V{0}.H8")

// widen doubles the size of x's unsigned elements.
func (l *lowering) widen(result operand.Op, x register, low, whole, wide string) {
	if !operand.IsYMM(result) {
		l.fail("the result must be a whole vector")
	}
	l.setBoth(result,
		l.vectorFrom(native(defines, "VUXTL V{1}."+low+", V{0}."+wide), x),
		l.vectorFrom(native(defines, "VUXTL2 V{1}."+whole+", V{0}."+wide), x))
}

// maskBits lowers VMOVMSK, which NEON lacks. It narrows the mask to one register, keeps bit i of lane i, and sums the lanes.
func (l *lowering) maskBits(result register, mask operand.Op, size int) {
	if !operand.IsYMM(mask) {
		l.fail("the mask must be a whole vector")
	}
	weights, narrow := make([]byte, 16), map[int]string{4: "H8", 8: "S4"}[size]
	for i := range 32 / size {
		binary.LittleEndian.PutUint16(weights[i*size/2:], 1<<i)
	}
	x := l.vectorFrom(native(defines, strings.ReplaceAll("VUZP1 V{2}.#, V{1}.#, V{0}.#", "#", narrow)), l.half(mask, 0), l.half(mask, 1))
	x = l.vectorFrom(native(defines, "VADDV V{1}."+narrow+", V{0}"), l.vectorFrom(and, x, l.constant(weights)))
	l.emit(native(defines, "FMOVS F{1}, R{0}"), result, x)
}
