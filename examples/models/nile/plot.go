package main

import (
	"image/color"
	"math"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/plotutil"
	"gonum.org/v1/plot/vg"
)

// draw plots the flows and their level, within a band that holds the true one with probability 90%.
func draw(file string, levels, variances []float64) error {
	var observed, level, above, below plotter.XYs
	for i, flow := range flows {
		year, margin := float64(firstYear+i), 1.645*math.Sqrt(variances[i])
		observed, level = append(observed, plotter.XY{X: year, Y: flow}), append(level, plotter.XY{X: year, Y: levels[i]})
		above, below = append(above, plotter.XY{X: year, Y: levels[i] + margin}), append(below, plotter.XY{X: year, Y: levels[i] - margin})
	}
	slices.Reverse(below)
	band, err := plotter.NewPolygon(slices.Concat(above, below))
	if err != nil {
		return err
	}
	band.Color, band.Width = color.NRGBA{R: 190, G: 215, B: 240, A: 255}, 0

	p := plot.New()
	p.Title.Text, p.X.Label.Text, p.Y.Label.Text, p.Legend.Top = "The Nile at Aswan", "year", "volume (hundreds of millions of m³)", true
	p.Add(band)
	p.Legend.Add("90% band", band)
	if err := plotutil.AddLines(p, "smoothed level", level); err != nil {
		return err
	}
	if err := plotutil.AddScatters(p, "flow", observed); err != nil {
		return err
	}
	return p.Save(9*vg.Inch, 4.5*vg.Inch, file)
}
