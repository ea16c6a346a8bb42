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
	// A new observation has the variance Variance + ‖Root·c‖². Root may be absent.
	Variance float64     `json:"variance"`
	Root     [][]float64 `json:"root,omitempty"`
	// Freedom, if present, makes the interval Student's, with that many degrees of freedom.
	Freedom int `json:"freedom,omitempty"`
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
		variance := f.Variance
		for _, r := range f.Root {
			v := floats.Dot(r, c)
			variance += v * v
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
	if slices.Min(f.Scales) <= 0 || f.Variance <= 0 || f.Freedom < 0 {
		return errors.New(`a scale, the variance or the freedom in "linear" is out of range`)
	}
	return nil
}

func rectangular(rows [][]float64, width int) bool {
	return !slices.ContainsFunc(rows, func(row []float64) bool { return len(row) != width })
}
