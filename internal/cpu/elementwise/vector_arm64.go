//go:build !noasm

package elementwise

import "github.com/backsolve/backsolve/internal/cpu/kernel"

func realTables(set kernel.Set) (*Table[float32], *Table[float64]) {
	if set == kernel.NEON {
		return kernelsNEONF32.table(), kernelsNEONF64.table()
	}
	return realTable[float32](), realTable[float64]()
}
