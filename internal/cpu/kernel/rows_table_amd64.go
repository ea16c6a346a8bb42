//go:build !noasm

package kernel

var vectorRows = rowKernels{copyRowsAVX2, addRowsAVX2F32, addRowsAVX2F64, narrowAVX2}
