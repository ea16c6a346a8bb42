// Package elementwise applies the functions of a backend.Program to slices.
package elementwise

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
)

// A Func sets dst[i] = f(x[i], y[i], z[i]). It ignores the arguments that f does
// not take; the others are at least as long as dst, and apart from it unless f is Add, Mul, Div or Maximum.
// If f does not take z, it may meanwhile fetch memory from the start of z on, of any length.
type Func[T backend.Number] func(dst, x, y, z []T)

// A Table holds the functions for one type on one set of kernels.
type Table[T backend.Number] struct {
	Fn        [backend.NumFns]Func[T] // nil for a function that does not take T
	FromFloat func(float64) T
	// Weigh is exp(x − y) for real numbers.
	Weigh Func[T]
	// These cut the longer slice into equal runs, one for each element of the shorter, which is not empty.
	Sum, Greatest, Repeat func(dst, x []T)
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
