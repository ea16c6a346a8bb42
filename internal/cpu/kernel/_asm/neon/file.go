// Package neon translates avo's AVX2 kernels, before they have registers, into Go assembly for arm64.
//
// A 256-bit vector becomes two 128-bit registers, so NEON's 32 hold what AVX2's 16 do, and a
// kernel keeps its lanes and its order of operations. The translation is exact, but for these:
//   - a mask must have all the bits of a lane set, or none;
//   - a scalar operation clears the other lanes;
//   - only a comparison, a test or a decrement sets the flags;
//   - a NaN's sign and payload may differ.
//
// It panics on an instruction that it does not know.
package neon

import (
	"bytes"
	"fmt"

	"github.com/mmcloughlin/avo/ir"
)

// Translate returns the text of the kernels, which may read the given data.
func Translate(kernels []*ir.Function, data []*ir.Global) []byte {
	text, constants := &bytes.Buffer{}, &pool{globals: data}
	for _, k := range kernels {
		r := lower(k, constants)
		r.prune()
		r.separate()
		r.multiplyByElement()
		places := r.allocate()

		frame := k.FrameBytes()
		if frame > 0 {
			frame += localsAt
		}
		fmt.Fprintf(text, "\n// %s\nTEXT ·%s(SB), %s, $%d-%d\n", k.Stub(), k.Name, k.Attributes.Asm(), frame, k.ArgumentBytes())
		for _, in := range r.code {
			text.WriteString(in.line(places))
		}
	}
	constants.write(text)
	return text.Bytes()
}
