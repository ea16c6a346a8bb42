// Package neon is a small compiler back end. It translates avo's AVX2 kernels, before register
// allocation, into Go assembly for arm64. Its passes are instruction selection (lower), dead-code
// elimination, live-range splitting, the folding of broadcasts into products, and register allocation.
//
// A 256-bit vector becomes two 128-bit registers, its halves, so NEON's 32 registers hold what AVX2's 16 do,
// and a kernel keeps its lanes and its order of operations. The translation is exact, with these exceptions:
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

// Translate returns the arm64 assembly of the kernels. Data holds the constants that they may read.
func Translate(kernels []*ir.Function, data []*ir.Global) []byte {
	text, constants := &bytes.Buffer{}, &pool{globals: data}
	for _, k := range kernels {
		f := lower(k, constants)
		f.eliminateDeadCode()
		f.splitLiveRanges()
		f.foldBroadcasts()
		physical := f.allocate()

		frame := k.FrameBytes()
		if frame > 0 {
			frame += localsOffset
		}
		fmt.Fprintf(text, "\n// %s\nTEXT ·%s(SB), %s, $%d-%d\n", k.Stub(), k.Name, k.Attributes.Asm(), frame, k.ArgumentBytes())
		for _, in := range f.code {
			text.WriteString(in.line(physical))
		}
	}
	constants.write(text)
	return text.Bytes()
}
