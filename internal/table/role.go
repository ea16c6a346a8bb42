package table

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// sampleCells is the number of cells by which a column is judged to be numbers or text.
const sampleCells = 1000

// band matches a range of numbers that names a class, such as 18-25, <18 or 65+.
var band = regexp.MustCompile(`^([<>≤≥]=? ?[\d.,]+|[\d.,]+ ?[-–] ?[\d.,]+|[\d.,]+\+)$`)

// isFigures tells a value, and also figures that cannot be read, which must not be taken for a name.
func isFigures(cell string) bool {
	return strings.ContainsFunc(cell, unicode.IsDigit) && !strings.ContainsFunc(cell, unicode.IsLetter) && !band.MatchString(cell) || isValue(cell)
}

// mostly says that half of a column's cells or more pass a test, not counting those that are missing.
func (g *grid) mostly(c int, test func(cell string) bool) bool {
	cells, passed := 0, 0
	for _, r := range g.rows {
		if isMissing(r.cell(c)) {
			continue
		}
		if test(r.cell(c)) {
			passed++
		}
		if cells++; cells == sampleCells {
			break
		}
	}
	return passed > 0 && 2*passed >= cells
}

var (
	// An indexName heads nothing but an index, and a counterName may also head a measurement.
	indexName   = regexp.MustCompile(`^(?i:row[ _.]?(names?|num(ber)?|id)|(.*[ _.-])?id|unnamed: 0|\.\.\.1)$|\p{Ll}(Id|ID)$`)
	counterName = regexp.MustCompile(`(?i)(^|[ _.-])(#|№|n[or°º]|num(ber)?|s/?n|row|line|index|idx|key|serial|seq|obs(ervation)?|case|record|entry|item|sample|subject|patient|run)s?\.?$`)
)

// isIndex says that a column only tells the rows apart.
func (g *grid) isIndex(c int) bool {
	name := g.header.cells[c]
	if !indexName.MatchString(name) {
		return counterName.MatchString(name) && g.countsRows(c)
	}
	seen := map[int]bool{}
	for _, r := range g.rows {
		if isMissing(r.cell(c)) {
			continue
		}
		n, whole := wholeNumber(r.cell(c))
		if !whole || seen[n] {
			return false
		}
		seen[n] = true
	}
	return len(seen) > 0
}

// wholeNumber also reads 3.0, as pandas writes a column of integers that has a gap.
func wholeNumber(cell string) (int, bool) {
	if point := strings.IndexAny(cell, ".,"); point >= 0 && strings.Trim(cell[point+1:], "0") == "" {
		cell = cell[:point]
	}
	n, err := strconv.Atoi(cell)
	return n, err == nil
}

// countsRows says that a column goes up in ones from 0 or 1.
func (g *grid) countsRows(c int) bool {
	next := 1
	for i, r := range g.rows {
		if isNote(r) {
			continue
		}
		n, whole := wholeNumber(r.cell(c))
		if !whole || n != next && (i > 0 || n != 0) {
			return false
		}
		next = n + 1
	}
	return len(g.rows) > 1
}

func (g *grid) varies(c int) bool {
	first := slices.IndexFunc(g.rows, func(r record) bool { return !isMissing(r.cell(c)) })
	return slices.ContainsFunc(g.rows, func(r record) bool { return r.cell(c) != g.rows[first].cell(c) && !isMissing(r.cell(c)) })
}

// defaultFeatures sorts the named columns besides the chosen ones into the features and those of text. Nobody
// asked for them, so it leaves out any that is of no use, unless that is the only one of values.
func (g *grid) defaultFeatures(chosen []int) (features []int, text []string) {
	var indexes, constants []int
	positions := g.positions()
	for c, name := range g.header.cells {
		switch s := g.columns[c]; {
		case name == "" || slices.Contains(chosen, c):
		case s == nil && g.mostly(c, isFigures):
			s = g.series(c, "")
			g.notef("%q is left out: %v", name, g.firstFault(s, s.readings[0]))
		case s == nil:
			text = append(text, name)
		case len(positions[fold(name)]) > 1:
			g.notef("%q is left out: another column has that name; to use it, rename one", name)
		case g.isIndex(c):
			indexes = append(indexes, c)
		case !g.varies(c):
			constants = append(constants, c)
		default:
			features = append(features, c)
		}
	}
	switch {
	case len(features) > 1 && features[0] == 0 && g.countsRows(0):
		g.notef("%q counts the rows; if it is only an index, leave it out with -features", g.header.cells[0])
	case len(chosen) > 1: // Groups need no feature.
	case len(features) == 0 && len(indexes) > 0:
		g.notef("%q looks like a row index, and is used because no other column holds numbers", g.header.cells[indexes[0]])
		features, indexes = indexes[:1], indexes[1:]
	case len(features) == 0:
		features, constants = constants, nil
	}
	for _, c := range indexes {
		g.notef("%q is left out as a row index; to use it, name it in -features", g.header.cells[c])
	}
	for _, c := range constants {
		g.notef("%q is left out: it does not vary", g.header.cells[c])
	}
	return features, text
}
