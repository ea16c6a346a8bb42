package neon

import (
	"fmt"
	"slices"

	"github.com/mmcloughlin/avo/operand"
)

// A halfOp is one 128-bit half of an AVX2 instruction: result = a op b, under a mask if it is a blend.
type halfOp struct {
	*lowering
	size       int   // of an element
	immediate  int64 // if the instruction has one
	result     register
	a, b, mask register
}

// A halfRule lowers an instruction that does the same to each half of its operands, independently.
type halfRule struct {
	size  int
	lower func(halfOp)
}

var halfRules = map[string]halfRule{}

func init() {
	// define registers each mnemonic twice, with the suffixes for elements of 4 and of 8 bytes.
	define := func(single, double string, lowerings map[string]func(halfOp)) {
		for name, lower := range lowerings {
			halfRules[name+single], halfRules[name+double] = halfRule{4, lower}, halfRule{8, lower}
		}
	}
	define("PS", "PD", map[string]func(halfOp){
		"VADD": direct(fadd), "VSUB": direct(fsub), "VMUL": direct(fmul), "VDIV": direct(fdiv), "VHADD": direct(faddp),
		"VAND": direct(and), "VOR": direct(orr), "VUNPCKL": direct(zip1), "VUNPCKH": direct(zip2),
		"VFMADD231": direct(fmla), "VFNMADD231": direct(fmls),
		"VMOVU":   func(h halfOp) { h.set(copyVector, h.a) },
		"VSQRT":   func(h halfOp) { h.set(fsqrt, h.a) },
		"VANDN":   func(h halfOp) { h.set(bic, h.b, h.a) },
		"VBLENDV": func(h halfOp) { h.blend(h.mask, h.b, h.a) },
		// x86 returns the second operand for a NaN or two zeros, and FMIN and FMAX do not, so compare and select.
		"VMIN": func(h halfOp) { h.blend(h.temp(fcmgt, h.b, h.a), h.a, h.b) },
		"VMAX": func(h halfOp) { h.blend(h.temp(fcmgt, h.a, h.b), h.a, h.b) },
		"VXOR": halfOp.xor, "VFMADD213": halfOp.horner, "VCMP": halfOp.compare, "VPERMIL": halfOp.permute,
	})
	define("D", "Q", map[string]func(halfOp){
		"VPADD": direct(add), "VPSUB": direct(sub), "VPCMPEQ": direct(cmeq), "VPCMPGT": direct(cmgt),
		"VPSLL": shift("VSHL"), "VPSRL": shift("VUSHR"),
	})
	halfRules["VPACKUSDW"] = halfRule{4, pack("4h", "8h", "4s", 0x2e612800)}
	halfRules["VPACKUSWB"] = halfRule{4, pack("8b", "16b", "8h", 0x2e212800)}
}

// lowerHalves lowers the instruction if it has a halfRule and is not a store, and reports whether it did.
func (l *lowering) lowerHalves() bool {
	rule, ok := halfRules[l.source.Opcode]
	operands := slices.Clone(l.source.Operands)
	slices.Reverse(operands) // into Intel's order, with the result first
	if !ok || operand.IsMem(operands[0]) {
		return false
	}
	h, inputs := halfOp{lowering: l, size: rule.size, immediate: -1}, operands[1:]
	if x, ok := immediate(inputs[len(inputs)-1]); ok {
		h.immediate, inputs = x, inputs[:len(inputs)-1]
	}
	result := l.halves(operands[0])
	for side := range result {
		switch h.result = result[side]; {
		case side == 1 && result[0] == result[1]: // A uniform result is computed once.
		case side == 1 && operand.IsXMM(operands[0]):
			l.emit(zero, h.result)
		default:
			for i, op := range inputs {
				*[...]*register{&h.a, &h.b, &h.mask}[i] = l.half(op, side)
			}
			rule.lower(h)
		}
	}
	return true
}

