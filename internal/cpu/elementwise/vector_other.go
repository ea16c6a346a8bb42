//go:build !(amd64 || arm64) || noasm

package elementwise

import "github.com/backsolve/backsolve/internal/cpu/kernel"

func realTables(kernel.Set) (*Table[float32], *Table[float64]) {
	return realTable[float32](), realTable[float64]()
}
