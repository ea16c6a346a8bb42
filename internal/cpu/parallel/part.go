package parallel

import "github.com/backsolve/backsolve/internal/cpu/scalar"

// Part returns the i-th of some nearly equal parts of [0, n), cut at multiples of unit.
func Part(n, unit, parts, i int) (lo, hi int) {
	units := scalar.CeilDiv(n, unit)
	return i * units / parts * unit, min((i+1)*units/parts*unit, n)
}
