package neon

import (
	"fmt"
	"strconv"
	"strings"
)

// A register is a virtual register. It indexes its function's isVector.
type register int

// A function is an arm64 kernel before register allocation.
type function struct {
	name     string
	code     []instruction
	isVector []bool // by register
}

func (f *function) newRegister(vector bool) register {
	f.isVector = append(f.isVector, vector)
	return register(len(f.isVector) - 1)
}

// A class tells the passes how an instruction uses its first register, and whether it has
// side effects or transfers control. The other registers are only read.
type class uint8

const (
	defines           class = iota // writes the first register without reading it
	copies                         // copies the second register to the first, so the two may be coalesced
	updates                        // reads and writes the first register
	updatesWithEffect              // also writes memory or the flags, so it is never dead
	hasEffect                      // writes no register, but stores, prefetches or sets the flags
	isLabel                        // is the target of branches
	branches                       // goes to a label or falls through
	jumps                          // always goes to a label
	returns
)

// A template is an instruction whose text has the placeholders {0}, {1} and {2} for its registers.
// If Go's assembler lacks the instruction, the text is in Arm's syntax, and encoding is its
// machine code with the register fields zero. Otherwise encoding is 0.
type template struct {
	class    class
	text     string
	encoding uint32
}

// native returns the template of an instruction that Go's assembler has.
func native(c class, text string) template { return template{class: c, text: text} }

// sized specializes a template for elements of 4 or 8 bytes. In the text, {T} stands for
// the vector arrangement, such as 4S, and {E} for the element type, such as S.
func (t template) sized(size int) template {
	names := map[int][]string{4: {"S4", "S", "4s", "s"}, 8: {"D2", "D", "2d", "d"}}[size]
	if t.encoding != 0 {
		if names = names[2:]; size == 8 && strings.Contains(t.text, "{T}") {
			t.encoding |= 1 << 22 // the sz bit
		}
	}
	t.text = strings.NewReplacer("{T}", names[0], "{E}", names[1]).Replace(t.text)
	return t
}

type instruction struct {
	template
	regs  []register
	label string // the name of a label, or the target of a branch
}

// result returns the register that is written, if there is one.
func (in instruction) result() (register, bool) {
	if in.class == defines || in.class == copies || in.class == updates || in.class == updatesWithEffect {
		return in.regs[0], true
	}
	return 0, false
}

// kills reports whether the instruction writes its first register without reading it.
func (in instruction) kills() bool { return in.class == defines || in.class == copies }

// uses returns the registers that the instruction reads. The slice aliases in.regs.
func (in instruction) uses() []register {
	if in.kills() {
		return in.regs[1:]
	}
	return in.regs
}

// line returns the assembly, given the physical number of each register. A coalesced copy gives no line.
func (in instruction) line(physical []int) string {
	if in.class == isLabel {
		return "\n" + in.label + ":\n"
	}
	if in.class == copies && physical[in.regs[0]] == physical[in.regs[1]] {
		return ""
	}
	text, encoding := in.text, in.encoding
	for i, r := range in.regs {
		text = strings.ReplaceAll(text, "{"+strconv.Itoa(i)+"}", strconv.Itoa(physical[r]))
		encoding |= uint32(physical[r]) << [...]int{0, 5, 16}[i] // the fields Rd, Rn and Rm
	}
	if in.encoding != 0 {
		return fmt.Sprintf("\tWORD $0x%08x // %s\n", encoding, text)
	}
	return "\t" + text + in.label + "\n"
}
