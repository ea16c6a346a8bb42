//go:build !noasm

package kernel

import "golang.org/x/sys/cpu"

// Sets returns the sets that this CPU can run, best first. It heeds GODEBUG:
// cpu.avx512f=off leaves out AVX512, and cpu.avx2=off leaves only Portable.
func Sets() []Set {
	x := &cpu.X86
	switch {
	case !x.HasAVX2 || !x.HasFMA:
		return []Set{Portable}
	case !x.HasAVX512F || !x.HasAVX512DQ || !x.HasAVX512BW || !x.HasAVX512VL:
		return []Set{AVX2, Portable}
	}
	return []Set{AVX512, AVX2, Portable}
}
