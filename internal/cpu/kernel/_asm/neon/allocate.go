package neon

import (
	"fmt"
	"slices"
)

// usable reports whether a kernel may have the register of that number. R18 belongs to the platform, R27
// to Go's assembler and R28 to its runtime; R29 and R30 link the frames.
func usable(vector bool, number int) bool { return vector || number != 18 && number < 27 }

// allocate returns the number of each register. It colours the graph of those that are needed at the
// same time, after merging the two ends of each copy that allows it. It does not spill.
func (r *routine) allocate() []int {
	conflicts, merged := r.conflicts(), make([]register, len(r.isVector))
	for x := range merged {
		merged[x] = register(x)
	}
	find := func(x register) register {
		for merged[x] != x {
			x = merged[x]
		}
		return x
	}
	for _, in := range r.code {
		if in.role != copies {
			continue
		}
		if x, y := find(in.regs[0]), find(in.regs[1]); x != y && !conflicts[x][y] {
			for z := range conflicts[x] {
				delete(conflicts[z], x)
				conflicts[z][y], conflicts[y][z] = true, true
			}
			merged[x] = y
		}
	}

	places := slices.Repeat([]int{-1}, len(merged))
	for _, in := range r.code {
		for _, x := range in.regs {
			if root := find(x); places[root] < 0 {
				places[root] = r.firstFree(root, conflicts[root], places)
			}
			places[x] = places[find(x)]
		}
	}
	return places
}

// conflicts returns, for each register, those that cannot share its number.
func (r *routine) conflicts() []set {
	conflicts := make([]set, len(r.isVector))
	for x := range conflicts {
		conflicts[x] = set{}
	}
	r.backwards(func(in *instruction, live set) {
		x, ok := in.result()
		if !ok {
			return
		}
		for y := range live {
			if y != x && r.isVector[y] == r.isVector[x] && (in.role != copies || y != in.regs[1]) {
				conflicts[x][y], conflicts[y][x] = true, true
			}
		}
	})
	return conflicts
}

func (r *routine) firstFree(x register, conflicts set, places []int) int {
	var taken [32]bool
	for y := range conflicts {
		if places[y] >= 0 {
			taken[places[y]] = true
		}
	}
	for number := range taken {
		if !taken[number] && usable(r.isVector[x], number) {
			return number
		}
	}
	kind := map[bool]string{false: "general", true: "vector"}[r.isVector[x]]
	panic(fmt.Sprintf("neon: %s needs more %s registers than there are; keep fewer values alive at once", r.name, kind))
}
