package neon

import (
	"fmt"
	"maps"
	"slices"
)

type registerSet map[register]bool

// basicBlocks splits the code before each label and after each transfer of control. The blocks alias f.code.
func (f *function) basicBlocks() (blocks [][]instruction) {
	start := 0
	for i, in := range f.code {
		if in.class == branches || in.class == jumps || in.class == returns || i+1 == len(f.code) || f.code[i+1].class == isLabel {
			blocks, start = append(blocks, f.code[start:i+1]), i+1
		}
	}
	return blocks
}

// walkLiveness visits the instructions in reverse, each with the registers that are live after it.
// It first iterates the data-flow equations to a fixed point. The operands of a dead definition
// do not count as live, so a whole chain of dead code shows up in one walk.
func (f *function) walkLiveness(visit func(in *instruction, live registerSet)) {
	blocks, starts := f.basicBlocks(), map[string]int{}
	for i, block := range blocks {
		if block[0].class == isLabel {
			starts[block[0].label] = i
		}
	}
	liveIn := make([]registerSet, len(blocks)+1)
	iterate := func(visit func(*instruction, registerSet)) (changed bool) {
		for i, block := range slices.Backward(blocks) {
			live, last := registerSet{}, block[len(block)-1]
			if last.class == branches || last.class == jumps {
				maps.Copy(live, liveIn[starts[last.label]])
			}
			if last.class != jumps && last.class != returns {
				maps.Copy(live, liveIn[i+1])
			}
			for j, in := range slices.Backward(block) {
				visit(&block[j], live)
				if in.kills() {
					if !live[in.regs[0]] {
						continue
					}
					delete(live, in.regs[0])
				}
				for _, x := range in.uses() {
					live[x] = true
				}
			}
			changed, liveIn[i] = changed || len(live) > len(liveIn[i]), live
		}
		return changed
	}
	for again := true; again; {
		again = iterate(func(*instruction, registerSet) {})
	}
	if len(liveIn[0]) > 0 {
		panic(fmt.Sprintf("neon: %s reads a register before writing it", f.name))
	}
	iterate(visit)
}
