package table

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"
)

// lacksLevel tells a missing category. Among categories, "none" is one like any other.
func lacksLevel(cell string) bool { return isMissing(cell) && !strings.EqualFold(cell, "none") }

// levelKey gives the spellings of one level one form: letter case and a final point make no
// difference. Case does in a code of one or two letters, such as AA and Aa.
func levelKey(cell string) string {
	key := strings.TrimSuffix(cell, ".")
	if utf8.RuneCountInString(key) <= 2 {
		return key
	}
	return fold(key)
}

// checkText refuses a name or a level that was not decoded, since others would have become equal to it.
func checkText(place, text string) error {
	if strings.ContainsRune(text, utf8.RuneError) {
		return fmt.Errorf("%s is not in UTF-8; save the file in that encoding", place)
	}
	return nil
}

// category reads the given rows of column c. Its levels are in alphabetical order, each
// under its commonest spelling, so neither depends on the order of the rows.
func (g *grid) category(c int, rows []int) (Column, error) {
	counts := map[string]int{}
	for _, i := range rows {
		cell := g.rows[i].cell(c)
		if counts[cell]++; counts[cell] > 1 {
			continue
		}
		if err := checkText(g.locate(i, c), cell); err != nil {
			return Column{}, err
		}
	}
	spellings := slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) })
	column := Column{Field: Field{Name: g.header.cells[c], Kind: Category}}
	levels := map[string]string{} // by key
	for _, spelling := range spellings {
		if level, known := levels[levelKey(spelling)]; known {
			g.notef("in %q, %.40q is read as %.40q", column.Name, spelling, level)
		} else {
			levels[levelKey(spelling)] = spelling
		}
	}
	column.Levels = slices.SortedFunc(maps.Values(levels), func(a, b string) int { return cmp.Or(cmp.Compare(fold(a), fold(b)), cmp.Compare(a, b)) })
	position := column.positions()
	for _, i := range rows {
		column.Values = append(column.Values, position[levelKey(g.rows[i].cell(c))])
	}
	return column, nil
}

// positions maps the key of each level to its position.
func (f Field) positions() map[string]float64 {
	positions := map[string]float64{}
	for at, level := range f.Levels {
		positions[levelKey(level)] = float64(at)
	}
	return positions
}
