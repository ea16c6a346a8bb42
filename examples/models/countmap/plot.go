package main

import (
	"fmt"
	"image"
	"image/color"
	"math"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/palette"
	"gonum.org/v1/plot/palette/moreland"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
)

// plot draws the counts, the true field, the one that was found and its standard deviation, each over its scale of colour.
func (r *region) plot(file string, field, deviations []float64) error {
	counts := slices.Repeat([]float64{math.NaN()}, len(field))
	for i, cell := range r.cells {
		counts[cell] = r.cases[i]
	}
	p, w, h := plot.New(), float64(r.width), float64(r.height)
	p.HideAxes()
	var labels plotter.XYLabels
	for i, panel := range []struct {
		title    string
		values   []float64
		colours  palette.ColorMap
		from, to float64
	}{
		{"cases in each cell; grey was not surveyed", counts, palette.Reverse(moreland.BlackBody()), 0, 4},
		{"log relative risk, as simulated", r.field, moreland.SmoothBlueRed(), -2, 2},
		{"standard deviation of the estimate", deviations, moreland.Kindlmann(), 0, 0.7},
		{"log relative risk, as estimated", field, moreland.SmoothBlueRed(), -2, 2},
	} {
		panel.colours.SetMax(1)
		scale, scaled := make([]float64, 256), make([]float64, len(field))
		for j := range scale {
			scale[j] = float64(j) / 255
		}
		for j, v := range panel.values {
			scaled[j] = (v - panel.from) / (panel.to - panel.from)
		}
		x, y := 1.05*w*float64(i%2), -1.25*h*float64(i/2)
		p.Add(plotter.NewImage(picture(scaled, r.width, panel.colours), x, y, x+w, y+h),
			plotter.NewImage(picture(scale, len(scale), panel.colours), x+0.2*w, y-0.07*h, x+0.8*w, y-0.03*h))
		labels.XYs = append(labels.XYs, plotter.XY{X: x + w/2, Y: y + 1.05*h}, plotter.XY{X: x + 0.16*w, Y: y - 0.05*h}, plotter.XY{X: x + 0.84*w, Y: y - 0.05*h})
		labels.Labels = append(labels.Labels, panel.title, fmt.Sprint(panel.from), fmt.Sprint(panel.to))
	}
	words, err := plotter.NewLabels(labels)
	if err != nil {
		return err
	}
	for i := range words.TextStyle {
		words.TextStyle[i].XAlign, words.TextStyle[i].YAlign, words.TextStyle[i].Font.Size = text.XCenter, text.YCenter, 13
	}
	p.Add(words)
	p.Y.Max += 0.05 * h
	return p.Save(11*vg.Inch, 8.3*vg.Inch, file)
}

// picture colours values from 0 to 1. NaN is grey.
func picture(values []float64, width int, colours palette.ColorMap) image.Image {
	pixels := image.NewRGBA(image.Rect(0, 0, width, len(values)/width))
	for i, v := range values {
		var c color.Color = color.Gray{Y: 170}
		if shade, err := colours.At(min(max(v, 0), 1)); err == nil && !math.IsNaN(v) {
			c = shade
		}
		pixels.Set(i%width, i/width, c)
	}
	return pixels
}
