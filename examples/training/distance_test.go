package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
)

// The inputs and the noise have deviation 1, and the row to predict is 15 out in every input.
func TestIntervalsCoverFarFromTheData(t *testing.T) {
	const trials = 20
	for name, c := range map[string]struct {
		model          string
		rows, features int
		slopes         float64 // their deviation
	}{
		"ridge": {"ridge", 20, 1, 1}, "ridge of a weak slope": {"ridge", 20, 1, 0.2}, "wide ridge": {"ridge", 12, 30, 1}, "local": {"local", 20, 1, 1},
	} {
		random, covered := rand.New(rand.NewPCG(7, 8)), 0
		for range trials {
			header, table, slopes := "", "", make([]float64, c.features)
			for j := range slopes {
				header, slopes[j] = fmt.Sprintf("%sx%d,", header, j), c.slopes*random.NormFloat64()
			}
			row := func(input func() float64) (text string, y float64) {
				for _, slope := range slopes {
					x := input()
					text, y = fmt.Sprintf("%s%.5f,", text, x), y+slope*x
				}
				y += random.NormFloat64()
				return fmt.Sprintf("%s%.5f\n", text, y), y
			}
			for range c.rows {
				text, _ := row(random.NormFloat64)
				table += text
			}
			far, y := row(func() float64 { return 15 })
			got := predictions(t, output(t, "-model", c.model, "-holdout", "0", "-steps", "10",
				"-data", write(t, header+"y\n"+table), "-target", "y", "-predict", write(t, header+"y\n"+far)))[0]
			if got[2] < y && y < got[3] {
				covered++
			}
		}
		if covered < 16 {
			t.Errorf("%s covers %d of %d", name, covered, trials)
		}
	}
}

func TestRidgeWidensAsLeastSquaresDoes(t *testing.T) {
	table, rows := write(t, synthetic(60, func(a float64) float64 { return a })), write(t, "a,b\n3,500\n29,500\n3,-4000\n")
	ridge := predictions(t, output(t, "-model", "ridge", "-data", table, "-target", "y", "-predict", rows))
	for i, ols := range predictions(t, output(t, "-model", "ols", "-data", table, "-target", "y", "-predict", rows)) {
		if ratio := (ridge[i][3] - ridge[i][2]) / (ols[3] - ols[2]); !(math.Abs(ratio-1) < 0.05) {
			t.Errorf("ridge gives %v, and ols %v", ridge[i], ols)
		}
	}
}

func TestEveryModelReportsFarRows(t *testing.T) {
	rows := write(t, "zone,area,sold\nsouth,160,2021-03-01\nnorth,630,2021-03-01\nnorth,80,2000-03-01\n")
	for _, name := range firstModels {
		for _, args := range [][]string{
			{"-load", "testdata/version1/" + name + ".json"},
			{"-model", name, "-data", fitFile, "-target", "price", "-features", "area,sold,zone", "-steps", "3"},
		} {
			var out, reasons strings.Builder
			if err := run(t.Context(), append(args, "-predict", rows), &out, &reasons); err != nil {
				t.Fatal(err)
			}
			said := reasons.String()
			if strings.Count(said, "far outside") != 2 || !strings.Contains(said, `line 3: "area" is far`) || !strings.Contains(said, `line 4: "sold" is far`) ||
				strings.Contains(out.String(), ",,,") {
				t.Errorf("%v: got\n%s%s", args, &out, said)
			}
		}
	}
}
