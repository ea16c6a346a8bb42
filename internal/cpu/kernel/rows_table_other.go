//go:build !(amd64 || arm64) || noasm

package kernel

// vectorCopyRows is never called, since Portable is the only set here.
var vectorCopyRows func(n, width int, dst *byte, dstStep int, src *byte, srcStep int, rows *int)
