package table

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// Unseen is the value of a group's label that is none of its levels.
const Unseen = -1

// findGroups lists the columns that the names stand for, each after the one that it is within.
// A name that no column has may be a path, such as school/class.
func (g *grid) findGroups(names []string) (groups []Field, err error) {
	positions := g.positions()
	for _, name := range names {
		path := []string{name}
		if positions[fold(tidy(name))] == nil {
			path = strings.Split(name, "/")
		}
		columns, err := g.find(path)
		if err != nil {
			return nil, err
		}
		within := ""
		for _, c := range columns {
			f := Field{Name: g.header.cells[c], Kind: Group, Within: within}
			if !slices.ContainsFunc(groups, func(other Field) bool { return other.Name == f.Name && other.Within == within }) {
				groups = append(groups, f)
			}
			within = f.Name
		}
	}
	return groups, nil
}

// group reads the given rows of column c as labels.
func (g *grid) group(c int, rows []int) (Column, error) {
	cased := g.isCased(c, rows)
	column, err := g.category(c, rows, Field{Cased: cased}.key)
	if err != nil {
		return column, err
	}
	if column.Kind, column.Cased = Group, cased; cased {
		g.notef("in %q, letter case counts, since the labels are codes such as %.40q", column.Name, column.Levels[0])
	}
	if at := slices.IndexFunc(column.Levels, rounded.MatchString); at >= 0 {
		g.notef("in %q, %.40q looks like a label that a spreadsheet rounded, which makes one level of several; if so, export the column again as text", column.Name, column.Levels[at])
	}
	g.noteLikeNumbers(column.Field)
	return column, nil
}

// rounded matches what a spreadsheet makes of a label of twelve digits or more.
var rounded = regexp.MustCompile(`^\d[.,]\d+E\+[1-9]\d$`)

// isCased tells codes that draw on both cases, such as aB3x and Ab3X. They have one length and no blank, and
// mix the cases in more ways than a name is typed in.
func (g *grid) isCased(c int, rows []int) bool {
	const typedWays = 4
	ways, length := map[string]bool{}, len(g.rows[rows[0]].cell(c))
	for _, i := range rows {
		label := g.rows[i].cell(c)
		if len(label) != length || strings.Contains(label, " ") {
			return false
		}
		if len(ways) <= typedWays && strings.ContainsFunc(label, unicode.IsLower) && strings.ContainsFunc(label, unicode.IsUpper) {
			ways[capitals(label)] = true
		}
	}
	return len(ways) > typedWays
}

// capitals gives A for each capital of a label, and a point for all else.
func capitals(label string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsUpper(r) {
			return 'A'
		}
		return '.'
	}, label)
}

// respelled turns 7 into 7.0 and back, since pandas writes a column of whole numbers so if it has a gap. It returns "" for another label.
func respelled(label string) string {
	switch digits, pointed := strings.CutSuffix(label, ".0"); {
	case digits == "" || strings.Trim(digits, "0123456789") != "":
		return ""
	case pointed:
		return digits
	default:
		return digits + ".0"
	}
}

// noteLikeNumbers names the first two labels that are one number, as when a spreadsheet has rewritten a part of a column.
func (g *grid) noteLikeNumbers(group Field) {
	labels := map[int]string{}
	for _, label := range group.Levels {
		n, whole := wholeNumber(label)
		if !whole {
			continue
		}
		if other, seen := labels[n]; seen {
			g.notef("in %q, %.40q and %.40q are different levels; if they are one, write them alike", group.Name, other, label)
			return
		}
		labels[n] = label
	}
}

// nest makes a level of each label within each level of outer.
func (c *Column) nest(outer Column) {
	type pair struct{ outer, label int }
	positions := map[pair]float64{}
	for i, label := range c.Values {
		positions[pair{int(outer.Values[i]), int(label)}] = 0
	}
	labels := c.Levels
	c.Within, c.Levels = outer.Name, nil
	for at, p := range slices.SortedFunc(maps.Keys(positions), func(a, b pair) int { return cmp.Or(a.outer-b.outer, a.label-b.label) }) {
		positions[p], c.Levels, c.Outer = float64(at), append(c.Levels, labels[p.label]), append(c.Outer, p.outer)
	}
	for i, label := range c.Values {
		c.Values[i] = positions[pair{int(outer.Values[i]), int(label)}]
	}
}

// outerOf returns the position of the group that field j is within, or −1.
func outerOf(fields []Field, j int) int {
	return slices.IndexFunc(fields[:j], func(f Field) bool { return f.Kind == Group && f.Name == fields[j].Within })
}

// CheckFields refuses features that Read could not have given.
func CheckFields(fields []Field) error {
	for j, f := range fields {
		if !f.valid() {
			return fmt.Errorf("the feature %q, of kind %q, has the notation %q and %d levels", f.Name, f.Kind, f.Notation, len(f.Levels))
		}
		if o := outerOf(fields, j); f.Within != "" && (o < 0 || slices.Min(f.Outer) < 0 || slices.Max(f.Outer) >= len(fields[o].Levels)) {
			return fmt.Errorf("%q is not within the levels of a group %q before it", f.Name, f.Within)
		}
	}
	return nil
}

func (f Field) valid() bool {
	switch {
	case f.Name == "":
		return false
	case f.Within == "" && len(f.Outer) > 0, f.Within != "" && (f.Kind != Group || len(f.Outer) != len(f.Levels)):
		return false
	case f.Kind.labelled():
		return len(f.Levels) > 1 && len(f.positions()) == len(f.Levels) && !slices.Contains(f.Levels, "")
	}
	return (f.Kind == Number || f.Kind == Date) && len(f.Levels) == 0 && (f.Notation == "" || f.Kind.named(f.Notation) != 0)
}
