package main

import (
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"
)

// The reference is kriging with the rows' dense covariance V: a row whose effects covary with them by k has the mean
// x·β + k·V⁻¹·(y − X·β), and the variance σ² + Σσg² − k·V⁻¹·k + r·(XᵀV⁻¹X)⁻¹·r, where r = x − XᵀV⁻¹k.
func TestGroupsPredictAsKrigingDoes(t *testing.T) {
	records, err := csv.NewReader(strings.NewReader(read(t, visitsFile))).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	const customer, shop, till, price, spent = 0, 1, 2, 4, 6
	number := func(cell string) float64 {
		v, _ := strconv.ParseFloat(cell, 64)
		return v
	}
	rows := records[1:]
	fresh := [][]string{rows[0], rows[1], {"040", "A", "9", "", "12"}, {"7", "B", "1", "", "30"}, {"007", "Z", "1", "", "5"}, {"new", "Z", "9", "", "15"}}
	table := "customer,shop,till,day,price"
	for _, row := range fresh {
		table += " / " + strings.Join(row[:1+price], ",")
	}
	for groups, c := range map[string]struct {
		columns   map[string][]int
		tolerance float64 // of the intervals, which leave out a little of what crossed groups share
	}{
		"customer":      {map[string][]int{"customer": {customer}}, 1e-5},
		"shop/till":     {map[string][]int{"shop": {shop}, "till": {shop, till}}, 1e-5},
		"customer,shop": {map[string][]int{"customer": {customer}, "shop": {shop}}, 5e-3},
	} {
		var out, report strings.Builder
		args := []string{"-model", "ols", "-data", visitsFile, "-target", "spent", "-features", "price", "-groups", groups, "-predict", lines(t, table)}
		if err := run(t.Context(), args, &out, &report); err != nil {
			t.Fatal(err)
		}
		variances := map[string]float64{}
		for _, name := range append(strings.FieldsFunc(groups, func(r rune) bool { return r == ',' || r == '/' }), "the noise") {
			variances[name] = math.Pow(figures(t, report.String(), "standard deviation of "+name)[0], 2)
		}
		covariance := func(a, b []string) (sum float64) {
			for name, columns := range c.columns {
				if !slices.ContainsFunc(columns, func(j int) bool { return a[j] != b[j] }) {
					sum += variances[name]
				}
			}
			return sum
		}
		// The system [V X; Xᵀ 0]·l = [k; x] gives the mean l·[y; 0], and takes l·[k; x] off the variance.
		n := len(rows)
		border := func(a []string) []float64 {
			var k []float64
			for _, b := range rows {
				k = append(k, covariance(a, b))
			}
			return append(k, 1, number(a[price]))
		}
		system, y := mat.NewDense(n+2, n+2, nil), mat.NewVecDense(n+2, nil)
		for i, row := range rows {
			k := border(row)
			k[i] += variances["the noise"]
			system.SetRow(i, k)
			system.SetCol(i, k)
			y.SetVec(i, number(row[spent]))
		}
		var lu mat.LU
		lu.Factorize(system)
		for i, got := range predictions(t, out.String()) {
			var l mat.VecDense
			k := mat.NewVecDense(n+2, border(fresh[i]))
			if err := lu.SolveVecTo(&l, false, k); err != nil {
				t.Fatal(err)
			}
			mean, margin := mat.Dot(&l, y), 1.959963985*math.Sqrt(variances["the noise"]+covariance(fresh[i], fresh[i])-mat.Dot(&l, k))
			if !(math.Abs(got[1]-mean) < 1e-4 && math.Abs((got[3]-got[1])/margin-1) < c.tolerance) {
				t.Errorf("%s, %q: got %v, want %v ± %v", groups, fresh[i], got, mean, margin)
			}
		}
	}
}

func TestUnseenLevelIsOfThePopulation(t *testing.T) {
	for _, name := range []string{"ols", "logistic", "poisson"} {
		var out, notices strings.Builder
		rows := lines(t, "zone,price,customer,shop,till / centre,5,040,A,1 / centre,5,40,new,1 / centre,5,other,B2,7 / centre,5,,A,1")
		if err := run(t.Context(), []string{"-load", "testdata/version2/" + name + "-groups.json", "-predict", rows}, &out, &notices); err != nil {
			t.Fatal(err)
		}
		p := predictions(t, out.String())
		if !slices.Equal(p[1][1:], p[2][1:]) || !(p[1][3]-p[1][2] > p[0][3]-p[0][2]) || !math.IsNaN(p[3][1]) ||
			!strings.Contains(notices.String(), `line 3: "customer" has an unseen level`) || strings.Contains(notices.String(), "line 2") {
			t.Errorf("%s: got\n%s%s", name, &out, &notices)
		}
	}
}

