package neon

import (
	"fmt"
	"strconv"
	"strings"
)

// A register is virtual: an index into its routine's table.
type register int

// A routine is an arm64 kernel on virtual registers.
type routine struct {
	name     string
	code     []instruction
	isVector []bool // by register
}

func (r *routine) newRegister(vector bool) register {
	r.isVector = append(r.isVector, vector)
	return register(len(r.isVector) - 1)
}

// A role says what an instruction does besides reading its registers.
type role uint8

const (
	sets     role = iota // writes the first register, without reading it
	copies               // the same, with the value of the second
	updates              // writes the first register
	counts               // writes the first register, and memory or the flags
	acts                 // touches memory or the flags
	marks                // is a label
	branches             // may go to a label
	jumps                // goes to a label
	returns
)

// A form is an instruction without its registers, for which its text has {0}, {1} and {2}.
// If Go's assembler lacks it, the text is in Arm's syntax, and word is its encoding with registers 0.
type form struct {
	role role
	text string
	word uint32
}

// native is a form that Go's assembler has.
func native(r role, text string) form { return form{role: r, text: text} }

// sized chooses between four lanes of 4 bytes and two of 8. The text has {T} for
// that arrangement, and {E} for one element.
func (f form) sized(size int) form {
	names := map[int][]string{4: {"S4", "S", "4s", "s"}, 8: {"D2", "D", "2d", "d"}}[size]
	if f.word != 0 {
		if names = names[2:]; size == 8 && strings.Contains(f.text, "{T}") {
			f.word |= 1 << 22
		}
	}
	f.text = strings.NewReplacer("{T}", names[0], "{E}", names[1]).Replace(f.text)
	return f
}

type instruction struct {
	form
	regs  []register
	label string // that it is, or goes to
}

// result returns the register that is written, if there is one.
func (in instruction) result() (register, bool) {
	if in.role == sets || in.role == copies || in.role == updates || in.role == counts {
		return in.regs[0], true
	}
	return 0, false
}

// overwrites reports whether the old value of the first register is lost unread.
func (in instruction) overwrites() bool { return in.role == sets || in.role == copies }

func (in instruction) operands() []register {
	if in.overwrites() {
		return in.regs[1:]
	}
	return in.regs
}

// line returns the assembly, given the number of each register. A copy onto itself has none.
func (in instruction) line(places []int) string {
	if in.role == marks {
		return "\n" + in.label + ":\n"
	}
	if in.role == copies && places[in.regs[0]] == places[in.regs[1]] {
		return ""
	}
	text, word := in.text, in.word
	for i, r := range in.regs {
		text = strings.ReplaceAll(text, "{"+strconv.Itoa(i)+"}", strconv.Itoa(places[r]))
		word |= uint32(places[r]) << [...]int{0, 5, 16}[i]
	}
	if in.word != 0 {
		return fmt.Sprintf("\tWORD $0x%08x // %s\n", word, text)
	}
	return "\t" + text + in.label + "\n"
}
