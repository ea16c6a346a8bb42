package neon

import (
	"fmt"
	"slices"

	"github.com/mmcloughlin/avo/operand"
)

// A half is the work of an instruction on 128 bits: result = a op b, where a third operand is a mask.
type half struct {
	*lowering
	size         int   // of an element
	immediate    int64 // if the instruction has one
	result       register
	a, b, chosen register
}

// A halfwise instruction treats each half of its operands alone, and both alike.
type halfwise struct {
	size  int
	lower func(half)
}

var halfwiseByName = map[string]halfwise{}

func init() {
	// Each name stands for two, by the size of the elements.
	define := func(single, double string, lowerings map[string]func(half)) {
		for name, lower := range lowerings {
			halfwiseByName[name+single], halfwiseByName[name+double] = halfwise{4, lower}, halfwise{8, lower}
		}
	}
	define("PS", "PD", map[string]func(half){
		"VADD": same(fadd), "VSUB": same(fsub), "VMUL": same(fmul), "VDIV": same(fdiv), "VHADD": same(faddp),
		"VAND": same(and), "VOR": same(orr), "VUNPCKL": same(zip1), "VUNPCKH": same(zip2),
		"VFMADD231": same(fmla), "VFNMADD231": same(fmls),
		"VMOVU":   func(h half) { h.set(copyVector, h.a) },
		"VSQRT":   func(h half) { h.set(fsqrt, h.a) },
		"VANDN":   func(h half) { h.set(bic, h.b, h.a) },
		"VBLENDV": func(h half) { h.choose(h.chosen, h.b, h.a) },
		// NEON's own minimum and maximum differ from these at NaN and at ±0.
		"VMIN": func(h half) { h.choose(h.of(fcmgt, h.b, h.a), h.a, h.b) },
		"VMAX": func(h half) { h.choose(h.of(fcmgt, h.a, h.b), h.a, h.b) },
		"VXOR": half.xor, "VFMADD213": half.horner, "VCMP": half.compare, "VPERMIL": half.permute,
	})
	define("D", "Q", map[string]func(half){
		"VPADD": same(add), "VPSUB": same(sub), "VPCMPEQ": same(cmeq), "VPCMPGT": same(cmgt),
		"VPSLL": shift("VSHL"), "VPSRL": shift("VUSHR"),
	})
	halfwiseByName["VPACKUSDW"] = halfwise{4, pack("4h", "8h", "4s", 0x2e612800)}
	halfwiseByName["VPACKUSWB"] = halfwise{4, pack("8b", "16b", "8h", 0x2e212800)}
}

func (l *lowering) lowerHalves() bool {
	rule, ok := halfwiseByName[l.source.Opcode]
	operands := slices.Clone(l.source.Operands)
	slices.Reverse(operands) // into Intel's order, with the result first
	if !ok || operand.IsMem(operands[0]) {
		return false
	}
	h, inputs := half{lowering: l, size: rule.size, immediate: -1}, operands[1:]
	if x, ok := immediate(inputs[len(inputs)-1]); ok {
		h.immediate, inputs = x, inputs[:len(inputs)-1]
	}
	result := l.halves(operands[0])
	for side := range result {
		switch h.result = result[side]; {
		case side == 1 && result[0] == result[1]:
		case side == 1 && operand.IsXMM(operands[0]):
			l.emit(zero, h.result)
		default:
			for i, op := range inputs {
				*[...]*register{&h.a, &h.b, &h.chosen}[i] = l.half(op, side)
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

// set emits an instruction that writes the result, and of one that writes a new register.
func (h half) set(f form, operands ...register) {
	h.emit(f.sized(h.size), append([]register{h.result}, operands...)...)
}

func (h half) of(f form, operands ...register) register {
	return h.vectorFrom(f.sized(h.size), operands...)
}

func same(f form) func(half) { return func(h half) { h.set(f, h.a, h.b) } }

func shift(name string) func(half) {
	return func(h half) {
		if h.immediate < 1 || h.immediate >= int64(8*h.size) {
			h.refuse("the count must be a constant that leaves some bits")
		}
		h.set(native(sets, fmt.Sprintf("%s $%d, V{1}.{T}, V{0}.{T}", name, h.immediate)), h.a)
	}
}

// pack narrows a into the low half of the result and b into the high one, with saturation.
func pack(low, whole, wide string, word uint32) func(half) {
	return func(h half) {
		x := h.of(form{sets, "sqxtun v{0}." + low + ", v{1}." + wide, word}, h.a)
		h.emit(form{updates, "sqxtun2 v{0}." + whole + ", v{1}." + wide, word | 1<<30}, x, h.b)
		h.set(copyVector, x)
	}
}

func (h half) xor() {
	if h.a == h.b {
		h.set(zero)
	} else {
		h.set(eor, h.a, h.b)
	}
}

// horner is result·a + b. NEON's multiply-add overwrites the addend.
func (h half) horner() {
	total := h.of(copyVector, h.b)
	h.emit(fmla.sized(h.size), total, h.result, h.a)
	h.set(copyVector, total)
}

func (h half) choose(mask, yes, no register) {
	if h.result == no {
		h.set(bit, yes, mask)
		return
	}
	x := h.of(copyVector, mask)
	h.emit(bsl, x, yes, no)
	h.set(copyVector, x)
}

// compare knows the predicates of package vec. NEON's comparisons all fail at NaN.
func (h half) compare() {
	switch h.immediate {
	case 0x00:
		h.set(fcmeq, h.a, h.b)
	case 0x04:
		h.set(mvn, h.of(fcmeq, h.a, h.b))
	case 0x08:
		h.set(mvn, h.of(orr, h.of(fcmgt, h.a, h.b), h.of(fcmgt, h.b, h.a)))
	case 0x11:
		h.set(fcmgt, h.b, h.a)
	case 0x12:
		h.set(fcmge, h.b, h.a)
	case 0x15:
		h.set(mvn, h.of(fcmgt, h.b, h.a))
	case 0x1a:
		h.set(mvn, h.of(fcmgt, h.a, h.b))
	default:
		h.refuse("the predicate is unknown")
	}
}

func (h half) permute() {
	switch {
	case h.size == 4 && h.immediate == 0b10_11_00_01:
		h.set(swapSingles, h.a)
	case h.size == 4 && h.immediate == 0b01_00_11_10, h.size == 8 && h.immediate&0xf == 0b01_01:
		h.set(swapDoubles, h.a)
	default:
		h.refuse("the permutation is unknown")
	}
}
