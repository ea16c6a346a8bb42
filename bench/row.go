package main

import (
	_ "embed"
	"fmt"
	"slices"
	"strings"
)

//go:embed workloads.tsv
var workloads string

// A row is an op on matrices A of order N and right-hand sides B of K columns. A batch
// of 1 has no batch axis. For a model, N counts observations and K features.
type row struct {
	Device, Set, Class, Op, Dtype string
	BatchA, BatchB, N, K          int
}

func (r row) String() string {
	batch := fmt.Sprint(r.BatchB)
	if r.BatchA != r.BatchB {
		batch = fmt.Sprintf("%d:%d", r.BatchA, r.BatchB)
	}
	return fmt.Sprintf("%-6s %-8s %-4s %7s × %-4d k=%d", r.Class, r.Op, r.Dtype, batch, r.N, r.K)
}

func (r row) isModel() bool { return r.Set == "model" }

// selectRows returns the rows that hold every word, or one of its comma-separated alternatives.
func selectRows(words []string) ([]row, error) {
	var rows []row
	_, lines, _ := strings.Cut(workloads, "\n")
	for line := range strings.Lines(lines) {
		var r row
		if _, err := fmt.Sscan(line, &r.Device, &r.Set, &r.Class, &r.Op, &r.Dtype, &r.BatchA, &r.BatchB, &r.N, &r.K); err != nil {
			return nil, fmt.Errorf("workloads.tsv: %q: %w", line, err)
		}
		held := func(field string) bool { return slices.Contains(strings.Fields(line), field) }
		lacked := func(word string) bool { return !slices.ContainsFunc(strings.Split(word, ","), held) }
		if !slices.ContainsFunc(words, lacked) {
			rows = append(rows, r)
		}
	}
	if len(rows) == 0 {
		return nil, fmt.Errorf("no row of workloads.tsv holds all of %q; flags go before words", words)
	}
	return rows, nil
}

// only returns the rows that a mode applies to.
func only(rows []row, what string, applies func(row) bool) ([]row, error) {
	rows = slices.DeleteFunc(rows, func(r row) bool { return !applies(r) })
	if len(rows) == 0 {
		return nil, fmt.Errorf("this mode needs %s", what)
	}
	return rows, nil
}

// times returns r with a multiple of its batch, if it has one.
func (r row) times(n int) row {
	if r.BatchA > 1 {
		r.BatchA *= n
	}
	if r.BatchB > 1 && r.Op != "filters" { // Their BatchB counts steps.
		r.BatchB *= n
	}
	return r
}
