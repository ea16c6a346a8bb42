package neon

import (
	"fmt"
	"math/bits"

	"github.com/mmcloughlin/avo/operand"
)

// arithmetic maps x86's two-address integer instructions to their arm64 counterparts.
var arithmetic = map[string]string{
	"ADDQ": "ADD", "ADDL": "ADDW", "SUBQ": "SUB", "ANDQ": "AND", "ORQ": "ORR", "XORQ": "EOR",
	"SHLQ": "LSL", "SHRQ": "LSR", "SARQ": "ASR", "IMULQ": "MUL",
}

// loads maps x86's zero-extending integer loads to their arm64 counterparts.
var loads = map[string]string{"MOVQ": "MOVD", "MOVL": "MOVWU", "MOVLQZX": "MOVWU", "MOVBQZX": "MOVBU"}

// These map x86's conditional jumps and moves to arm64's condition codes.
var (
	jumpsIf = map[string]string{"JEQ": "EQ", "JZ": "EQ", "JNE": "NE", "JNZ": "NE", "JLT": "LT", "JLE": "LE", "JGT": "GT", "JGE": "GE"}
	movesIf = map[string]string{"CMOVQEQ": "EQ", "CMOVQNE": "NE", "CMOVQLT": "LT", "CMOVQGT": "GT", "CMOVQHI": "HI", "CMOVLHI": "HI"}
)

var copyInteger = native(copies, "MOVD R{1}, R{0}")

// lowerInteger lowers the instruction if it works on general registers or transfers control, and reports whether it did.
func (l *lowering) lowerInteger() bool {
	name, op := l.source.Opcode, l.source.Operands
	switch {
	case name == "XORQ" && op[0] == op[1]:
		l.emit(native(defines, "MOVD ZR, R{0}"), l.general(op[0]))
		l.flags = ""
	case arithmetic[name] != "":
		l.modify(op[1], func(x register) { l.binary(arithmetic[name], x, x, op[0]) })
		l.flags = ""
	case name == "INCQ":
		l.modify(op[0], func(x register) { l.binary("ADD", x, x, operand.U8(1)) })
		l.flags = ""
	case name == "IMUL3Q":
		l.binary("MUL", l.general(op[2]), l.integer(op[1]), op[0])
		l.flags = ""
	case name == "DECQ":
		l.modify(op[0], func(x register) { l.emit(native(updatesWithEffect, "SUBS $1, R{0}"), x) })
		l.flags = name
	case name == "CMPQ":
		l.compare("CMP", l.integer(op[0]), op[1])
	case name == "CMPL":
		l.compare("CMPW", l.general(op[0]), op[1])
	case name == "CMPB" && op[1] == operand.U8(0):
		l.compare("CMP", l.loadInteger("MOVB", op[0]), op[1])
	case name == "TESTQ":
		l.compare("TST", l.integer(op[1]), op[0])
	case name == "MOVQ" && operand.IsMem(op[1]):
		l.storeInteger(op[1], l.integer(op[0]))
	case name == "MOVQ":
		l.emit(copyInteger, l.general(op[1]), l.integer(op[0]))
	case loads[name] != "":
		l.emit(copyInteger, l.general(op[1]), l.loadInteger(loads[name], op[0]))
	case name == "LEAQ":
		l.emit(copyInteger, l.general(op[1]), l.addressOf(op[0]))
	case movesIf[name] != "":
		choose := map[byte]string{'Q': "CSEL", 'L': "CSELW"}[name[len("CMOV")]]
		l.emit(native(updates, choose+" "+l.condition(movesIf[name])+", R{1}, R{0}, R{0}"), l.general(op[1]), l.general(op[0]))
	case jumpsIf[name] != "":
		l.emitBranch(op[0].Asm(), native(branches, "B"+l.condition(jumpsIf[name])+" "))
	case name == "JMP":
		l.emitBranch(op[0].Asm(), native(jumps, "B "))
	case name == "RET":
		l.emit(native(returns, "RET"))
	case name == "PREFETCHT0":
		l.prefetch(op[0], "PLDL1KEEP")
	case name == "PREFETCHT1":
		l.prefetch(op[0], "PLDL2KEEP")
	default:
		return false
	}
	return true
}

// integer returns a register that holds the value of an immediate, register or memory operand.
func (l *lowering) integer(op operand.Op) register {
	if x, ok := immediate(op); ok {
		return l.integerFrom(native(defines, fmt.Sprintf("MOVD $%d, R{0}", x)))
	}
	if operand.IsMem(op) {
		return l.loadInteger("MOVD", op)
	}
	return l.general(op)
}

// modify lowers a read-modify-write of op. An operand in memory is loaded and stored as 8 bytes.
func (l *lowering) modify(op operand.Op, change func(register)) {
	if !operand.IsMem(op) {
		change(l.general(op))
		return
	}
	if l.source.Opcode == "ADDL" {
		l.fail("the destination must be a register")
	}
	x := l.integer(op)
	change(x)
	l.storeInteger(op, x)
}

// binary emits result = x name y. MUL takes no immediate, so a power of two becomes a shift.
func (l *lowering) binary(name string, result, x register, y operand.Op) {
	n, isConstant := immediate(y)
	switch {
	case isConstant && name != "MUL":
		l.emit(native(defines, fmt.Sprintf("%s $%d, R{1}, R{0}", name, n)), result, x)
	case isConstant && n > 0 && n&(n-1) == 0:
		l.binary("LSL", result, x, operand.U8(bits.TrailingZeros64(uint64(n))))
	default:
		l.emit(native(defines, name+" R{2}, R{1}, R{0}"), result, x, l.integer(y))
	}
}

func (l *lowering) compare(name string, x register, y operand.Op) {
	if n, ok := immediate(y); ok {
		l.emit(native(hasEffect, fmt.Sprintf("%s $%d, R{0}", name, n)), x)
	} else {
		l.emit(native(hasEffect, name+" R{1}, R{0}"), x, l.integer(y))
	}
	l.flags = l.source.Opcode
}

// condition returns c, after checking that it means on arm64 what it does on x86. The lowered
// arithmetic sets no flags, and the carry that HI reads agrees only after a comparison.
func (l *lowering) condition(c string) string {
	if l.flags == "" || c == "HI" && l.flags != "CMPQ" && l.flags != "CMPL" {
		l.fail("the flags must come from a comparison, with no label or arithmetic after it")
	}
	return c
}
