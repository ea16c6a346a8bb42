package neon

import (
	"fmt"
	"strings"

	"github.com/mmcloughlin/avo/ir"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// A lowering turns one kernel's instructions into those of a routine.
type lowering struct {
	routine
	source    *ir.Instruction // being lowered
	registers map[reg.ID]pair
	uniform   map[reg.ID]bool
	flags     string // the opcode that set them, or "" if x86 and arm64 may disagree
	sums      []sum
	constants *pool
	pool      register // points to them
	labels    int
}

// A pair is the low and high halves of a vector.
type pair [2]register

func lower(kernel *ir.Function, constants *pool) *routine {
	l := &lowering{routine: routine{name: kernel.Name}, registers: map[reg.ID]pair{}, uniform: uniformVectors(kernel), constants: constants}
	l.pool = l.integerFrom(native(sets, "MOVD $"+poolName+"(SB), R{0}"))
	for _, node := range kernel.Nodes {
		switch node := node.(type) {
		case ir.Label:
			l.mark(string(node))
			l.flags = ""
		case *ir.Instruction:
			l.source = node
			if !l.lowerInteger() && !l.lowerHalves() && !l.lowerAcross() && !l.lowerPartial() {
				l.refuse("the instruction is unknown")
			}
		case *ir.Comment:
		default:
			panic(fmt.Sprintf("neon: %s: a %T is unknown", l.name, node))
		}
	}
	return &l.routine
}

func (l *lowering) refuse(reason string) {
	var operands []string
	for _, op := range l.source.Operands {
		operands = append(operands, op.Asm())
	}
	panic(fmt.Sprintf("neon: %s: %s %s: %s", l.name, l.source.OpcodeWithSuffixes(), strings.Join(operands, ", "), reason))
}

func (l *lowering) emit(f form, regs ...register) {
	in := instruction{form: f, regs: regs}
	if r, ok := in.result(); ok {
		l.forgetSums(r)
	}
	l.code = append(l.code, in)
}

// integerFrom and vectorFrom emit an instruction whose result is a new register.
func (l *lowering) integerFrom(f form, operands ...register) register {
	return l.resultOf(false, f, operands)
}

func (l *lowering) vectorFrom(f form, operands ...register) register {
	return l.resultOf(true, f, operands)
}

func (l *lowering) resultOf(vector bool, f form, operands []register) register {
	r := l.newRegister(vector)
	l.emit(f, append([]register{r}, operands...)...)
	return r
}

func (l *lowering) mark(label string) {
	l.code, l.sums = append(l.code, instruction{form: form{role: marks}, label: label}), nil
}

func (l *lowering) goTo(label string, f form, regs ...register) {
	l.code = append(l.code, instruction{f, regs, label})
}

// halves returns the registers of a vector operand. A uniform vector has one register for both.
func (l *lowering) halves(op operand.Op) pair { return l.registersOf(op, reg.KindVector) }

// general returns the register of an integer operand.
func (l *lowering) general(op operand.Op) register { return l.registersOf(op, reg.KindGP)[0] }

func (l *lowering) registersOf(op operand.Op, kind reg.Kind) pair {
	r, ok := op.(reg.Register)
	if !ok || r.Kind() != kind || !r.ID().IsVirtual() || r.Size() > 32 {
		l.refuse(op.Asm() + " is not a virtual register of the kind expected")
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
