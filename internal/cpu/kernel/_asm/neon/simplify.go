package neon

import "slices"

// prune drops the instructions whose results nothing needs. Most of them make an unused half or mask.
func (r *routine) prune() {
	for length := 0; length != len(r.code); {
		length = len(r.code)
		r.backwards(func(in *instruction, live set) {
			if x, ok := in.result(); ok && !live[x] && in.role != counts {
				*in = instruction{}
			}
		})
		r.code = slices.DeleteFunc(r.code, func(in instruction) bool { return in.form == form{} })
	}
}

// separate gives a new register to each value that its own block overwrites. A sum
// that Horner's rule moves from register to register can then stay where it lands.
func (r *routine) separate() {
	for _, block := range r.blocks() {
		last, renamed := map[register]int{}, map[register]register{}
		for i, in := range block {
			if in.overwrites() {
				last[in.regs[0]] = i
			}
		}
		for i, in := range block {
			for j, x := range in.operands() {
				if now, ok := renamed[x]; ok {
					in.operands()[j] = now
				}
			}
			if !in.overwrites() {
				continue
			}
			x := in.regs[0]
			if delete(renamed, x); i < last[x] {
				renamed[x] = r.newRegister(r.isVector[x])
				in.regs[0] = renamed[x]
			}
		}
	}
}

// multiplyByElement spares the broadcast of a value that is only ever a factor.
func (r *routine) multiplyByElement() {
	writers, readers := make([][]*instruction, len(r.isVector)), make([][]*instruction, len(r.isVector))
	for i := range r.code {
		in := &r.code[i]
		if x, ok := in.result(); ok {
			writers[x] = append(writers[x], in)
		}
		for _, x := range in.operands() {
			readers[x] = append(readers[x], in)
		}
	}
	for _, size := range []int{4, 8} {
		products := map[form]form{}
		for whole, single := range byElement {
			products[whole.sized(size)] = single.sized(size)
		}
		for i := range r.code {
			spread := &r.code[i]
			if spread.form != dup.sized(size) {
				continue
			}
			x := spread.regs[0]
			for len(writers[x]) == 1 && len(readers[x]) == 1 && readers[x][0].role == copies {
				x = readers[x][0].regs[0]
			}
			needsAllLanes := func(in *instruction) bool {
				return products[in.form] == form{} || in.regs[1] == in.regs[2]
			}
			if len(writers[x]) > 1 || slices.ContainsFunc(readers[x], needsAllLanes) {
				continue
			}
			spread.form = copyVector
			for _, in := range readers[x] {
				if in.form = products[in.form]; in.regs[1] == x {
					in.regs[1], in.regs[2] = in.regs[2], x
				}
			}
		}
	}
}
