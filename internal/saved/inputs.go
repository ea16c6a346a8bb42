package saved

import (
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/backsolve/backsolve/internal/table"
)

// A Point is a row as a predictor takes it: its centred inputs, and its level in each group.
type Point struct {
	Inputs []float64
	Levels []int
}

// Encode appends a row's features to p, without centring them. A category has an input for each
// level but its first, the reference, which is 1 at that level and 0 at the others.
func Encode(p Point, features []table.Field, values []float64) Point {
	for j, f := range features {
		switch f.Kind {
		case table.Group:
			p.Levels = append(p.Levels, int(values[j]))
		case table.Category:
			p.Inputs = append(p.Inputs, make([]float64, len(f.Levels)-1)...)
			if level := int(values[j]); level > 0 {
				p.Inputs[len(p.Inputs)-len(f.Levels)+level] = 1
			}
		default:
			p.Inputs = append(p.Inputs, values[j])
		}
	}
	return p
}

// InputNames names the inputs that Encode gives, fit to print.
func InputNames(features []table.Field) (names []string) {
	for _, f := range features {
		switch f.Kind {
		case table.Group:
		case table.Category:
			for _, level := range f.Levels[1:] {
				names = append(names, table.Printable(f.Name+"="+level))
			}
		default:
			names = append(names, table.Printable(f.Name))
		}
	}
	return names
}

// Limits are the least and the greatest value of an input that are not far from the data.
type Limits [2]float64

// farSpreads is the number of standard deviations beyond the data's range at which far begins.
const farSpreads = 2

// LimitsOf returns those of each column.
func LimitsOf(rows [][]float64) []Limits {
	all, column := make([]Limits, len(rows[0])), make([]float64, len(rows))
	for j := range all {
		for i, row := range rows {
			column[i] = row[j]
		}
		margin := farSpreads * stat.PopStdDev(column, nil)
		all[j] = Limits{slices.Min(column) - margin, slices.Max(column) + margin}
	}
	return all
}

// FarFeature names the first number or date of a point that is outside its limits, if any is.
func (s *Model) FarFeature(p Point) string {
	input := 0
	for _, f := range s.Features {
		switch f.Kind {
		case table.Group:
		case table.Category:
			input += len(f.Levels) - 1
		default:
			if x := p.Inputs[input]; x < s.InputLimits[input][0] || x > s.InputLimits[input][1] {
				return f.Name
			}
			input++
		}
	}
	return ""
}
