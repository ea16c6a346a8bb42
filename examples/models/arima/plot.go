package main

import (
	"fmt"
	"image/color"
	"math"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/plotutil"
	"gonum.org/v1/plot/vg"
)

// draw plots the last ten years, and the forecast within a band that holds each value with probability 95%.
func draw(file string, firstYear float64, co2, means, variances []float64) error {
	var fitted, unseen, forecast, above, below plotter.XYs
	for month := len(co2) - 10*season - 1; month < len(co2); month++ {
		at := func(ppm float64) plotter.XY { return plotter.XY{X: firstYear + float64(month)/season, Y: ppm} }
		if i := month - (len(co2) - heldOut); i < 0 {
			fitted = append(fitted, at(co2[month]))
		} else {
			margin := 1.96 * math.Sqrt(variances[i])
			unseen, forecast = append(unseen, at(co2[month])), append(forecast, at(means[i]))
			above, below = append(above, at(means[i]+margin)), append(below, at(means[i]-margin))
		}
	}
	slices.Reverse(below)
	band, err := plotter.NewPolygon(slices.Concat(above, below))
	if err != nil {
		return err
	}
	band.Color, band.Width = color.NRGBA{R: 190, G: 215, B: 240, A: 255}, 0

	p := plot.New()
	p.Title.Text, p.X.Label.Text, p.Y.Label.Text = "Carbon dioxide at Mauna Loa", "year", "parts per million"
	p.Legend.Top, p.Legend.Left = true, true
	p.X.Tick.Marker = plot.TickerFunc(func(first, last float64) (ticks []plot.Tick) {
		for year := math.Round(first); year <= last; year++ {
			ticks = append(ticks, plot.Tick{Value: year, Label: fmt.Sprint(year)})
		}
		return ticks
	})
	p.Add(band)
	p.Legend.Add("95% band", band)
	if err := plotutil.AddLines(p, "forecast", forecast); err != nil {
		return err
	}
	if err := plotutil.AddScatters(p, "used in the fit", fitted, "held out", unseen); err != nil {
		return err
	}
	return p.Save(9*vg.Inch, 4.5*vg.Inch, file)
}
