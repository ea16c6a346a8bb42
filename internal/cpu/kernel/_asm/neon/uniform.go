package neon

import (
	"slices"
	"strings"

	"github.com/mmcloughlin/avo/ir"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// uniformVectors finds those whose halves are always equal: broadcasts, and what is made of them alone.
// Each then takes one register, which leaves some over for the steps of an instruction.
func uniformVectors(kernel *ir.Function) map[reg.ID]bool {
	uniform, code := map[reg.ID]bool{}, kernel.Instructions()
	for _, in := range code {
		for _, r := range in.OutputRegisters() {
			uniform[r.ID()] = true
		}
	}
	varies := func(op operand.Op) bool {
		r, ok := op.(reg.Register)
		return operand.IsMem(op) || ok && !uniform[r.ID()]
	}
	for changed := true; changed; {
		changed = false
		for _, in := range code {
			_, isHalfwise := halfwiseByName[in.Opcode]
			keeps := strings.HasPrefix(in.Opcode, "VBROADCAST") || isHalfwise && !slices.ContainsFunc(in.Operands, varies)
			for _, r := range in.OutputRegisters() {
				if uniform[r.ID()] && (!keeps || !operand.IsYMM(r)) {
					uniform[r.ID()], changed = false, true
				}
			}
		}
	}
	return uniform
}
