//go:build !(amd64 || arm64) || noasm

package kernel

// vectorRows is never used, since Portable is the only set here.
var vectorRows rowKernels
