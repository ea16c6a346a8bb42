package main

import (
	"bytes"
	"errors"
	"fmt"
	"image/color"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/plotutil"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/backsolve/backsolve/examples/training/internal/table"
)

const (
	plotWidth, panelHeight = 11 * vg.Inch, 3 * vg.Inch
	plotMargin             = 4 * vg.Millimeter
	curvePoints            = 1000
	mostDots               = 10_000
)

var (
	fitColour  = color.NRGBA{R: 20, G: 90, B: 170, A: 255}
	bandColour = color.NRGBA{R: 190, G: 215, B: 240, A: 255}
)

func plotFormat(file string) string {
	return strings.ToLower(strings.TrimPrefix(filepath.Ext(file), "."))
}

func checkPlotFormat(file string) error {
	if !slices.Contains(draw.Formats(), plotFormat(file)) {
		return fmt.Errorf("the name must end in .%s", strings.Join(draw.Formats(), ", ."))
	}
	return nil
}

// escapes serves the formats that are programs, into which gonum/plot writes text as it is.
var escapes = map[string]*strings.Replacer{
	"eps": strings.NewReplacer(`\`, `\\`, `(`, `\(`, `)`, `\)`),
	"tex": strings.NewReplacer(`\`, `\textbackslash{}`, `^`, `\^{}`, `~`, `\~{}`,
		`{`, `\{`, `}`, `\}`, `$`, `\$`, `&`, `\&`, `#`, `\#`, `_`, `\_`, `%`, `\%`),
}

// A plainText canvas draws text as text.
type plainText struct {
	vg.CanvasWriterTo
	escape *strings.Replacer
}

func (c plainText) FillString(face font.Face, at vg.Point, text string) {
	c.CanvasWriterTo.FillString(face, at, c.escape.Replace(text))
}

// plot draws the fit and, under it, the loss of a trained model.
func (t *trainer) plot(file string, d data, fitted predictor) error {
	fit, err := t.plotFit(d.sample(mostDots), fitted)
	if err != nil {
		return err
	}
	below := panelHeight * vg.Length(min(1, len(t.curves)))
	canvas, err := draw.NewFormattedCanvas(plotWidth, 2*panelHeight+below, plotFormat(file))
	if err != nil {
		return err
	}
	if escape := escapes[plotFormat(file)]; escape != nil {
		canvas = plainText{canvas, escape}
	}
	page := draw.Crop(draw.New(canvas), plotMargin, -plotMargin, plotMargin, -plotMargin)
	fit.Draw(draw.Crop(page, 0, 0, below, 0))
	if below > 0 {
		loss, err := t.plotLoss()
		if err != nil {
			return err
		}
		loss.Draw(draw.Crop(page, 0, 0, 0, -2*panelHeight))
	}
	var picture bytes.Buffer
	if _, err := canvas.WriteTo(&picture); err != nil {
		return err
	}
	return writeFile(file, picture.Bytes())
}

// plotFit draws the target against a lone feature, or else against its fitted value.
func (t *trainer) plotFit(d data, fitted predictor) (*plot.Plot, error) {
	p := plot.New()
	target := table.Printable(d.target.Name)
	p.Title.Text, p.Y.Label.Text = target+" by "+t.name, target
	at := d.x
	if len(d.inputs) == 1 {
		from, to := mat.Min(d.x), mat.Max(d.x)
		if t.forecasts {
			to += (to - from) / 4
		}
		at = mat.NewDense(curvePoints, 1, floats.Span(make([]float64, curvePoints), from, to))
	}
	mean, margin, err := fitted.predict(rowsOf(at))
	if err != nil {
		return nil, err
	}
	dataX, fitX, origin := mean, mean, d.yMean
	p.X.Label.Text = "fitted " + target
	if len(d.inputs) == 1 {
		dataX, fitX, origin = d.x.RawMatrix().Data, at.RawMatrix().Data, d.xMean[0]
		p.X.Label.Text = d.inputs[0]
	}

	var observed, middle, lower, upper plotter.XYs
	for i, y := range d.y {
		observed = append(observed, plotter.XY{X: origin + dataX[i], Y: d.yMean + y})
	}
	order := make([]int, len(fitX))
	floats.Argsort(slices.Clone(fitX), order)
	for _, i := range order {
		x, y := origin+fitX[i], d.yMean+mean[i]
		middle = append(middle, plotter.XY{X: x, Y: y})
		lower = append(lower, plotter.XY{X: x, Y: y - margin[i]})
		upper = append(upper, plotter.XY{X: x, Y: y + margin[i]})
	}
	slices.Reverse(upper)
	area, areaErr := plotter.NewPolygon(append(lower, upper...))
	line, lineErr := plotter.NewLine(middle)
	dots, dotsErr := plotter.NewScatter(observed)
	if err := errors.Join(areaErr, lineErr, dotsErr); err != nil {
		return nil, err
	}
	area.Color, area.LineStyle.Color, line.Color = bandColour, bandColour, fitColour
	dots.Shape, dots.Radius = draw.CircleGlyph{}, vg.Points(1+min(1.5, 100/float64(d.rows())))
	p.Add(area, line, dots)
	p.Legend.Add("data", dots)
	p.Legend.Add("fit", line)
	p.Legend.Add("95% band", area)
	p.Legend.Top, p.Legend.Left = true, middle[0].Y < middle[len(middle)-1].Y
	return p, nil
}

func (t *trainer) plotLoss() (*plot.Plot, error) {
	p := plot.New()
	p.X.Label.Text, p.Y.Label.Text = "step", "loss"
	p.Legend.Top = true
	var lines []any
	step := 0.0
	for _, c := range t.curves {
		var points plotter.XYs
		for _, loss := range c.losses {
			points = append(points, plotter.XY{X: step, Y: loss})
			step++
		}
		step--
		lines = append(lines, c.label, points)
	}
	var ticks plot.ConstantTicks // at whole steps only
	for i := 0.0; i <= step; i += math.Pow(10, math.Floor(math.Log10(max(step/2, 1)))) {
		ticks = append(ticks, plot.Tick{Value: i, Label: fmt.Sprint(i)})
	}
	p.X.Tick.Marker = ticks
	return p, plotutil.AddLinePoints(p, lines...)
}