func TestLabelsAreText(t *testing.T) {
	for _, c := range []struct{ groups, table, want string }{
		{"g", "g,y / 7,1 / 007,2 / 7.0,4 / 7,2 / 007,5 / 7.0,3", "g is a group of 3 levels\n"},
		{"g", "g,y / 7,1 / 007,2 / 7,2 / 007,5", `"007" and "7" are different levels`},
		{"g", "g,y / 1.1,1 / 1.10,2 / 1/2/2003,4 / 1.1,2 / 1.10,5 / 12345678901234567890,3 / 12345678901234567891,3", "g is a group of 5 levels\n"},
		{"g", "g,y / Ann,1 / ann,2 / Ann,4 / Bob,2 / ,5 / NA,3 / Bob,7", "missing values: 2, the first on line 6\ng is a group of 2 levels\n"},
		{"g", "g,y / ShopA,1 / shopA,2 / Shopa,4 / SHOPA,2 / ShopB,5 / shopb,3", "g is a group of 2 levels\n"},
		{"g", "g,y / 1.23457E+11,1 / 1.23457E+11,2 / 5,2 / 5,5", `"1.23457E+11" looks like a label that a spreadsheet rounded`},
		{"g", "id,g,y / 1,1,1 / 2,1,2 / 3,2,4 / 4,2,2", "4 rows; predicting y from g\n"},
		{"g,h", "g,h,y / a,1,1 / a,2,2 / b,1,4 / b,2,2 / a,1,5 / b,2,3", "h is a group of 2 levels, crossed with g\n"},
		{"g/h", "g,h,y / a,1,1 / a,2,2 / b,1,4 / b,2,2 / a,1,5 / b,2,3", "h is a group of 4 levels, nested in g\n"},
		{"G,g/H", "g,h,y / a,1,1 / a,2,2 / b,1,4 / b,2,2 / a,1,5 / b,2,3", "h is a group of 4 levels, nested in g\n"},
		{"h,g", "g,h,y / a,1,1 / a,2,2 / b,3,4 / b,4,2 / a,1,5 / b,4,3", "h is a group of 4 levels, nested in g\n"},
		{"g/h", "g/h,y / a,1 / a,2 / b,4 / b,2", "g/h is a group of 2 levels\n"},
	} {
		model, report := fitted(t, c.table, "-groups", c.groups)
		if !strings.Contains(report, c.want) {
			t.Errorf("%s: got\n%s", c.table, report)
		}
		var notices strings.Builder
		if err := run(t.Context(), []string{"-load", model, "-predict", lines(t, c.table)}, io.Discard, &notices); err != nil || strings.Contains(notices.String(), "unseen") {
			t.Errorf("%s: predicting it gives %v, %s", c.table, err, &notices)
		}
	}
}

func TestCaseCountsInCodes(t *testing.T) {
	model, report := fitted(t, "g,y / aB3x,1 / aB3x,2 / Ab3X,8 / Ab3X,9 / qq7Z,4 / 0PzQ,5 / Kk2k,3", "-groups", "g")
	var out, notices strings.Builder
	if err := run(t.Context(), []string{"-load", model, "-predict", lines(t, "g / aB3x / Ab3X / ab3x")}, &out, &notices); err != nil {
		t.Fatal(err)
	}
	if p := predictions(t, out.String()); !(p[0][1] < 2 && p[1][1] > 8) || !strings.Contains(report, "5 levels") || !strings.Contains(notices.String(), `line 4: "g" has an unseen`) {
		t.Errorf("got\n%s%s%s", report, &out, &notices)
	}
}

func TestLabelsThatPandasRewroteAreFound(t *testing.T) {
	for _, point := range []string{"", ".0"} {
		model, _ := fitted(t, fmt.Sprintf("g,y / 1%s,1 / 1%[1]s,2 / 2%[1]s,7 / 2%[1]s,9", point), "-groups", "g")
		p := predictions(t, output(t, "-load", model, "-predict", lines(t, "g / 1 / 1.0 / 01 / 3")))
		if p[0][1] != p[1][1] || p[2][1] != p[3][1] || p[0][1] == p[2][1] {
			t.Errorf("got %v", p)
		}
	}
}

func TestInterruptedGroupsSaveNothing(t *testing.T) {
	for model, target := range map[string]string{"ols": "spent", "poisson": "items"} {
		file := write(t, "the old model")
		ctx, cancel := context.WithCancel(t.Context())
		out := &interrupter{cancel: cancel}
		err := run(ctx, []string{"-model", model, "-data", visitsFile, "-target", target, "-features", "price", "-groups", "shop", "-save", file}, out, io.Discard)
		cancel()
		if !errors.Is(err, errInterrupted) || read(t, file) != "the old model" || len(figures(t, out.String(), "price")) != 2 {
			t.Errorf("%s: got %v after\n%s", model, err, out)
		}
	}
}
