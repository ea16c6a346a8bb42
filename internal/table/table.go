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
	Outcome  Outcome
	Features []string // by default, every other named column of numbers or dates but a row index
	// Groups are columns of labels, which follow the features. With them, NoFeatures takes no others.
	Groups     []string
	NoFeatures bool
}

// A Kind is what a column holds. Saved models spell it as it is here.
type Kind string

// The kinds of column.
const (
	Number   Kind = "number"
	Date     Kind = "date"     // in years: noon on 2 July 2001 is 2001.5
	Category Kind = "category" // as the position of its level
	Group    Kind = "group"    // likewise, but digits are labels too, and a new label is Unseen
)

func (k Kind) labelled() bool { return k == Category || k == Group }

// A Field describes a column well enough to read it again from another file. Saved models hold it.
type Field struct {
	Name   string   `json:"name"`
	Kind   Kind     `json:"kind"`
	Unit   string   `json:"unit,omitempty"`   // written beside each number, such as $ or %
	Levels []string `json:"levels,omitempty"` // of a category or a group

	// Cased says that a group's labels are codes in which letter case counts.
	Cased bool `json:"cased,omitempty"`
	// The labels of a group may start again Within each level of another. Outer has that level for each of its own.
	Within string `json:"within,omitempty"`
	Outer  []int  `json:"outer,omitempty"`

	Notation  string `json:"notation,omitempty"`   // as -decimal or -dates names it, if the file or a flag told
	Mixed     bool   `json:"mixed,omitempty"`      // some other column was in the other notation
	FirstYear int    `json:"first_year,omitempty"` // of the hundred that two digits stand for
}

// A Column is a series of finite numbers.
type Column struct {
	Field
	Values []float64
}

// A Table holds the complete rows of a file. It has a row, and a feature or a group, at least.
type Table struct {
	Target     Column
	Features   []Column
	Width      int      // the number of columns, if they have no names
	Incomplete []int    // lines left out for a missing value, from 1
	Ignored    []string // columns left out for holding text
	Notices    []string // whatever else was left out or interpreted
}

// Read reads a table to fit a model to.
func Read(r io.Reader, o Options) (*Table, error) {
	g, err := readGrid(r, o.Format, []string{o.Target}, 2)
	if err != nil {
		return nil, err
	}
	if err := g.keepObservations(); err != nil {
		return nil, err
	}
	groups, err := g.findGroups(o.Groups)
	if err != nil {
		return nil, err
	}
	names := append([]string{o.Target}, o.Features...)
	for _, group := range groups {
		names = append(names, group.Name)
	}
	chosen, err := g.find(names)
	if err != nil {
		return nil, err
	}
	t := &Table{}
	if o.NoHeader {
		t.Width = len(g.header.cells)
	}
	if len(o.Features) == 0 && !o.NoFeatures {
		var features []int
		if features, t.Ignored = g.defaultFeatures(chosen); len(features)+len(groups) == 0 {
			return nil, fmt.Errorf("there is no column of numbers besides %q; to use a column of text as a category, name it in -features%s",
				o.Target, strings.Join(append([]string{""}, g.notices...), "\n"))
		}
		chosen = slices.Insert(chosen, 1, features...)
	}
	for j, c := range chosen {
		if j < len(chosen)-len(groups) {
			err = g.parse(c, j == 0 && o.Outcome != TwoLevels)
		} else {
			g.columns[c], err = nil, g.checkHeading(c)
		}
		if err != nil {
			return nil, err
		}
	}
	if err := t.fill(g, chosen, len(groups), o.Outcome); err != nil {
		return nil, err
	}
	grouping := t.Features[len(t.Features)-len(groups):]
	for j := range groups {
		if outer := outerOf(groups, j); outer >= 0 {
			grouping[j].nest(grouping[outer])
		}
	}
	t.Notices = g.notices
	return t, nil
}

// keepObservations drops the rows that are not data, and refuses those that cannot be.
func (g *grid) keepObservations() error {
	g.dropFooter(isNote, g.usedAbove)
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
	if g.survey(); g.endsInSums() {
		g.notef("line %d is left out: it holds the sums of the rows above it", last.line)
		g.rows = g.rows[:len(g.rows)-1]
	}
	return nil
}

// parse reads a chosen column, unless it is a category and need not be numeric.
func (g *grid) parse(c int, numeric bool) error {
	if err := g.checkHeading(c); err != nil {
		return err
	}
	if g.columns[c] == nil {
		if !numeric && !g.mostly(c, isFigures) {
			return nil
		}
		if err := g.refuseWords(c); err != nil {
			return err
		}
		g.columns[c] = g.series(c, "")
	}
	s := g.columns[c]
	if s.Unit != "" {
		g.notef("%q is read as written, without its %q", s.Name, s.Unit)
	}
	if err := g.settle(s, g.shows); err != nil {
		return err
	}
	if err := g.firstFault(s, s.Values[:len(g.rows)]); err != nil {
		return fmt.Errorf("%w; correct it, empty the cell to leave the row out, or choose columns with -features", err)
	}
	return nil
}

// fill takes the rows that have a value in every chosen column. The first is the target, and the last are so many groups.
func (t *Table) fill(g *grid, chosen []int, groups int, outcome Outcome) (err error) {
	var complete []int
	missing := make([]int, len(g.header.cells))
	for i, row := range g.rows {
		whole := !g.short(row)
		for _, c := range chosen {
			if s := g.columns[c]; s != nil && math.IsNaN(s.Values[i]) || lacksLevel(row.cell(c)) {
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
		switch s := g.columns[c]; {
		case s != nil:
			columns[j] = Column{s.Field, make([]float64, len(complete))}
			for at, i := range complete {
				columns[j].Values[at] = s.Values[i]
			}
		case j == 0:
			columns[j], err = g.category(c, complete, wordKey)
		case j < len(chosen)-groups:
			columns[j], err = g.category(c, complete, levelKey)
		default:
			columns[j], err = g.group(c, complete)
		}
		if err != nil {
			return err
		}
	}
	t.Target, t.Features = columns[0], columns[1:]
	switch outcome {
	case Counts:
		err = g.checkCounts(t.Target, chosen[0], complete)
	case TwoLevels:
		t.Target, err = g.twoLevels(t.Target, chosen[0], complete)
	}
	return err
}
