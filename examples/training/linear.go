package main

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"
)

// A linearFit predicts c·Weights, where c is 1 followed by the inputs over their Scales.
type linearFit struct {
	Scales  []float64 `json:"scales"`
	Weights []float64 `json:"weights"`
	// A new observation has the variance Variance + ‖Root·c‖² + Beyond·‖r‖², where r is the part of c that
	// Root's rows do not span. Unless Beyond is 0, they are orthogonal.
	Variance float64     `json:"variance"`
	Root     [][]float64 `json:"root"`
	Beyond   float64     `json:"beyond"`
	// Freedom, if not 0, makes the interval Student's, with that many degrees of freedom.
	Freedom int `json:"freedom"`
}

func (f *linearFit) predict(rows [][]float64) (mean, margin []float64, err error) {
	width := band
	if f.Freedom > 0 {
		width = distuv.StudentsT{Sigma: 1, Nu: float64(f.Freedom)}.Quantile(0.975)
	}
	c := make([]float64, len(f.Weights))
	c[0] = 1
	for _, x := range rows {
		floats.DivTo(c[1:], x, f.Scales)
		variance, rest := f.Variance, slices.Clone(c)
		for _, r := range f.Root {
			v := floats.Dot(r, c)
			variance += v * v
			if f.Beyond > 0 {
				floats.AddScaled(rest, -v/floats.Dot(r, r), r)
			}
		}
		if f.Beyond > 0 {
			variance += f.Beyond * floats.Dot(rest, rest)
		}
		mean, margin = append(mean, floats.Dot(f.Weights, c)), append(margin, width*math.Sqrt(variance))
	}
	return mean, margin, nil
}

func (f *linearFit) store(s *saved) { s.Linear = f }

func (f *linearFit) check(inputs int) error {
	if len(f.Scales) != inputs || len(f.Weights) != 1+inputs || !rectangular(f.Root, 1+inputs) {
		return fmt.Errorf(`the sizes in "linear" do not suit %d inputs`, inputs)
	}
	if slices.Min(f.Scales) <= 0 || f.Variance <= 0 || f.Beyond < 0 || f.Freedom < 0 {
		return errors.New(`a scale, a variance or the freedom in "linear" is out of range`)
	}
	return nil
}

func rectangular(rows [][]float64, width int) bool {
	return !slices.ContainsFunc(rows, func(row []float64) bool { return len(row) != width })
}
