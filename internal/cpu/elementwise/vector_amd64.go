//go:build !noasm

package elementwise

import "github.com/backsolve/backsolve/internal/cpu/kernel"

func realTables(set kernel.Set) (*Table[float32], *Table[float64]) {
	switch set {
	case kernel.AVX512:
		return kernelsAVX512F32.table(), kernelsAVX512F64.table()
	case kernel.AVX2:
		return kernelsAVX2F32.table(), kernelsAVX2F64.table()
	default:
		return realTable[float32](), realTable[float64]()
	}
}
