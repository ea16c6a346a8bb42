package main

import (
	"image/color"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/palette/moreland"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
)

// plot draws the true field and the one that was found side by side, on one scale of colour.
func (m *mesh) plot(file string, truth, found []float64) error {
	const gap = 2.1
	colours := moreland.SmoothBlueRed()
	colours.SetMin(-1)
	colours.SetMax(1)
	p := plot.New()
	p.Title.Text = "log κ, from −1 (blue) to 1 (red): as simulated, and as recovered"
	p.HideAxes()
	for side, field := range [][]float64{truth, found} {
		for _, t := range m.triangles {
			corners, mean := make(plotter.XYs, 3), 0.0
			for i, v := range t {
				corners[i].X, corners[i].Y = m.vertices[v].X+gap*float64(side), m.vertices[v].Y
				mean += field[v] / 3
			}
			triangle, err := plotter.NewPolygon(corners)
			if err == nil {
				triangle.Color, err = colours.At(min(max(mean, -1), 1))
			}
			if err != nil {
				return err
			}
			triangle.LineStyle.Color, triangle.Width = color.Gray{Y: 120}, vg.Points(0.15)
			p.Add(triangle)
		}
	}
	return p.Save(10*vg.Inch, 5.2*vg.Inch, file)
}
