package main

import (
	"fmt"
	"image/png"
	"io"
	"math"
	"math/rand/v2"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// The figures are those that testdata/visits.R prints, with R 4.5.3 and lme4 2.0.6.
func TestRegressionsAgreeWithR(t *testing.T) {
	type rows = map[string][]float64
	const of = "standard deviation of "
	for flags, c := range map[string]struct {
		tolerance float64
		want      rows
	}{
		"-model logistic -target bought -features price,zone": {1e-6, rows{
			"log likelihood": {-263.9048853}, "intercept": {0.87542921, 0.32333269}, "price": {-0.047071924, 0.018629261},
			"zone=north": {0.49653557, 0.25647679}, "zone=south": {0.29497913, 0.2468583},
		}},
		"-model poisson -target items -features price,zone": {1e-6, rows{
			"log likelihood": {-783.5874924}, "intercept": {1.8132842, 0.098888789}, "price": {-0.089089809, 0.0066541076},
			"zone=north": {0.36524247, 0.083609782}, "zone=south": {0.017077012, 0.087773512},
		}},
		"-model ols -target spent -features price,zone -groups customer,shop": {1e-4, rows{
			"REML criterion": {2131.104438}, "intercept": {26.211383, 0.93992926}, "price": {-0.33869965, 0.029596374},
			"zone=north": {1.7013881, 0.40067388}, of + "customer": {1.8605277}, of + "shop": {2.0470613}, of + "the noise": {3.1532376},
		}},
		"-model ols -target spent -features price -groups shop/till": {1e-4, rows{
			"REML criterion": {2212.54717}, "intercept": {26.012937, 0.90990441}, "price": {-0.29928229, 0.033751922},
			of + "shop": {2.0519771}, of + "till": {0.58231931}, of + "the noise": {3.7057486},
		}},
		"-model ols -target spent -features= -groups customer,day": {1e-4, rows{
			"REML criterion": {2324.457662}, "intercept": {21.495372, 0.36495768}, of + "customer": {1.7115813}, of + "day": {0},
		}},
		"-model logistic -target bought -features price,zone -groups customer,shop": {1e-4, rows{
			"Laplace log likelihood": {-260.2873756}, "intercept": {0.8564236, 0.36671636}, "price": {-0.048172826, 0.019377516},
			"zone=north": {0.58290564, 0.2700028}, of + "customer": {0.17032319}, of + "shop": {0.42658681},
		}},
		"-model poisson -target items -features price,zone -groups customer,shop/till": {1e-4, rows{
			"Laplace log likelihood": {-665.3718205}, "intercept": {1.4432129, 0.19895}, "price": {-0.0779959, 0.0072490634},
			"zone=south": {-0.056333888, 0.093239571}, of + "customer": {0.51685391}, of + "shop": {0.36136246}, of + "till": {0.25330592},
		}},
		"-model logistic -target bought -features= -groups customer,day": {1e-3, rows{
			"Laplace log likelihood": {-268.7905655}, "intercept": {0.41753151}, of + "customer": {0.085835061}, of + "day": {0},
		}},
	} {
		report := output(t, append(strings.Fields(flags), "-data", visitsFile, "-holdout", "0")...)
		for label, want := range c.want {
			tolerance := c.tolerance
			if strings.HasSuffix(label, "likelihood") || strings.HasSuffix(label, "criterion") {
				tolerance = 1e-9
			}
			got := figures(t, report, label)
			if !slices.EqualFunc(got[:len(want)], want, func(a, b float64) bool { return math.Abs(a-b) <= tolerance*math.Abs(b) }) {
				t.Errorf("%s: %s is %v, want %v", flags, label, got, want)
			}
		}
	}
}

// With one category, a level's estimate is its own mean. The log odds of 3 in 4 have the variance 1/3 + 1/1.
func TestProbabilityAndItsInterval(t *testing.T) {
	rows := lines(t, "x / a")
	for _, words := range [][2]string{{"0", "1"}, {"no", "yes"}, {"FALSE", "TRUE"}, {"-1", "1.0"}, {"2", "10"}, {"f", "T"}, {"n", "y"}} {
		table := strings.NewReplacer("0", words[0], "1", words[1], "O", strings.ToUpper(words[0])).Replace("x,y / a,1 / a,O / a,1 / a,1 / b,0 / b,1 / b,0 / b,")
		var out, report strings.Builder
		if err := run(t.Context(), []string{"-model", "logistic", "-data", lines(t, table), "-target", "y", "-features", "x", "-predict", rows}, &out, &report); err != nil {
			t.Fatal(err)
		}
		odds := 3 * math.Exp(1.959963985*math.Sqrt(4.0/3))
		if want := [][4]float64{{2, 0.75, 9 / (9 + odds), odds / (1 + odds)}}; !agree(predictions(t, out.String()), want, 1e-8) ||
			!strings.Contains(report.String(), fmt.Sprintf("that y is %q", strings.TrimSuffix(words[1], ".0"))) {
			t.Errorf("%s: got %s, want %v, after\n%s", words, &out, want, &report)
		}
	}
}

func TestWordsAloneAreATable(t *testing.T) {
	for _, separator := range []string{",", ";", "\t", " ", "   "} {
		table := strings.ReplaceAll("x,y\na,y\na,n\na,y\na,y\nb,n\nb,y\n", ",", separator)
		report := output(t, "-model", "logistic", "-data", write(t, table), "-target", "y", "-features", "x")
		if got := figures(t, report, "x=b")[0]; !(math.Abs(got+math.Log(3)) < 1e-6) {
			t.Errorf("%q: got\n%s", separator, report)
		}
	}
}

func TestCountsAreCovered(t *testing.T) {
	random := rand.New(rand.NewPCG(9, 10))
	var table strings.Builder
	var ys []float64
	table.WriteString("x,y\n")
	for range 1000 {
		x, y := 5*random.Float64(), 0.0
		for wait := random.ExpFloat64(); wait < math.Exp(x); wait += random.ExpFloat64() {
			y++
		}
		ys = append(ys, y)
		fmt.Fprintf(&table, "%.3f,%v\n", x, y)
	}
	file, covered := write(t, table.String()), 0
	for i, p := range predictions(t, output(t, "-model", "poisson", "-data", file, "-target", "y", "-predict", file)) {
		if p[2] <= ys[i] && ys[i] <= p[3] {
			covered++
		}
	}
	if report := output(t, "-model", "poisson", "-data", file, "-target", "y"); covered < 950 || covered > 985 || strings.Contains(report, "the counts vary") {
		t.Errorf("the intervals cover %d of 1000, after\n%s", covered, report)
	}
	if report := output(t, "-model", "poisson", "-data", visitsFile, "-target", "items", "-features", "price,zone"); !strings.Contains(report, "the counts vary 2.07 times") {
		t.Errorf("got\n%s", report)
	}
}

func TestPredictionsStayInRange(t *testing.T) {
	rows := lines(t, "zone,price,customer,shop,till / north,-1e4,040,A,1 / north,1e4,new,new,1 / north,-300,new,A,9 / north,60,040,A,1 / south,1e300,040,A,1")
	for name, most := range map[string]float64{"logistic": 1, "logistic-groups": 1, "poisson": math.MaxFloat64, "poisson-groups": math.MaxFloat64} {
		for i, p := range predictions(t, output(t, "-load", "testdata/version2/"+name+".json", "-predict", rows)) {
			if !(0 <= p[2] && p[2] <= p[1] && p[1] <= p[3] && p[3] <= most) && !(math.IsNaN(p[1]) && (i == 4 || i == 0 && most > 1)) {
				t.Errorf("%s: got %v", name, p)
			}
		}
	}
}

func TestTargetsAndDesignsWithoutAnAnswer(t *testing.T) {
	for _, c := range []struct{ flags, table, want string }{
		{"logistic", "x,y / 1,no / 2,no / 3,no / 4,yes / 5,yes", `separation: "y" is "yes" in all 2 rows where "x" is above 3,`},
		{"logistic", "x,y / 1,1 / 2,1 / 3,1 / 3,0 / 5,0", `"y" is "1" in all 2 rows where "x" is below 3,`},
		{"logistic", "w,x,y / 3,0,1 / 1,0,0 / 2,0,1 / 4,0,0 / 2,1,0 / 5,1,0", `"y" is "0" in all 2 rows where "x" is above 0,`},
		{"logistic -features x", "x,y / a,1 / a,1 / b,0 / b,1 / c,0 / c,1", `"y" is "1" in all 2 rows where "x" is "a",`},
		{"logistic", "a,b,y / 0,1,1 / 1,0,0 / 5,6,1 / 6,5,0 / 9,11,1 / 3,2,0", `a combination of "a", "b" predicts "y" without error in every row`},
		{"logistic", "a,w,b,y / 0,1,1,1 / 1,1,0,0 / 5,2,6,1 / 6,7,5,0 / 1,1,1,0 / 1,1,1,1 / 4,1,4,0 / 4,1,4,1 / 2,3,2,1 / 2,3,2,0", `of "a", "b" predicts "y" without error in some rows`},
		{"logistic -groups g", "x,g,y / 1,a,0 / 2,b,0 / 3,a,1 / 4,b,1 / 5,b,1", `where "x" is above 2,`},
		{"poisson -features x", "x,y / a,3 / a,1 / b,0 / b,0 / c,0 / c,2", `"y" is 0 in all 2 rows where "x" is "b",`},
		{"poisson", "x,y / 1,3 / 1,2 / 1,0 / 2,0 / 3,0", `"y" is 0 in all 2 rows where "x" is above 1,`},
		{"logistic", "x,y / 1,yes / 2,no / 3,maybe / 4,no / 5,yes", `line 4, column 2 (y): "maybe" is a third level, beside "yes" and "no"`},
		{"logistic", "x,y / 1,0 / 2,1 / 3,2 / 4,0 / 5,1", `"2" is a third level.*-model poisson suits`},
		{"logistic", "x,y / 1,0.5 / 2,1 / 3,2 / 4,0 / 5,1", `-model ols suits`},
		{"logistic", "x,y / 1,yes / 2,Yes / 3,YES", `"y" does not vary`},
		{"logistic", "x,y / 1,+ / 2,- / 3,+", `line 3, column 2 (y): "-" counts as missing.*no and yes`},
		{"logistic", "x,y / 1, / 2,1 / 3,1", `line 2, column 2 (y): "" counts as missing`},
		{"logistic -features x", "x,bought / a,no / b,yes / a,yes", `no column is named "y"; line 1 has`},
		{"poisson", "x,y / 1,0 / 2,-1 / 3,2", `line 3, column 2 (y): "-1" is negative`},
		{"poisson", "x,y / 1,0 / 2,1.5 / 3,2", `line 3.*is not a whole number`},
		{"poisson", "x,y / 1,0 / 2,0 / 3,0", `"y" does not vary`},
		{"poisson", "x,y / 1,yes / 2,no / 3,no", `-model logistic suits`},
		{"gp", "x,y / 1,TRUE / 2,FALSE / 3,NA", `"y" holds "TRUE" and "FALSE".*-model logistic suits`},
		{"poisson", "a,b,y / 1,3,1 / 2,5,4 / 3,7,2 / 5,11,8", `"b" is a linear function of the features before it; leave`},
		{"ols -groups g", "a,b,g,y / 1,3,p,1 / 2,5,q,4 / 3,7,p,2 / 5,11,q,8", `"b" is a linear function`},
		{"gp -groups g", "x,g,y", "-groups is for -model ols, logistic or poisson"},
		{"ols -groups h", "x,g,y / 1,a,1", `no column is named "h"`},
		{"ols -groups g -features g", "g,y / a,1", `"g" is asked for twice`},
		{"ols -groups g", "g,y / a,1 / a,2 / a,4", `"g" has one level`},
		{"ols -groups g", "g,y / a,1 / b,2 / c,4", `"g" has a level for each row`},
		{"ols -groups g,h", "g,h,y / a,1,1 / b,2,2 / a,1,4 / b,2,4", `"g" and "h" group the rows alike`},
		{"logistic -groups g", "g,y / a,1 / b,0 / a,1 / b,0", `"y" never varies within a level of "g"`},
		{"ols -groups g", "x,g,y / 0,a,1 / 1,b,2 / 0,a,4 / 1,b,4", `the features tell all levels of "g" apart`},
		{"ols -groups g", "x,g,y / 0,a,1 / 1,b,3 / 2,a,5 / 4,b,9", `the features fit "y" exactly`},
		{"ols -groups g", "x,g,y / 0,a,0 / 1,b,6 / 2,a,2 / 4,b,9 / 1,c,3 / 5,c,7", `all but exactly`},
	} {
		err := run(t.Context(), strings.Fields("-holdout 0 -target y -data "+lines(t, c.table)+" -model "+c.flags), io.Discard, io.Discard)
		if err == nil || !regexp.MustCompile(strings.NewReplacer("(", `\(`, ")", `\)`).Replace(c.want)).MatchString(err.Error()) {
			t.Errorf("%s on %s: got %v, want %s", c.flags, c.table, err, c.want)
		}
	}
}

// Few rows overlap, and the last is far out. It is certain at the maximum, so the slopes are those that R's glm gives without it.
func TestNearSeparationIsFitted(t *testing.T) {
	for table, want := range map[string]float64{
		"x,y / 1,0 / 2,0 / 3,0 / 4,0 / 5.001,0 / 5,1 / 6,1 / 7,1 / 8,1 / 1000000,1": 8.2922359,
		"x,y / 1,0 / 2,1 / 3,0 / 4,1 / 5,1 / 99999999,1":                            1.0904256,
	} {
		report := output(t, "-model", "logistic", "-data", lines(t, table), "-target", "y", "-holdout", "0.5")
		if got := figures(t, report, "x")[0]; !(math.Abs(got/want-1) < 1e-6) || !strings.Contains(report, "no held-out score, since without those rows the features separate") {
			t.Errorf("want a slope of %v; got\n%s", want, report)
		}
	}
}

func TestModelThatSuitsIsNamed(t *testing.T) {
	for _, c := range [][3]string{
		{"ols", "x,y / 1,0 / 2,1 / 3,0 / 4,1", "logistic"}, {"poisson", "x,y / 1,0 / 2,1 / 3,0 / 4,1", "logistic"},
		{"ols", "x,y / 1,1 / 2,2 / 3,1 / 4,2", "logistic"}, {"ols", "x,y / 1,-1 / 2,1 / 3,-1 / 4,1", "logistic"},
		{"ols", "x,y / 1,0 / 2,3 / 3,0 / 4,1", "poisson"}, {"poisson", "x,y / 1,0 / 2,3 / 3,0 / 4,1", ""}, {"ols", pointLine, ""},
	} {
		report := output(t, "-model", c[0], "-data", lines(t, c[1]), "-target", "y", "-holdout", "0")
		if got := regexp.MustCompile(`-model (\w+) suits|$`).FindStringSubmatch(report)[1]; got != c[2] || len(figures(t, report, "x")) != 2 {
			t.Errorf("%q: got\n%s", c, report)
		}
	}
}

func TestRegressionsAreTestedAndDrawn(t *testing.T) {
	for flags, score := range map[string]string{
		"-model logistic -target bought -features price -groups shop":       "held-out log loss",
		"-model poisson -target items -features price,zone":                 "held-out log loss",
		"-model ols -target spent -features= -groups customer -holdout 0.2": "held-out RMS error",
	} {
		picture := filepath.Join(t.TempDir(), "fit.png")
		report := output(t, append(strings.Fields(flags), "-data", visitsFile, "-plot", picture)...)
		var fit, meanOnly float64
		_, rest, _ := strings.Cut(report, score)
		if _, err := fmt.Sscanf(rest, " %g (%g by", &fit, &meanOnly); err != nil || !(0.8*meanOnly < fit && fit < meanOnly) {
			t.Errorf("%s: %v in\n%s", flags, err, report)
		}
		if _, err := png.DecodeConfig(strings.NewReader(read(t, picture))); err != nil {
			t.Errorf("%s: %v", flags, err)
		}
	}
}
