//go:build !noasm

package kernel

var vectorRows = rowKernels{copyRowsNEON, addRowsNEONF32, addRowsNEONF64, narrowNEON}
