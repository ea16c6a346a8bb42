package main

import (
	"fmt"
	"os"

	host "github.com/backsolve/backsolve/internal/cpu"
)

// Running out of memory kills a Go program, so what would not fit is refused first. These are about
// the peaks for each byte of a table's file, and for each input of each row of a fit.
const fileBytes, inputBytes = 20, 64

func openTable(file string) (*os.File, error) {
	if info, err := os.Stat(file); err == nil {
		if err := host.CheckMemory(fileBytes * float64(info.Size())); err != nil {
			return nil, fmt.Errorf("reading %s %w; use a part of it", file, err)
		}
	}
	return os.Open(file)
}

// checkMemory refuses a fit before its inputs, of which a category makes many, are laid out.
func (m model) checkMemory(rows, inputs int) error {
	n, d, advice := float64(rows), float64(inputs), "use fewer rows, or fewer features or levels"
	bytes := inputBytes * n * d
	if m.coefficients != nil {
		bytes += 8 * d * d
	}
	if m.pairBytes != nil {
		bytes, advice = bytes+float64(m.pairBytes(inputs))*n*n, "use fewer rows, or -model sparse-gp"
	}
	if err := host.CheckMemory(bytes); err != nil {
		return fmt.Errorf("%s on %d rows of %d inputs %w; %s", m.name, rows, inputs, err, advice)
	}
	return nil
}
