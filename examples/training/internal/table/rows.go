package table

import (
	"cmp"
	"fmt"
	"io"
	"slices"
)

// A Row has a value for each field that was asked for, or else the reason why not.
type Row struct {
	Line   int
	Values []float64
	Err    error
}

// ReadRows reads the given fields from a table to predict from. A fault that spoils one row
// is that row's error; one that leaves a whole column in doubt is the call's.
func ReadRows(r io.Reader, f Format, fields []Field) (rows []Row, notices []string, err error) {
	allowed, err := f.readings()
	if err != nil {
		return nil, nil, err
	}
	names := make([]string, len(fields))
	for j, field := range fields {
		names[j] = field.Name
	}
	g, err := readGrid(r, f, names, 1)
	if err != nil {
		return nil, nil, err
	}
	chosen, err := g.find(names)
	if err != nil {
		return nil, nil, err
	}
	// Words alone in a row of full width may be a category whose other cells are missing.
	g.dropFooter(func(r record) bool { return isNote(r) && len(r.cells) < len(g.header.cells) }, func(c int, label string) bool {
		j := slices.Index(chosen, c)
		if j < 0 {
			return c > 0
		}
		_, known := fields[j].positions()[levelKey(label)]
		return known
	})
	g.dropUnits()
	if len(g.rows) == 0 {
		g.notef("line %d: there are no rows under this header", g.header.line)
	}

	for i, r := range g.rows {
		rows = append(rows, Row{Line: r.line, Values: make([]float64, len(fields)), Err: g.checkWidth(r)})
		if len(r.cells) < len(g.header.cells) { // It may have lost any of its cells.
			rows[i].Err = fmt.Errorf("line %d has %d cells, and the table has %d columns", r.line, len(r.cells), len(g.header.cells))
		}
	}
	var columns []*series
	places := map[*series]int{}
	for j, c := range chosen {
		if fields[j].Kind == Category {
			g.readLevels(rows, j, c, fields[j])
			continue
		}
		s, err := g.readSeries(rows, c, fields[j], allowed)
		if err != nil {
			return nil, nil, err
		}
		columns, places[s] = append(columns, s), j
	}
	if err := g.settle(columns, allowed); err != nil {
		return nil, nil, err
	}
	for s, j := range places {
		for i, v := range s.candidates[0].values {
			rows[i].Values[j] = v
		}
	}
	for _, line := range g.empty {
		rows = append(rows, Row{Line: line, Err: fmt.Errorf("line %d has only empty cells", line)})
	}
	slices.SortFunc(rows, func(a, b Row) int { return a.Line - b.Line })
	return rows, g.notices, nil
}

func (g *grid) missingError(i, c int) error {
	return fmt.Errorf("%s is a missing value", g.locate(i, c))
}

// readLevels sets each row's value j from column c.
func (g *grid) readLevels(rows []Row, j, c int, field Field) {
	positions := field.positions()
	for i := range rows {
		cell := g.rows[i].cell(c)
		position, known := positions[levelKey(cell)]
		switch {
		case rows[i].Err != nil:
		case known:
			rows[i].Values[j] = position
		case lacksLevel(cell):
			rows[i].Err = g.missingError(i, c)
		default:
			rows[i].Err = cmp.Or(g.checkText(i, c), fmt.Errorf("%s is not a category that the model was fitted to", g.locate(i, c)))
		}
	}
}

// readSeries gives an error to each row whose cell in column c cannot be read in any way,
// and finds the readings that suit the rest.
func (g *grid) readSeries(rows []Row, c int, field Field, allowed []*reading) (*series, error) {
	allowed = slices.DeleteFunc(slices.Clone(allowed), func(r *reading) bool { return r.kind != field.Kind })
	s := g.series(c)
	for _, i := range s.strays {
		rows[i].Err = cmp.Or(rows[i].Err, g.strayError(s, i))
	}
	filled := false
	for i, cell := range s.cells {
		switch {
		case rows[i].Err != nil:
		case cell == "":
			rows[i].Err = g.missingError(i, c)
		case !readable(cell, allowed):
			rows[i].Err = fmt.Errorf("%s is not a %s", g.locate(i, c), field.Kind)
		default:
			filled = true
			continue
		}
		s.cells[i] = ""
	}
	switch {
	case s.unit == field.Unit || !filled:
	case s.unit == "":
		g.notef("%q was fitted in %q, so its numbers are taken to be in that", field.Name, field.Unit)
	case field.Unit == "":
		g.notef("%q is read as written, without its %q", field.Name, s.unit)
	default:
		return nil, fmt.Errorf("%q is in %q, and the model was fitted in %q", field.Name, s.unit, field.Unit)
	}
	return s, g.try(s, allowed)
}
