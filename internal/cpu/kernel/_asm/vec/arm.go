package vec

import (
	"bytes"
	"strings"

	"github.com/mmcloughlin/avo/ir"
	"github.com/mmcloughlin/avo/printer"

	"github.com/backsolve/backsolve/internal/cpu/kernel/_asm/neon"
)

// armFiles holds the text of a family's NEON kernels, and of their declarations.
type armFiles struct{ asm, stubs []byte }

// extract removes the NEON kernels from f, so that avo does not compile them for amd64, and translates them.
func (a *armFiles) extract(f *ir.File, pkg string) error {
	var taken ir.File
	var kept []ir.Section
	var data []*ir.Global
	for _, s := range f.Sections {
		if k, ok := s.(*ir.Function); ok && strings.Contains(k.Name, "NEON") {
			taken.AddSection(k)
			continue
		}
		if g, ok := s.(*ir.Global); ok {
			data = append(data, g)
		}
		kept = append(kept, s)
	}
	f.Sections = kept

	const constraint = "\n//go:build arm64 && !noasm\n"
	a.asm = append([]byte(constraint+"\n#include \"go_asm.h\"\n#include \"textflag.h\"\n"), neon.Translate(taken.Functions(), data)...)
	stubs, err := printer.NewStubs(printer.Config{Pkg: pkg}).Print(&taken)
	_, stubs, _ = bytes.Cut(stubs, []byte("\n"))
	a.stubs = append([]byte(constraint), stubs...)
	return err
}
