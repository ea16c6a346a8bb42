package table

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// An Outcome is what a target must hold.
type Outcome int

// The outcomes. A target of two levels becomes a category, so its values are 0 and 1.
const (
	Numbers Outcome = iota
	Counts
	TwoLevels
)

// The hints name the model for a target that was given to another.
const (
	LogisticHint = "-model logistic suits a target of two levels"
	PoissonHint  = "-model poisson suits counts"
)

// IsCount tells a whole number that is not negative, and small enough to be held exactly.
func IsCount(v float64) bool { return v >= 0 && v <= 1<<53 && v == math.Floor(v) }

// refuseWords refuses a target of two words, such as yes and no, where numbers are wanted.
func (g *grid) refuseWords(c int) error {
	var words []string
	for _, r := range g.rows {
		if cell := r.cell(c); !lacksLevel(cell) && !slices.ContainsFunc(words, func(w string) bool { return wordKey(w) == wordKey(cell) }) {
			if words = append(words, cell); len(words) > 2 || isFigures(cell) {
				return nil
			}
		}
	}
	if len(words) < 2 {
		return nil
	}
	return fmt.Errorf("%q holds %.40q and %.40q, which are not numbers; %s", g.header.cells[c], words[0], words[1], LogisticHint)
}

// wordKey is levelKey for a target, in which No and NO are one level.
func wordKey(cell string) string { return fold(levelKey(cell)) }

// checkCounts vets a target that was read from the given rows of column c.
func (g *grid) checkCounts(target Column, c int, rows []int) error {
	at := slices.IndexFunc(target.Values, func(v float64) bool { return !IsCount(v) })
	switch {
	case target.Kind == Date:
		return fmt.Errorf("%s is a date, and -model poisson takes counts", g.locate(rows[0], c))
	case at < 0:
		return nil
	case target.Values[at] < 0:
		return fmt.Errorf("%s is negative, which a count cannot be; if it stands for a missing value, empty the cell", g.locate(rows[at], c))
	case target.Values[at] > 1<<53:
		return fmt.Errorf("%s is too large to be counted exactly; -model ols suits a measurement", g.locate(rows[at], c))
	}
	return fmt.Errorf("%s is not a whole number, as a count is; -model ols suits a measurement or a rate", g.locate(rows[at], c))
}

// twoLevels makes a category of a target that was read from the given rows of column c. Numbers are in ascending order.
func (g *grid) twoLevels(target Column, c int, rows []int) (Column, error) {
	counts := map[float64]int{}
	var values []float64
	for _, v := range target.Values {
		if counts[v]++; counts[v] == 1 {
			values = append(values, v)
		}
	}
	first := func(v float64) int { return rows[slices.Index(target.Values, v)] }
	if len(values) > 2 {
		slices.SortStableFunc(values, func(a, b float64) int { return cmp.Compare(counts[b], counts[a]) })
		remedy := "correct it, or empty the cell to leave the row out"
		if target.Kind == Number && !slices.ContainsFunc(values, func(v float64) bool { return !IsCount(v) }) {
			remedy += "; " + PoissonHint
		} else if target.Kind != Category {
			remedy += "; -model ols suits a measurement"
		}
		return target, fmt.Errorf("%s is a third level, beside %.40q and %.40q; -model logistic takes two, and the column has %d; %s",
			g.locate(first(values[2]), c), g.rows[first(values[0])].cell(c), g.rows[first(values[1])].cell(c), len(values), remedy)
	}
	// A mark and a blank, or + and -, are two levels to people.
	if i := slices.IndexFunc(g.rows, func(r record) bool { return lacksLevel(r.cell(c)) }); i >= 0 && len(values) == 1 {
		return target, fmt.Errorf("%s counts as missing, so %q does not vary from %.40q; if such cells are a second level, write the two as no and yes",
			g.locate(i, c), target.Name, g.rows[rows[0]].cell(c))
	}
	if target.Kind == Category {
		return target, nil
	}
	slices.Sort(values)
	column := Column{Field: Field{Name: target.Name, Kind: Category}}
	for _, v := range values {
		level := strings.TrimSpace(strconv.FormatFloat(v+0, 'f', -1, 64) + " " + target.Unit)
		if target.Kind == Date {
			level = g.rows[first(v)].cell(c)
		}
		column.Levels = append(column.Levels, level)
	}
	for _, v := range target.Values {
		column.Values = append(column.Values, float64(slices.Index(values, v)))
	}
	return column, nil
}
