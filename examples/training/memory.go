package main

import (
	"fmt"
	"sort"

	"github.com/backsolve/backsolve/internal/cpu/host"
)

// checkMemory refuses a fit before its inputs, of which a category makes many, are laid out.
func (m model) checkMemory(rows, inputs, groups int) error {
	check := func(rows int) error {
		n, d := float64(rows), float64(inputs)
		bytes := n * (float64(m.inputBytes)*d + float64(m.groupBytes*groups))
		if m.coefficients != nil || m.estimate != nil {
			bytes += 8 * d * d
		}
		if m.pairBytes != nil {
			bytes += float64(m.pairBytes(inputs)) * n * n
		}
		return host.CheckMemory(bytes)
	}
	err := check(rows)
	if err == nil {
		return nil
	}
	most, other := sort.Search(rows, func(n int) bool { return check(n+1) != nil }), "fewer features or levels"
	if m.pairBytes != nil {
		other = "-model sparse-gp"
	}
	return fmt.Errorf("%s on %d rows of %d inputs %w; use at most %d rows, or %s", m.name, rows, inputs, err, most, other)
}
