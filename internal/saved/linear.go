package saved

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/backsolve/backsolve/internal/table"
)

// A Linear model predicts c·Weights, where c is 1 followed by the inputs over their Scales, plus the effects of the row's levels.
type Linear struct {
	Scales  []float64 `json:"scales"`
	Weights []float64 `json:"weights"`
	// Without groups, a new observation has the variance Variance + ‖Root·c‖² + Beyond·‖r‖², where r is
	// the part of c that Root's rows do not span. Unless Beyond is 0, they are orthogonal.
	Variance float64     `json:"variance"`
	Root     [][]float64 `json:"root"`
	Beyond   float64     `json:"beyond"`
	// Freedom, if not 0, makes the interval Student's, with that many degrees of freedom.
	Freedom int     `json:"freedom"`
	Groups  []Group `json:"groups,omitempty"`
}

// A Group holds the random intercepts of a feature's levels. The error of an effect has a part that it shares with
// the weights and the other groups, whose Loadings add to Root·c, and a part of its own, whose variance is in Variances.
type Group struct {
	Deviation float64     `json:"deviation"` // of the effects, and so of an unseen level's
	Effects   []float64   `json:"effects"`
	Loadings  [][]float64 `json:"loadings"`
	Variances []float64   `json:"variances"`
	Nestings  []Nesting   `json:"nestings,omitempty"`
}

// A Nesting says that each level of a group was seen with one level of another, with whose own part its own covaries.
type Nesting struct {
	Group       *int      `json:"group"`
	Levels      []int     `json:"levels"`
	Covariances []float64 `json:"covariances"`
}

// moments returns the mean and the variance of each row.
func (f *Linear) moments(rows []Point) (means, variances []float64) {
	means, variances = make([]float64, len(rows)), make([]float64, len(rows))
	c, rest, shared := make([]float64, len(f.Weights)), make([]float64, len(f.Weights)), make([]float64, len(f.Root)+len(f.Groups))
	c[0] = 1
	for i, row := range rows {
		floats.DivTo(c[1:], row.Inputs, f.Scales)
		mean, variance := floats.Dot(f.Weights, c), f.Variance
		copy(rest, c)
		clear(shared)
		for k, r := range f.Root {
			if shared[k] = floats.Dot(r, c); f.Beyond > 0 {
				floats.AddScaled(rest, -shared[k]/floats.Dot(r, r), r)
			}
		}
		if f.Beyond > 0 {
			variance += f.Beyond * floats.Dot(rest, rest)
		}
		own := 0.0
		for g, level := range row.Levels {
			group := &f.Groups[g]
			if level == table.Unseen {
				variance += group.Deviation * group.Deviation
				continue
			}
			mean, own = mean+group.Effects[level], own+group.Variances[level]
			floats.Add(shared, group.Loadings[level])
			for _, n := range group.Nestings {
				if n.Levels[level] == row.Levels[*n.Group] {
					own += 2 * n.Covariances[level]
				}
			}
		}
		means[i], variances[i] = mean, variance+floats.Dot(shared, shared)+math.Max(own, 0)
	}
	return means, variances
}

// check takes the number of inputs, the features that are groups, and whether observations have normal noise.
func (f *Linear) check(inputs int, groups []table.Field, noisy bool) error {
	if len(f.Scales) != inputs || len(f.Weights) != 1+inputs || !rectangular(f.Root, 1+inputs) || len(f.Groups) != len(groups) {
		return fmt.Errorf(`the sizes in "linear" do not suit %d inputs and %d groups`, inputs, len(groups))
	}
	if slices.ContainsFunc(f.Scales, func(s float64) bool { return s <= 0 }) || f.Variance < 0 || noisy && f.Variance == 0 || f.Beyond < 0 || f.Freedom < 0 {
		return errors.New(`a scale, a variance or the freedom in "linear" is out of range`)
	}
	for g, group := range f.Groups {
		n := len(groups[g].Levels)
		misfit := func(in Nesting) bool {
			return in.Group == nil || *in.Group < 0 || *in.Group >= len(groups) || len(in.Levels) != n || len(in.Covariances) != n
		}
		if len(group.Effects) != n || len(group.Variances) != n || len(group.Loadings) != n ||
			!rectangular(group.Loadings, len(f.Root)+len(groups)) || slices.ContainsFunc(group.Nestings, misfit) {
			return fmt.Errorf(`the sizes in "groups" do not suit the %d levels of %q`, n, groups[g].Name)
		}
		if group.Deviation < 0 || slices.Min(group.Variances) < 0 {
			return fmt.Errorf(`the deviation or a variance of %q is negative`, groups[g].Name)
		}
	}
	return nil
}

func rectangular(rows [][]float64, width int) bool {
	return !slices.ContainsFunc(rows, func(row []float64) bool { return len(row) != width })
}
