package table

import (
	"cmp"
	"fmt"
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

// key is levelKey for a label of f.
func (f Field) key(label string) string {
	if f.Cased {
		return label
	}
	return levelKey(label)
}

// checkText refuses a name or a level that was not decoded, since others would have become equal to it.
func checkText(place, text string) error {
	if strings.ContainsRune(text, utf8.RuneError) {
		return fmt.Errorf("%s %w", place, errNotUTF8)
	}
	return nil
}

// mostRespelled is the number of a column's other spellings that are each reported.
const mostRespelled = 10

// category reads the given rows of column c, in which spellings of one key are one level. The levels are
// in alphabetical order, each under its commonest spelling, so neither depends on the order of the rows.
func (g *grid) category(c int, rows []int, key func(cell string) string) (Column, error) {
	type spelling struct {
		text, folded string
		count        int
		level        *spelling // the commonest of its key
		position     int       // of a level
	}
	var spellings, levels []*spelling
	cells, byText := make([]*spelling, len(rows)), map[string]*spelling{}
	for at, i := range rows {
		cell := g.rows[i].cell(c)
		s := byText[cell]
		if s == nil {
			if checkText("", cell) != nil {
				return Column{}, checkText(g.locate(i, c), cell)
			}
			s = &spelling{text: cell, folded: fold(cell)}
			byText[cell], spellings = s, append(spellings, s)
		}
		cells[at] = s
		s.count++
	}
	slices.SortFunc(spellings, func(a, b *spelling) int { return cmp.Or(b.count-a.count, cmp.Compare(a.text, b.text)) })
	column := Column{Field{Name: g.header.cells[c], Kind: Category}, make([]float64, len(rows))}
	byKey := map[string]*spelling{}
	for seen, s := range spellings {
		if s.level = byKey[key(s.text)]; s.level == nil {
			s.level, byKey[key(s.text)], levels = s, s, append(levels, s)
		} else if seen-len(levels) < mostRespelled {
			g.notef("in %q, %.40q is read as %.40q", column.Name, s.text, s.level.text)
		}
	}
	if more := len(spellings) - len(levels) - mostRespelled; more > 0 {
		g.notef("in %q, %d more spellings are read as others", column.Name, more)
	}
	slices.SortFunc(levels, func(a, b *spelling) int { return cmp.Or(cmp.Compare(a.folded, b.folded), cmp.Compare(a.text, b.text)) })
	for at, s := range levels {
		s.position, column.Levels = at, append(column.Levels, strings.Clone(s.text))
	}
	for at, s := range cells {
		column.Values[at] = float64(s.level.position)
	}
	return column, nil
}

// A level is the key of a label, with the level of any group that it is within.
type level struct {
	outer int
	label string
}

// positions maps each level to its position.
func (f Field) positions() map[level]float64 {
	positions := map[level]float64{}
	for at, label := range f.Levels {
		key := level{label: f.key(label)}
		if f.Within != "" {
			key.outer = f.Outer[at]
		}
		positions[key] = float64(at)
	}
	return positions
}
