package neon

import (
	"fmt"
	"slices"
)

// allocatable reports whether a kernel may use a physical register. R18 belongs to the platform, R27 to Go's
// assembler and R28 to its runtime; R29 is the frame pointer and R30 the link register.
func allocatable(vector bool, number int) bool { return vector || number != 18 && number < 27 }

// allocate returns the physical number of each virtual register. It coalesces each copy whose ends do not
// interfere, and then colours the interference graph greedily, in program order. It does not spill.
func (f *function) allocate() []int {
	interference, coalesced := f.interference(), make([]register, len(f.isVector))
	for x := range coalesced {
		coalesced[x] = register(x)
	}
	find := func(x register) register {
		for coalesced[x] != x {
			x = coalesced[x]
		}
		return x
	}
	for _, in := range f.code {
		if in.class != copies {
			continue
		}
		if x, y := find(in.regs[0]), find(in.regs[1]); x != y && !interference[x][y] {
			for z := range interference[x] {
				delete(interference[z], x)
				interference[z][y], interference[y][z] = true, true
			}
			coalesced[x] = y
		}
	}

	physical := slices.Repeat([]int{-1}, len(coalesced))
	for _, in := range f.code {
		for _, x := range in.regs {
			if root := find(x); physical[root] < 0 {
				physical[root] = f.firstFree(root, interference[root], physical)
			}
			physical[x] = physical[find(x)]
		}
	}
	return physical
}

// interference returns, for each register, those that are live at the same time and so need other numbers.
// A copy does not make its destination interfere with its source, since the two hold one value.
func (f *function) interference() []registerSet {
	interference := make([]registerSet, len(f.isVector))
	for x := range interference {
		interference[x] = registerSet{}
	}
	f.walkLiveness(func(in *instruction, live registerSet) {
		x, ok := in.result()
		if !ok {
			return
		}
		for y := range live {
			if y != x && f.isVector[y] == f.isVector[x] && (in.class != copies || y != in.regs[1]) {
				interference[x][y], interference[y][x] = true, true
			}
		}
	})
	return interference
}

func (f *function) firstFree(x register, neighbours registerSet, physical []int) int {
	var taken [32]bool
	for y := range neighbours {
		if physical[y] >= 0 {
			taken[physical[y]] = true
		}
	}
	for number := range taken {
		if !taken[number] && allocatable(f.isVector[x], number) {
			return number
		}
	}
	kind := map[bool]string{false: "general", true: "vector"}[f.isVector[x]]
	panic(fmt.Sprintf("neon: %s needs more %s registers than there are; keep fewer values alive at once", f.name, kind))
}
