// Package table reads numeric columns from delimited text, as people and
// spreadsheets save it. It refuses what it would have to guess.
package table

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Options says which columns to read, and settles what a file may leave open.
// Column names match in any letter case.
type Options struct {
	Target   string
	Features []string // by default, every other named column that holds a digit
	Decimal  string   // "point", "comma", or "" to infer it
	Dates    string   // "dmy", "mdy", or "" to infer it
}

// A Column is a named series of finite numbers. Dates are given in years: noon
// on 2 July 2001 is 2001.5.
type Column struct {
	Name   string
	Values []float64
}

// A Table holds the complete rows of a file. It has a feature and a row at least.
type Table struct {
	Target     Column
	Features   []Column
	Incomplete []int    // lines left out for a missing value, from 1
	Ignored    []string // columns left out for holding only words
}

// Read reads a table whose cells are separated by commas, semicolons or tabs.
func Read(r io.Reader, o Options) (*Table, error) {
	readings, err := allowedReadings(o)
	if err != nil {
		return nil, err
	}
	text, err := io.ReadAll(transform.NewReader(r, unicode.BOMOverride(unicode.UTF8.NewDecoder())))
	if err != nil {
		return nil, err
	}
	g, err := findGrid(string(text), o.Target)
	if err != nil {
		return nil, err
	}
	t := &Table{}
	if len(o.Features) == 0 {
		o.Features, t.Ignored = g.others(o.Target)
	}
	chosen, err := g.choose(o)
	if err != nil {
		return nil, err
	}
	columns, err := g.parse(chosen, readings)
	if err != nil {
		return nil, err
	}
	if err := t.fill(g, chosen, columns); err != nil {
		return nil, err
	}
	return t, nil
}

// others sorts the named columns besides the target by whether they hold a digit.
func (g *grid) others(target string) (numeric, verbal []string) {
	for c, name := range g.header.cells {
		switch {
		case name == "" || sameName(name, target):
		case slices.ContainsFunc(g.rows, func(r record) bool { return strings.ContainsAny(r.cell(c), "0123456789") }):
			numeric = append(numeric, name)
		default:
			verbal = append(verbal, name)
		}
	}
	return numeric, verbal
}

// choose returns the positions of the target and then of the features.
func (g *grid) choose(o Options) ([]int, error) {
	var chosen []int
	for _, name := range append([]string{o.Target}, o.Features...) {
		matches := func(cell string) bool { return sameName(cell, name) }
		at := slices.IndexFunc(g.header.cells, matches)
		switch {
		case at < 0:
			return nil, noSuchColumn(name, g.header)
		case slices.ContainsFunc(g.header.cells[at+1:], matches):
			return nil, fmt.Errorf("line %d, column %d: another column is also named %q; rename one", g.header.line, at+1, name)
		case slices.Contains(chosen, at):
			return nil, fmt.Errorf("column %q is asked for twice", name)
		}
		chosen = append(chosen, at)
	}
	if len(chosen) < 2 {
		return nil, fmt.Errorf("line %d: there is no column of numbers besides %q", g.header.line, o.Target)
	}
	return chosen, nil
}

// fill takes the rows that have a value in every chosen column.
func (t *Table) fill(g *grid, chosen []int, values [][]float64) error {
	columns := make([]Column, len(chosen))
	for i, row := range g.rows {
		// A short row may have lost any of its cells, so none can be trusted.
		if len(row.cells) < len(g.header.cells) || slices.ContainsFunc(chosen, func(c int) bool { return isMissing(row.cell(c)) }) {
			t.Incomplete = append(t.Incomplete, row.line)
			continue
		}
		for j, c := range chosen {
			columns[j] = Column{g.header.cells[c], append(columns[j].Values, values[j][i])}
		}
	}
	if len(t.Incomplete) == len(g.rows) {
		return fmt.Errorf("every row has a missing value, %q most often; leave out sparse columns with -features", g.header.cells[g.sparsest(chosen)])
	}
	t.Target, t.Features = columns[0], columns[1:]
	return nil
}

// sparsest returns the chosen column that has the most missing values.
func (g *grid) sparsest(chosen []int) int {
	missing := make([]int, len(g.header.cells))
	for _, row := range g.rows {
		for _, c := range chosen {
			if isMissing(row.cell(c)) {
				missing[c]++
			}
		}
	}
	return slices.MaxFunc(chosen, func(a, b int) int { return missing[a] - missing[b] })
}

func sameName(cell, name string) bool { return cell != "" && strings.EqualFold(cell, tidy(name)) }

func noSuchColumn(name string, header record) error {
	return fmt.Errorf("no column is named %q; line %d has %.40q", name, header.line, header.cells[:min(len(header.cells), 30)])
}
