package neon

import (
	"fmt"
	"maps"
	"slices"
)

// A set holds registers.
type set map[register]bool

// blocks cuts the code where control may enter or leave. The parts share its memory.
func (r *routine) blocks() (blocks [][]instruction) {
	start := 0
	for i, in := range r.code {
		if in.role == branches || in.role == jumps || in.role == returns || i+1 == len(r.code) || r.code[i+1].role == marks {
			blocks, start = append(blocks, r.code[start:i+1]), i+1
		}
	}
	return blocks
}

// backwards visits each instruction with the registers whose values are needed after it.
func (r *routine) backwards(visit func(in *instruction, live set)) {
	blocks, starts := r.blocks(), map[string]int{}
	for i, block := range blocks {
		if block[0].role == marks {
			starts[block[0].label] = i
		}
	}
	entering := make([]set, len(blocks)+1)
	sweep := func(visit func(*instruction, set)) (changed bool) {
		for i, block := range slices.Backward(blocks) {
			live, last := set{}, block[len(block)-1]
			if last.role == branches || last.role == jumps {
				maps.Copy(live, entering[starts[last.label]])
			}
			if last.role != jumps && last.role != returns {
				maps.Copy(live, entering[i+1])
			}
			for j, in := range slices.Backward(block) {
				visit(&block[j], live)
				if in.overwrites() {
					if !live[in.regs[0]] {
						continue
					}
					delete(live, in.regs[0])
				}
				for _, x := range in.operands() {
					live[x] = true
				}
			}
			changed, entering[i] = changed || len(live) > len(entering[i]), live
		}
		return changed
	}
	for again := true; again; {
		again = sweep(func(*instruction, set) {})
	}
	if len(entering[0]) > 0 {
		panic(fmt.Sprintf("neon: %s reads a register before writing it", r.name))
	}
	sweep(visit)
}
