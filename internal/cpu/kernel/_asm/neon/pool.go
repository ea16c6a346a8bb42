package neon

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"

	"github.com/mmcloughlin/avo/ir"
	"github.com/mmcloughlin/avo/operand"
)

const poolName = "constants<>"

// A pool is a file's constant pool. Each entry fills a whole register, so that one instruction loads it.
type pool struct {
	globals []*ir.Global
	entries [][16]byte
}

// constant loads value, padded with zeros, from the pool into a new register.
func (l *lowering) constant(value []byte) register {
	var entry [16]byte
	copy(entry[:], value)
	p := l.constants
	if !slices.Contains(p.entries, entry) {
		p.entries = append(p.entries, entry)
	}
	return l.vectorFrom(native(defines, fmt.Sprintf("FMOVQ %d(R{1}), F{0}", 16*slices.Index(p.entries, entry))), l.pool)
}

// read returns count bytes of the read-only data at m.
func (p *pool) read(m operand.Mem, count int) []byte {
	i := slices.IndexFunc(p.globals, func(g *ir.Global) bool { return g.Symbol == m.Symbol && g.Attributes.RODATA() })
	if i < 0 || m.Index != nil {
		panic("neon: " + m.Asm() + " is not a constant")
	}
	data := make([]byte, p.globals[i].Size)
	for _, d := range p.globals[i].Data {
		x, err := strconv.ParseUint(d.Value.Asm()[1:], 0, 64)
		if err != nil {
			panic(err)
		}
		copy(data[d.Offset:][:d.Value.Bytes()], binary.LittleEndian.AppendUint64(nil, x))
	}
	return data[m.Disp:][:count]
}

func (p *pool) write(text *bytes.Buffer) {
	if len(p.entries) == 0 {
		return
	}
	text.WriteString("\n")
	for i, entry := range p.entries {
		for at := 0; at < 16; at += 8 {
			fmt.Fprintf(text, "DATA %s+%d(SB)/8, $0x%016x\n", poolName, 16*i+at, binary.LittleEndian.Uint64(entry[at:]))
		}
	}
	fmt.Fprintf(text, "GLOBL %s(SB), RODATA|NOPTR, $%d\n", poolName, 16*len(p.entries))
}
