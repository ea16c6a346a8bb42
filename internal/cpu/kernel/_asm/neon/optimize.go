package neon

import "slices"

// eliminateDeadCode drops the instructions whose results are never read. Most compute an unused half or mask.
func (f *function) eliminateDeadCode() {
	for length := 0; length != len(f.code); {
		length = len(f.code)
		f.walkLiveness(func(in *instruction, live registerSet) {
			if x, ok := in.result(); ok && !live[x] && in.class != updatesWithEffect {
				*in = instruction{}
			}
		})
		f.code = slices.DeleteFunc(f.code, func(in instruction) bool { return in.template == template{} })
	}
}

// splitLiveRanges renames every definition of a register in a basic block but the last. Each step of
// Horner's rule copies its result back to one register, and with separate live ranges those copies coalesce.
func (f *function) splitLiveRanges() {
	for _, block := range f.basicBlocks() {
		last, renamed := map[register]int{}, map[register]register{}
		for i, in := range block {
			if in.kills() {
				last[in.regs[0]] = i
			}
		}
		for i, in := range block {
			for j, x := range in.uses() {
				if fresh, ok := renamed[x]; ok {
					in.uses()[j] = fresh
				}
			}
			if !in.kills() {
				continue
			}
			x := in.regs[0]
			if delete(renamed, x); i < last[x] {
				renamed[x] = f.newRegister(f.isVector[x])
				in.regs[0] = renamed[x]
			}
		}
	}
}

// foldBroadcasts replaces a broadcast with a copy if only products read it, and makes those multiply by element.
func (f *function) foldBroadcasts() {
	defs, uses := make([][]*instruction, len(f.isVector)), make([][]*instruction, len(f.isVector))
	for i := range f.code {
		in := &f.code[i]
		if x, ok := in.result(); ok {
			defs[x] = append(defs[x], in)
		}
		for _, x := range in.uses() {
			uses[x] = append(uses[x], in)
		}
	}
	for _, size := range []int{4, 8} {
		products := map[template]template{}
		for whole, single := range byElement {
			products[whole.sized(size)] = single.sized(size)
		}
		for i := range f.code {
			broadcast := &f.code[i]
			if broadcast.template != dup.sized(size) {
				continue
			}
			x := broadcast.regs[0]
			// Lowering passes the broadcast through copies, so follow them to the register that the products read.
			for len(defs[x]) == 1 && len(uses[x]) == 1 && uses[x][0].class == copies {
				x = uses[x][0].regs[0]
			}
			needsAllLanes := func(in *instruction) bool {
				return products[in.template] == template{} || in.regs[1] == in.regs[2]
			}
			if len(defs[x]) > 1 || slices.ContainsFunc(uses[x], needsAllLanes) {
				continue
			}
			broadcast.template = copyVector
			for _, in := range uses[x] {
				if in.template = products[in.template]; in.regs[1] == x {
					in.regs[1], in.regs[2] = in.regs[2], x
				}
			}
		}
	}
}
