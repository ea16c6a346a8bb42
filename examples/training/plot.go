package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"image/color"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/plotutil"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/backsolve/backsolve/internal/saved"
	"github.com/backsolve/backsolve/internal/table"
)

const (
	plotWidth, panelHeight = 11 * vg.Inch, 3 * vg.Inch
	plotMargin             = 4 * vg.Millimeter
	curvePoints            = 1000
	bandPoints             = 50
	mostDots               = 10_000
)

var (
	fitColour   = color.NRGBA{R: 20, G: 90, B: 170, A: 255}
	shareColour = color.NRGBA{R: 220, G: 110, B: 20, A: 255}
	bandColour  = color.NRGBA{R: 190, G: 215, B: 240, A: 255}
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
func (t *trainer) plot(file string, d data, fitted saved.Predictor) error {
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

// plotFit draws the target against a lone input, for the population of any groups, or else against its fitted value.
func (t *trainer) plotFit(d data, fitted saved.Predictor) (*plot.Plot, error) {
	p := plot.New()
	target := table.Printable(d.target.Name)
	p.Title.Text = target + " by " + t.name
	if t.family == bernoulli {
		target = table.Printable(fmt.Sprintf("probability that %s is %q", d.target.Name, d.target.Levels[1]))
	}
	p.X.Label.Text, p.Y.Label.Text = "fitted "+target, target
	lone, at := len(d.inputs) == 1, d.points()
	if lone {
		p.X.Label.Text, at = d.inputs[0], t.sweep(d)
	}
	estimates, err := fitted.Estimate(context.Background(), at, d.yMean)
	if err != nil {
		return nil, err
	}
	observed := make(plotter.XYs, d.rows())
	for i, y := range d.y {
		if observed[i].Y = d.yMean + y; lone {
			observed[i].X = d.xMean[0] + d.x.At(i, 0)
		} else {
			observed[i].X = estimates[i].Value
		}
	}
	var middle, lower, upper plotter.XYs
	for i, e := range estimates {
		x := e.Value
		if lone {
			x = d.xMean[0] + at[i].Inputs[0]
		}
		if e.Finite() {
			middle, lower, upper = append(middle, plotter.XY{X: x, Y: e.Value}), append(lower, plotter.XY{X: x, Y: e.Lower}), append(upper, plotter.XY{X: x, Y: e.Upper})
		}
	}
	if !lone { // Rows of like fitted values differ in their intervals, so the band is their mean.
		smooth := func(points plotter.XYs) plotter.XYs {
			means := runMeans(points, bandPoints)
			byX := func(a, b plotter.XY) int { return cmp.Compare(a.X, b.X) }
			return slices.Concat(plotter.XYs{slices.MinFunc(points, byX)}, means, plotter.XYs{slices.MaxFunc(points, byX)})
		}
		middle, lower, upper = smooth(middle), smooth(lower), smooth(upper)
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
	if t.family != bernoulli {
		return p, nil
	}
	// Zeros and ones show little, so the share of ones among neighbours is drawn too.
	shares, err := plotter.NewScatter(runMeans(observed, min(20, max(1, d.rows()/30))))
	if err != nil {
		return nil, err
	}
	shares.Shape, shares.Radius, shares.Color = draw.CircleGlyph{}, vg.Points(3.5), shareColour
	p.Add(shares)
	p.Legend.Add("share among neighbours", shares)
	p.Legend.YOffs = -plotMargin * 2
	return p, nil
}

// sweep returns points across the range of a lone input.
func (t *trainer) sweep(d data) []saved.Point {
	from, to := mat.Min(d.x), mat.Max(d.x)
	if t.forecasts {
		to += (to - from) / 4
	}
	points, unseen := make([]saved.Point, curvePoints), slices.Repeat([]int{table.Unseen}, len(d.groups))
	for i := range points {
		points[i] = saved.Point{Inputs: []float64{from + (to-from)*float64(i)/(curvePoints-1)}, Levels: unseen}
	}
	return points
}

// runMeans puts points in the order of X, and returns the means of about so many runs. Points of one X stay together.
func runMeans(points plotter.XYs, runs int) (means plotter.XYs) {
	points = slices.SortedFunc(slices.Values(points), func(a, b plotter.XY) int { return cmp.Compare(a.X, b.X) })
	var sum plotter.XY
	start := 0
	for i, point := range points {
		sum.X, sum.Y = sum.X+point.X, sum.Y+point.Y
		if end := i + 1; end == len(points) || end*runs/len(points) > start*runs/len(points) && points[end].X > point.X {
			n := float64(end - start)
			means, sum, start = append(means, plotter.XY{X: sum.X / n, Y: sum.Y / n}), plotter.XY{}, end
		}
	}
	return means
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
