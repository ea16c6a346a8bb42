// Package elementwise applies the functions of a backend.Program to slices.
package elementwise

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
)

// A Func sets dst[i] = f(x[i], y[i], z[i]). The arguments that f takes are at least as long as dst,
// and must not overlap it unless f is Add, Mul, Div or Maximum. The others may have any length.
// If f does not take z, it may prefetch len(dst) elements from the start of z.
type Func[T backend.Number] func(dst, x, y, z []T)

// A Table holds the functions for one type on one set of kernels.
type Table[T backend.Number] struct {
	Fn        [backend.NumFns]Func[T] // nil for a function that does not take T
	FromFloat func(float64) T
	// Weigh is exp(x − y) for real numbers.
	Weigh Func[T]
	// These treat the longer slice as equal, consecutive runs, one for each element of the shorter, which must not
	// be empty. Sum and Greatest reduce each run of x, and Repeat fills each run of dst.
	Sum, Greatest, Repeat func(dst, x []T)

	list   func(first *call)
	listed []backend.Fn // by a call's kind
}

type tables struct {
	float32    *Table[float32]
	float64    *Table[float64]
	complex64  *Table[complex64]
	complex128 *Table[complex128]
}

var bySet = func() map[kernel.Set]tables {
	m := map[kernel.Set]tables{}
	for _, set := range kernel.Sets() {
		single, double := realTables(set)
		m[set] = tables{single, double, complexTable[complex64](), complexTable[complex128]()}
	}
	return m
}()

// For returns the table of a set that this CPU has.
func For[T backend.Number](set kernel.Set) *Table[T] {
	t := bySet[set]
	return [...]any{t.float32, t.float64, t.complex64, t.complex128}[backend.TypeOf[T]()].(*Table[T])
}

// Cost is roughly the time that f takes on an element, in quarters of a nanosecond.
func Cost(f backend.Fn) int {
	if f.Costly() {
		return 8
	}
	return 1
}
