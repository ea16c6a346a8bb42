package main

import (
	"fmt"
	"math"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/backsolve/backsolve/internal/table"
)

// A separationError says that the likelihood has no maximum (Albert and Anderson, 1984). Moving the weights
// in its direction makes some rows certain, or all of them if it is complete, and no row less likely.
type separationError struct {
	direction []float64
	complete  bool
}

func (*separationError) Error() string { return "the features separate the target" }

// separation returns an error if the weights, or a step that makes the given change in η, are such a direction.
func (f *family) separation(y []float64, r *regression, step, change []float64) error {
	complete, least, with, against := true, math.Inf(1), 0.0, 0.0
	for i, v := range change {
		side := f.side(y[i])
		if complete, least = complete && side*r.eta[i] > 1, min(least, side*v); side*v > 0 {
			with = max(with, math.Abs(v))
		} else {
			against = max(against, math.Abs(v))
		}
	}
	switch {
	case complete:
		return &separationError{r.weights, true}
	case with > 0.1 && against < 1e-10*with: // The rows that stay uncertain have settled.
		return &separationError{step, least > 1e-6*with}
	}
	return nil
}

// explain names the simplest cause in the whole table: a level, a threshold, or else the features in the direction.
func (e *separationError) explain(f *family, d data) error {
	const consequence = "so the likelihood has no maximum, and a coefficient would be infinite"
	always := func(side float64, rows int) string {
		value, where := "0", fmt.Sprintf("all %d rows", rows)
		if d.target.Kind == table.Category {
			value = fmt.Sprintf("%.40q", d.target.Levels[int(side+1)/2])
		}
		if rows == 1 {
			where = "the one row"
		}
		return fmt.Sprintf("separation: %q is %s in %s", d.target.Name, value, where)
	}
	var names []string
	direction, least := e.direction[1:], 1e-6*floats.Norm(e.direction, math.Inf(1))
	for j, feature := range d.features {
		inputs := 1
		switch feature.Kind {
		case table.Group:
			continue
		case table.Category:
			inputs = len(feature.Levels) - 1
			if level, side, rows := f.certainLevel(d.y, d.columns[j], 1+inputs); rows > 0 {
				return fmt.Errorf("%s where %q is %.40q, %s; merge that level with another, leave its rows out, or move %[2]q from -features to -groups",
					always(side, rows), feature.Name, feature.Levels[level], consequence)
			}
		default:
			if beyond, side, rows := f.threshold(d.y, d.columns[j]); rows > 0 {
				return fmt.Errorf("%s where %q is %s, %s; leave it out with -features, or add rows that overlap", always(side, rows), feature.Name, beyond, consequence)
			}
		}
		if floats.Norm(direction[:inputs], math.Inf(1)) > least {
			names = append(names, fmt.Sprintf("%q", feature.Name))
		}
		direction = direction[inputs:]
	}
	rows := "some rows"
	if e.complete {
		rows = "every row"
	}
	return fmt.Errorf("separation: a combination of %s predicts %q without error in %s, %s; leave one out with -features, or add rows",
		strings.Join(names, ", "), d.target.Name, rows, consequence)
}

// certainLevel finds a level whose rows all have one side. It returns 0 rows if there is none.
func (f *family) certainLevel(y, column []float64, levels int) (level int, side float64, rows int) {
	sides, sizes := make([]float64, levels), make([]int, levels)
	for i, level := range column {
		sides[int(level)] += f.side(y[i])
		sizes[int(level)]++
	}
	for level, sum := range sides {
		if math.Abs(sum) == float64(sizes[level]) {
			return level, math.Copysign(1, sum), sizes[level]
		}
	}
	return 0, 0, 0
}

// threshold finds a value beyond which all rows have one side, and short of which all have the other. It returns 0 rows if there is none.
func (f *family) threshold(y, column []float64) (beyond string, side float64, rows int) {
	for _, side := range []float64{1, -1} {
		for word, sign := range []float64{1, -1} {
			edge, start := math.Inf(-1), math.Inf(1) // of the rows without that side, and of those without the other
			for i, x := range column {
				if f.side(y[i]) != side {
					edge = max(edge, sign*x)
				}
				if f.side(y[i]) != -side {
					start = min(start, sign*x)
				}
			}
			for _, x := range column {
				if edge <= start && sign*x > edge {
					rows++
				}
			}
			if rows > 0 {
				return fmt.Sprintf("%s %.10g", []string{"above", "below"}[word], sign*edge), side, rows
			}
		}
	}
	return "", 0, 0
}
