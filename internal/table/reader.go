package table

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"unicode/utf8"
)

// A Reader reads a model's features from cells that come one row at a time. Any number of goroutines may share it.
type Reader struct {
	fields []Field
	levels []map[level]float64
}

// NewReader takes fields that pass CheckFields.
func NewReader(fields []Field) *Reader {
	r := &Reader{fields: fields}
	for _, f := range fields {
		r.levels = append(r.levels, f.positions())
	}
	return r
}

// SameName says that two headings name one column.
func SameName(a, b string) bool { return fold(tidy(a)) == fold(tidy(b)) }

// These errors, like all of a cell's, follow the words that locate it.
var (
	errMissing = errors.New("is a missing value")
	errNotUTF8 = errors.New("is not in UTF-8; save the file in that encoding")
)

// Read sets values[j], given those before it. A plain number has a decimal point, whatever the fit's notation was.
func (r *Reader) Read(values []float64, j int, cell string, plain bool) (err error) {
	f := r.fields[j]
	if cell = tidy(cell); plain {
		f.Notation = pairs[Number][0].name
	}
	if f.Kind.labelled() {
		values[j], err = r.level(values, j, cell)
	} else {
		values[j], err = f.value(cell)
	}
	if err != nil {
		return fmt.Errorf("column %q: %.40q %w", f.Name, cell, err)
	}
	return nil
}

// level returns the position of a label of field j, given the values before it.
func (r *Reader) level(values []float64, j int, cell string) (float64, error) {
	key := level{label: r.fields[j].key(cell)}
	if r.fields[j].Within != "" {
		key.outer = int(values[outerOf(r.fields, j)])
	}
	position, known := r.levels[j][key]
	if !known && r.fields[j].Kind == Group {
		position, known = r.levels[j][level{key.outer, respelled(cell)}]
	}
	switch {
	case known:
		return position, nil
	case lacksLevel(cell):
		return 0, errMissing
	case strings.ContainsRune(cell, utf8.RuneError):
		return 0, errNotUTF8
	case r.fields[j].Kind == Group:
		return Unseen, nil
	}
	return 0, errors.New("is not a category that the model was fitted to")
}

// value reads a number or a date that has no column around it to show its notation. It is in the
// fit's if it can be. Where the fit had none, 1.234 has a decimal point, as it has between commas.
func (f Field) value(cell string) (float64, error) {
	if isMissing(cell) {
		return 0, errMissing
	}
	number, unit := cutUnit(cell)
	pair := pairs[f.Kind]
	v, other := f.Kind.readings(number)
	switch {
	case math.IsNaN(v) && math.IsNaN(other):
		return 0, fmt.Errorf("is not a %s", f.Kind)
	case unit != f.Unit && unit != "" && f.Unit != "":
		return 0, fmt.Errorf("is in %q, and the model was fitted in %q", unit, f.Unit)
	case math.IsNaN(v) || f.Notation == pair[1].name && !math.IsNaN(other):
		v = other
	case math.IsNaN(other) || v == other || f.Notation != "":
	case f.Kind == Date:
		return 0, errors.New("is ambiguous; write the year first, as in 2024-03-01")
	case !strings.Contains(number, "."):
		return 0, errors.New("is ambiguous; write it with a decimal point, and without a mark for thousands")
	}
	if f.Kind == Date && !fullYear.MatchString(cell) {
		if f.FirstYear == 0 {
			return 0, errors.New("needs a year of four digits")
		}
		v = inCentury(v, f.FirstYear)
	}
	return v, nil
}
