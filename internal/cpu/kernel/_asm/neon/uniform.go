package neon

import (
	"slices"
	"strings"

	"github.com/mmcloughlin/avo/ir"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// uniformVectors finds the vectors whose two halves are always equal: broadcasts, and results computed from
// them alone. Each needs only one register, which leaves room for the temporaries of lowering.
// The analysis is optimistic: every vector starts as uniform, and is demoted until nothing changes.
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
			_, hasHalfRule := halfRules[in.Opcode]
			staysUniform := strings.HasPrefix(in.Opcode, "VBROADCAST") || hasHalfRule && !slices.ContainsFunc(in.Operands, varies)
			for _, r := range in.OutputRegisters() {
				if uniform[r.ID()] && (!staysUniform || !operand.IsYMM(r)) {
					uniform[r.ID()], changed = false, true
				}
			}
		}
	}
	return uniform
}
