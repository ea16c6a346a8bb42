//go:build !noasm

package kernel

var vectorCopyRows = copyRowsNEON
