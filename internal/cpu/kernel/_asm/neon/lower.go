package neon

import (
	"fmt"
	"strings"

	"github.com/mmcloughlin/avo/ir"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// A lowering holds the state of instruction selection for one kernel.
type lowering struct {
	function
	source    *ir.Instruction // being lowered
	registers map[reg.ID]pair
	uniform   map[reg.ID]bool
	flags     string           // the x86 opcode that last set the flags, or "" if arm64's may differ from x86's
	addresses []indexedAddress // available in the current basic block
	constants *pool
	pool      register // holds the address of the constant pool
	labels    int
}

// A pair is the low and high halves of a vector.
type pair [2]register

func lower(kernel *ir.Function, constants *pool) *function {
	l := &lowering{function: function{name: kernel.Name}, registers: map[reg.ID]pair{}, uniform: uniformVectors(kernel), constants: constants}
	l.pool = l.integerFrom(native(defines, "MOVD $"+poolName+"(SB), R{0}"))
	for _, node := range kernel.Nodes {
		switch node := node.(type) {
		case ir.Label:
			l.emitLabel(string(node))
			l.flags = ""
		case *ir.Instruction:
			l.source = node
			if !l.lowerInteger() && !l.lowerHalves() && !l.lowerCrossHalf() && !l.lowerPseudo() {
				l.fail("the instruction is unknown")
			}
		case *ir.Comment:
		default:
			panic(fmt.Sprintf("neon: %s: a %T is unknown", l.name, node))
		}
	}
	return &l.function
}

// fail stops the generator, and names the instruction that cannot be lowered.
func (l *lowering) fail(reason string) {
	var operands []string
	for _, op := range l.source.Operands {
		operands = append(operands, op.Asm())
	}
	panic(fmt.Sprintf("neon: %s: %s %s: %s", l.name, l.source.OpcodeWithSuffixes(), strings.Join(operands, ", "), reason))
}

func (l *lowering) emit(t template, regs ...register) {
	in := instruction{template: t, regs: regs}
	if r, ok := in.result(); ok {
		l.invalidateAddresses(r)
	}
	l.code = append(l.code, in)
}

// integerFrom and vectorFrom emit an instruction whose result is a new register.
func (l *lowering) integerFrom(t template, operands ...register) register {
	return l.resultOf(false, t, operands)
}

func (l *lowering) vectorFrom(t template, operands ...register) register {
	return l.resultOf(true, t, operands)
}

func (l *lowering) resultOf(vector bool, t template, operands []register) register {
	r := l.newRegister(vector)
	l.emit(t, append([]register{r}, operands...)...)
	return r
}

// emitLabel forgets the cached addresses, since another path may reach the label without computing them.
func (l *lowering) emitLabel(label string) {
	l.code, l.addresses = append(l.code, instruction{template: template{class: isLabel}, label: label}), nil
}

func (l *lowering) emitBranch(label string, t template, regs ...register) {
	l.code = append(l.code, instruction{t, regs, label})
}

// halves returns the registers of a vector operand. A uniform vector, whose halves are equal, has one register for both.
func (l *lowering) halves(op operand.Op) pair { return l.registersOf(op, reg.KindVector) }

// general returns the register of an integer operand.
func (l *lowering) general(op operand.Op) register { return l.registersOf(op, reg.KindGP)[0] }

func (l *lowering) registersOf(op operand.Op, kind reg.Kind) pair {
	r, ok := op.(reg.Register)
	if !ok || r.Kind() != kind || !r.ID().IsVirtual() || r.Size() > 32 {
		l.fail(op.Asm() + " is not a virtual register of the kind expected")
	}
	p, ok := l.registers[r.ID()]
	if !ok {
		p[0] = l.newRegister(kind == reg.KindVector)
		if p[1] = p[0]; kind == reg.KindVector && !l.uniform[r.ID()] {
			p[1] = l.newRegister(true)
		}
		l.registers[r.ID()] = p
	}
	return p
}

// immediate returns the value of a constant operand.
func immediate(op operand.Op) (x int64, ok bool) {
	if _, ok := op.(operand.Constant); !ok {
		return 0, false
	}
	_, err := fmt.Sscanf(op.Asm(), "$%v", &x)
	return x, err == nil
}
