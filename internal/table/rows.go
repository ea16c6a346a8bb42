package table

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
)

// A Row has a value for each field that was asked for, or else the reason why not.
type Row struct {
	Line   int
	Values []float64
	Err    error
}

// A Schema is what a model knows of the table that it was fitted to.
type Schema struct {
	Target   string
	Features []Field
	Width    int // as in Table
	// Unsettled says that the model could not keep notations, so that its own features show them before other columns do.
	Unsettled bool
}

// ReadRows reads a model's features from a table to predict from. A fault that spoils one row
// is that row's error; one that leaves a whole column in doubt is the call's.
func ReadRows(r io.Reader, f Format, schema Schema) (rows []Row, notices []string, err error) {
	fields := schema.Features
	var names []string
	for _, field := range fields {
		names = append(names, field.Name)
	}
	g, err := readGrid(r, f, append(names, schema.Target), 1)
	if err != nil {
		return nil, nil, err
	}
	chosen, err := g.find(names)
	if err != nil {
		return nil, nil, err
	}
	// Without names, a column that is lost or added shifts those after it. The target's may be lost at the end.
	if width := len(g.header.cells); f.NoHeader && schema.Width > 0 && width != schema.Width {
		if target, _ := strconv.Atoi(schema.Target); width > schema.Width || target <= slices.Max(chosen) {
			return nil, nil, fmt.Errorf("the table has %d columns, and that of the fit had %d; without a header, each must keep its place", width, schema.Width)
		}
	}
	// Words alone in a row of full width may be a category whose other cells are missing.
	g.dropFooter(func(r record) bool { return isNote(r) && g.short(r) }, func(c int, label string) bool {
		j := slices.Index(chosen, c)
		if j < 0 {
			return c > 0 || g.usedAbove(c, label) && !strings.Contains(fold(label), "total")
		}
		return slices.ContainsFunc(fields[j].Levels, func(known string) bool { return levelKey(known) == levelKey(label) })
	})
	foot := g.cutFoot()
	g.dropUnits()
	if len(g.rows) == 0 {
		g.notef("line %d: there are no rows under this header", g.header.line)
	}
	if rows, err = g.readRows(chosen, schema); err != nil {
		return nil, nil, err
	}
	rows = append(rows, g.readFoot(foot, chosen, schema)...)
	for _, line := range g.empty {
		rows = append(rows, Row{Line: line, Err: fmt.Errorf("line %d has only empty cells", line)})
	}
	slices.SortFunc(rows, func(a, b Row) int { return a.Line - b.Line })
	return rows, g.notices, nil
}

// cutFoot takes off the last rows that a fit would leave out, unless there are no others.
func (g *grid) cutFoot() (foot []record) {
	fit := &grid{rows: g.rows}
	if fit.dropFooter(isNote, fit.usedAbove); len(fit.rows) > 0 {
		g.rows, foot = fit.rows, g.rows[len(fit.rows):]
	}
	return foot
}

// readFoot reads rows that may be summaries as those above them were read. They spoil none but themselves.
func (g *grid) readFoot(foot []record, chosen []int, schema Schema) []Row {
	schema.Features = slices.Clone(schema.Features)
	for j, c := range chosen {
		if f, s := &schema.Features[j], g.columns[c]; !f.Kind.labelled() {
			f.Notation, f.Mixed, f.FirstYear = s.Notation, s.Mixed, s.FirstYear
		}
	}
	below := &grid{separator: g.separator, header: g.header, rows: foot, asked: g.asked, shows: g.shows}
	rows, err := below.readRows(chosen, schema)
	if err != nil {
		for _, r := range foot {
			rows = append(rows, Row{Line: r.line, Err: fmt.Errorf("line %d may be a summary, and cannot be read: %w", r.line, err)})
		}
		return rows
	}
	for _, notice := range below.notices {
		if !slices.Contains(g.notices, notice) {
			g.notices = append(g.notices, notice)
		}
	}
	return rows
}

// readRows reads a schema's features from the chosen columns.
func (g *grid) readRows(chosen []int, schema Schema) (rows []Row, err error) {
	fields := schema.Features
	for i, r := range g.rows {
		rows = append(rows, Row{Line: r.line, Values: make([]float64, len(fields)), Err: g.checkWidth(r)})
		if g.short(r) {
			rows[i].Err = fmt.Errorf("line %d has %d cells, and the table has %d columns", r.line, len(r.cells), len(g.header.cells))
		}
	}
	g.survey()
	shown := map[Kind]notations{} // by the features
	for j, c := range chosen {
		if s := g.columns[c]; !fields[j].Kind.labelled() {
			if s == nil || s.Kind != fields[j].Kind {
				s = g.series(c, fields[j].Kind)
			}
			g.columns[c], shown[s.Kind] = s, shown[s.Kind]|s.shows
		}
	}
	labels := NewReader(fields)
	for j, c := range chosen {
		s, others := g.columns[c], g.shows
		if fields[j].Kind.labelled() {
			g.readLevels(rows, j, c, labels)
			continue
		}
		if schema.Unsettled && (shown[s.Kind].single() || g.pointIsUsual(s)) {
			others = shown[s.Kind]
		}
		if err := g.readValues(rows, j, s, fields[j], others); err != nil {
			return nil, err
		}
	}
	return rows, nil
}

// readLevels sets each row's value j from column c.
func (g *grid) readLevels(rows []Row, j, c int, labels *Reader) {
	for i, row := range rows {
		if row.Err != nil {
			continue
		}
		var err error
		if row.Values[j], err = labels.level(row.Values, j, g.rows[i].cell(c)); err != nil {
			rows[i].Err = fmt.Errorf("%s %w", g.locate(i, c), err)
		}
	}
}

// readValues sets each row's value j from a series, which it reads as the field was read.
func (g *grid) readValues(rows []Row, j int, s *series, field Field, others notations) error {
	s.Notation, s.Mixed, s.FirstYear = field.Notation, field.Mixed, field.FirstYear
	if err := g.settle(s, others); err != nil {
		return err
	}
	filled := false
	for i, v := range s.Values {
		if rows[i].Values[j] = v; rows[i].Err == nil && math.IsNaN(v) {
			rows[i].Err = g.fault(s, i)
		}
		filled = filled || rows[i].Err == nil
	}
	switch {
	case s.Unit == field.Unit || !filled:
	case s.Unit == "":
		g.notef("%q was fitted in %q, so its numbers are taken to be in that", field.Name, field.Unit)
	case field.Unit == "":
		g.notef("%q is read as written, without its %q", field.Name, s.Unit)
	default:
		return fmt.Errorf("%q is in %q, and the model was fitted in %q", field.Name, s.Unit, field.Unit)
	}
	return nil
}
