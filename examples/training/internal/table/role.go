package table

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"
)

// sampleCells is the number of cells by which a column is judged to be numbers or text.
const sampleCells = 1000

// band matches a range of numbers that names a class, such as 18-25, <18 or 65+.
var band = regexp.MustCompile(`^([<>≤≥]=? ?[\d.,]+|[\d.,]+ ?[-–] ?[\d.,]+|[\d.,]+\+)$`)

// holdsNumbers says that half of a column's cells or more are meant as numbers or dates.
// Figures that cannot be read count too, so that they are refused and not taken for names.
func (g *grid) holdsNumbers(c int) bool {
	cells, numbers := 0, 0
	for _, r := range g.rows {
		cell := r.cell(c)
		if isMissing(cell) {
			continue
		}
		if strings.ContainsFunc(cell, unicode.IsDigit) &&
			(!strings.ContainsFunc(cell, unicode.IsLetter) && !band.MatchString(cell) || isValue(cell)) {
			numbers++
		}
		if cells++; cells == sampleCells {
			break
		}
	}
	return numbers > 0 && 2*numbers >= cells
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

// defaultFeatures sorts the named columns besides the target into those of numbers, which
// are the features, and those of text. It leaves out a row index, unless there is nothing else.
func (g *grid) defaultFeatures(target string) (features, text []string) {
	var indexes []string
	counter := ""
	for c, name := range g.header.cells {
		switch {
		case name == "" || fold(name) == fold(tidy(target)):
		case g.isIndex(c):
			indexes = append(indexes, name)
		case g.holdsNumbers(c):
			features = append(features, name)
			if c == 0 && g.countsRows(c) {
				counter = name
			}
		default:
			text = append(text, name)
		}
	}
	if len(features) == 0 && len(indexes) > 0 {
		g.notef("%q looks like a row index, and is used because no other column holds numbers", indexes[0])
		return indexes[:1], text
	}
	for _, name := range indexes {
		g.notef("%q is left out as a row index; to use it, name it in -features", name)
	}
	if counter != "" && len(features) > 1 {
		g.notef("%q counts the rows; if it is only an index, leave it out with -features", counter)
	}
	return features, text
}