// half returns a register with the low or the high half of an operand.
func (l *lowering) half(op operand.Op, side int) register {
	if m, ok := op.(operand.Mem); ok {
		return l.load(m.Offset(16*side), 16)
	}
	return l.halves(op)[side]
}

// set emits an instruction that writes the result.
func (h halfOp) set(t template, operands ...register) {
	h.emit(t.sized(h.size), append([]register{h.result}, operands...)...)
}

// temp emits an instruction that writes a new register, and returns that register.
func (h halfOp) temp(t template, operands ...register) register {
	return h.vectorFrom(t.sized(h.size), operands...)
}

// direct is the lowering of an instruction that has an exact NEON counterpart.
func direct(t template) func(halfOp) { return func(h halfOp) { h.set(t, h.a, h.b) } }

func shift(name string) func(halfOp) {
	return func(h halfOp) {
		if h.immediate < 1 || h.immediate >= int64(8*h.size) {
			h.fail("the count must be a constant that leaves some bits")
		}
		h.set(native(defines, fmt.Sprintf("%s $%d, V{1}.{T}, V{0}.{T}", name, h.immediate)), h.a)
	}
}

// pack narrows a into the low half of the result and b into the high one, with saturation.
func pack(low, whole, wide string, encoding uint32) func(halfOp) {
	return func(h halfOp) {
		x := h.temp(template{defines, "sqxtun v{0}." + low + ", v{1}." + wide, encoding}, h.a)
		h.emit(template{updates, "sqxtun2 v{0}." + whole + ", v{1}." + wide, encoding | 1<<30}, x, h.b)
		h.set(copyVector, x)
	}
}

func (h halfOp) xor() {
	if h.a == h.b {
		h.set(zero)
	} else {
		h.set(eor, h.a, h.b)
	}
}

// horner lowers result = result·a + b. FMLA overwrites its addend, so it works on a copy of b.
func (h halfOp) horner() {
	total := h.temp(copyVector, h.b)
	h.emit(fmla.sized(h.size), total, h.result, h.a)
	h.set(copyVector, total)
}

// blend sets the result to mask ? yes : no. BSL overwrites its mask, so it needs a copy that BIT does not.
func (h halfOp) blend(mask, yes, no register) {
	if h.result == no {
		h.set(bit, yes, mask)
		return
	}
	x := h.temp(copyVector, mask)
	h.emit(bsl, x, yes, no)
	h.set(copyVector, x)
}

// compare lowers the predicates that package vec defines. NEON's comparisons are all false for a NaN,
// so a predicate that holds for a NaN is the negation of its opposite.
func (h halfOp) compare() {
	switch h.immediate {
	case 0x00: // Equal
		h.set(fcmeq, h.a, h.b)
	case 0x04: // NotEqual
		h.set(mvn, h.temp(fcmeq, h.a, h.b))
	case 0x08: // EqualOrNaN
		h.set(mvn, h.temp(orr, h.temp(fcmgt, h.a, h.b), h.temp(fcmgt, h.b, h.a)))
	case 0x11: // Less
		h.set(fcmgt, h.b, h.a)
	case 0x12: // LessOrEqual
		h.set(fcmge, h.b, h.a)
	case 0x15: // NotLess
		h.set(mvn, h.temp(fcmgt, h.b, h.a))
	case 0x1a: // NotGreater
		h.set(mvn, h.temp(fcmgt, h.a, h.b))
	default:
		h.fail("the predicate is unknown")
	}
}

func (h halfOp) permute() {
	switch {
	case h.size == 4 && h.immediate == 0b10_11_00_01:
		h.set(swapSingles, h.a)
	case h.size == 4 && h.immediate == 0b01_00_11_10, h.size == 8 && h.immediate&0xf == 0b01_01:
		h.set(swapDoubles, h.a)
	default:
		h.fail("the permutation is unknown")
	}
}
