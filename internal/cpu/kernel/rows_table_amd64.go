//go:build !noasm

package kernel

var vectorCopyRows = copyRowsAVX2
