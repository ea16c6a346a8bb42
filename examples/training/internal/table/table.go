// Package table reads columns of numbers, dates and categories from text, as people
// and spreadsheets save it. It says what it leaves out, and refuses what it would have to guess.
package table

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
)

// A Format settles what a file may leave open.
type Format struct {
	Decimal  string // "point", "comma", or "" to infer it
	Dates    string // "dmy", "mdy", or "" to infer it
	NoHeader bool   // the columns are named 1, 2, …
}

// Options says which columns to read. Their names match in any letter case.
type Options struct {
	Format
	Target   string
	Features []string // by default, every other named column of numbers or dates but a row index
}

// A Kind is what a column holds. Saved models spell it as it is here.
type Kind string

// The kinds of column.
const (
	Number   Kind = "number"
	Date     Kind = "date"     // in years: noon on 2 July 2001 is 2001.5
	Category Kind = "category" // as the position of its level
)

// A Field describes a column well enough to read it again from another file. Saved models hold it.
type Field struct {
	Name   string   `json:"name"`
	Kind   Kind     `json:"kind"`
	Unit   string   `json:"unit,omitempty"`   // written beside each number, such as $ or %
	Levels []string `json:"levels,omitempty"` // of a category
}

// A Column is a series of finite numbers.
type Column struct {
	Field
	Values []float64
}

// A Table holds the complete rows of a file. It has a feature and a row at least.
type Table struct {
	Target     Column
	Features   []Column
	Incomplete []int    // lines left out for a missing value, from 1
	Ignored    []string // columns left out for holding text
	Notices    []string // whatever else was left out or interpreted
}

// Read reads a table to fit a model to.
func Read(r io.Reader, o Options) (*Table, error) {
	allowed, err := o.readings()
	if err != nil {
		return nil, err
	}
	g, err := readGrid(r, o.Format, []string{o.Target}, 2)
	if err != nil {
		return nil, err
	}
	if err := g.keepObservations(); err != nil {
		return nil, err
	}
	t := &Table{}
	if len(o.Features) == 0 {
		o.Features, t.Ignored = g.defaultFeatures(o.Target)
	}
	chosen, err := g.find(append([]string{o.Target}, o.Features...))
	if err != nil {
		return nil, err
	}
	if len(chosen) < 2 {
		return nil, fmt.Errorf("there is no column of numbers besides %q; to use a column of text as a category, name it in -features", o.Target)
	}
	numeric, err := g.parse(chosen, allowed)
	if err != nil {
		return nil, err
	}
	if err := t.fill(g, chosen, numeric); err != nil {
		return nil, err
	}
	t.Notices = g.notices
	return t, nil
}

// keepObservations drops the rows that are not data, and refuses those that cannot be.
func (g *grid) keepObservations() error {
	g.dropFooter(isNote, func(c int, label string) bool {
		return slices.ContainsFunc(g.rows[:len(g.rows)-1], func(r record) bool { return fold(r.cell(c)) == fold(label) })
	})
	g.dropUnits()
	if len(g.rows) == 0 {
		return fmt.Errorf("line %d: there are no rows under this header", g.header.line)
	}
	for _, r := range g.rows {
		if err := g.checkWidth(r); err != nil {
			return err
		}
	}
	// A label that was spared for being used above may mark subtotals, which would pass for data.
	last := g.rows[len(g.rows)-1]
	if c := slices.IndexFunc(last.cells, totalLabel.MatchString); c >= 0 && strings.Contains(fold(last.cells[c]), "total") {
		return fmt.Errorf("line %d, column %d: %q marks summaries here and among the observations above; delete those rows", last.line, c+1, last.cells[c])
	}
	return nil
}

// parse reads the target, which comes first, and those of the other chosen columns that
// hold numbers. It returns them by position.
func (g *grid) parse(chosen []int, allowed []*reading) (map[int]*series, error) {
	var columns []*series
	numeric := map[int]*series{}
	for j, c := range chosen {
		if j > 0 && !g.holdsNumbers(c) {
			continue
		}
		s := g.series(c)
		if err := g.try(s, allowed); err != nil {
			return nil, err
		}
		if len(s.strays) > 0 {
			return nil, g.strayError(s, s.strays[0])
		}
		if s.unit != "" {
			g.notef("%q is read as written, without its %q", g.header.cells[c], s.unit)
		}
		columns, numeric[c] = append(columns, s), s
	}
	if err := g.settle(columns, allowed); err != nil {
		return nil, err
	}
	if last := g.rows[len(g.rows)-1]; !isValue(last.cells[0]) && endInSums(columns) {
		g.notef("line %d is left out: it holds the sums of the rows above it", last.line)
		g.rows = g.rows[:len(g.rows)-1]
	}
	return numeric, nil
}

// endInSums finds totals under any label: the last of five values or more is the sum of
// the others in every column of numbers, of which there are two or more.
func endInSums(columns []*series) bool {
	matches := 0
	for _, s := range columns {
		values := s.candidates[0].values
		last, sum := values[len(values)-1], 0.0
		if s.candidates[0].kind == Date {
			continue
		}
		for _, v := range values[:len(values)-1] {
			if !math.IsNaN(v) {
				sum += v
			}
		}
		if len(values) < 5 || !(math.Abs(sum-last) < 1e-6*math.Abs(last)) {
			return false
		}
		matches++
	}
	return matches >= 2
}

// fill takes the rows that have a value in every chosen column.
func (t *Table) fill(g *grid, chosen []int, numeric map[int]*series) error {
	var complete []int
	missing := make([]int, len(g.header.cells))
	for i, row := range g.rows {
		whole := len(row.cells) >= len(g.header.cells) // A short row may have lost any of its cells.
		for _, c := range chosen {
			if s := numeric[c]; s != nil && s.cells[i] == "" || lacksLevel(row.cell(c)) {
				whole = false
				missing[c]++
			}
		}
		if whole {
			complete = append(complete, i)
		} else {
			t.Incomplete = append(t.Incomplete, row.line)
		}
	}
	if len(complete) == 0 {
		sparsest := slices.MaxFunc(chosen, func(a, b int) int { return missing[a] - missing[b] })
		return fmt.Errorf("every row has a missing value, %q most often; leave out sparse columns with -features", g.header.cells[sparsest])
	}
	columns := make([]Column, len(chosen))
	for j, c := range chosen {
		var err error
		if s := numeric[c]; s != nil {
			columns[j] = Column{Field{Name: g.header.cells[c], Kind: s.candidates[0].kind, Unit: s.unit}, make([]float64, len(complete))}
			for at, i := range complete {
				columns[j].Values[at] = s.candidates[0].values[i]
			}
		} else if columns[j], err = g.category(c, complete); err != nil {
			return err
		}
	}
	t.Target, t.Features = columns[0], columns[1:]
	return nil
}
