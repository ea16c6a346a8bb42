package main

import (
	"context"
	"fmt"
	"image/png"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

func output(t *testing.T, args ...string) string {
	t.Helper()
	var out strings.Builder
	if err := run(t.Context(), args, &out, io.Discard); err != nil {
		t.Fatalf("%v: %v", args, err)
	}
	return out.String()
}

// figures returns the numbers that follow a label at the start of a line.
func figures(t *testing.T, report, label string) (values []float64) {
	t.Helper()
	match := regexp.MustCompile(`(?m)^ *` + regexp.QuoteMeta(label) + `((?: +[-+\d.e]+)+)`).FindStringSubmatch(report)
	if match == nil {
		t.Fatalf("no line for %q in\n%s", label, report)
	}
	for word := range strings.FieldsSeq(match[1]) {
		v, err := strconv.ParseFloat(word, 64)
		if err != nil {
			t.Fatal(err)
		}
		values = append(values, v)
	}
	return values
}

func write(t *testing.T, text string) string {
	t.Helper()
	file := filepath.Join(t.TempDir(), "table.csv")
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return file
}

// synthetic is a table of y = f(a) + noise of deviation 0.1, in which b does not matter.
func synthetic(rows int, f func(a float64) float64) string {
	random := rand.New(rand.NewPCG(3, 4))
	var text strings.Builder
	text.WriteString("a,b,y\n")
	for range rows {
		a := 6 * random.Float64()
		fmt.Fprintf(&text, "%.4f,%.4f,%.4f\n", a, 1000*random.Float64(), f(a)+0.1*random.NormFloat64())
	}
	return text.String()
}

func TestCO2AtTheBooksParameters(t *testing.T) {
	m, d, err := readData(options{model: "gp"}, io.Discard)
	if err != nil {
		t.Fatal(err)
	}
	tr := &trainer{model: m, device: cpu}
	for name, v := range map[string]float64{
		"trend amplitude": 66, "trend length": 67, "season amplitude": 2.4, "season decay": 90, "season smoothness": 1.3,
		"medium-term amplitude": 0.66, "medium-term length": 1.2, "medium-term shape": 0.78,
		"short-term amplitude": 0.18, "short-term length": 0.134, "noise": 0.19,
	} {
		tr.params = append(tr.params, &param{name, []string{name}, []float64{math.Log(v)}})
	}
	g := tr.newGraph()
	values, err := g.evaluate(m.loss(g, d))
	if err != nil {
		t.Fatal(err)
	}
	if got := m.score(values[0][0]); !(math.Abs(got+117.0226) < 5e-5) {
		t.Errorf("the log marginal likelihood is %v, want −117.0226", got)
	}
}

func TestLongleyIsCertified(t *testing.T) {
	report := output(t, "-model", "ols")
	for name, certified := range map[string][2]float64{ // NIST's estimates and their standard deviations
		"intercept":    {-3482258.63459582, 890420.383607373},
		"deflator":     {15.0618722713733, 84.9149257747669},
		"gnp":          {-0.0358191792925910, 0.0334910077722432},
		"unemployed":   {-2.02022980381683, 0.488399681651699},
		"armed_forces": {-1.03322686717359, 0.214274163161675},
		"population":   {-0.0511041056535807, 0.226073200069370},
		"year":         {1829.15146461355, 455.478499142212},
	} {
		got := figures(t, report, name)
		for i, want := range certified {
			if !(math.Abs(got[i]/want-1) < 1e-11) {
				t.Errorf("%s: got %v, want %v", name, got, certified)
			}
		}
	}
}

func TestModelsFindTheSignal(t *testing.T) {
	line := func(a float64) float64 { return 5 + 2*a }
	for name, f := range map[string]func(float64) float64{"gp": math.Sin, "sparse-gp": math.Sin, "local": math.Sin, "ridge": line} {
		picture := filepath.Join(t.TempDir(), "fit.png")
		report := output(t, "-model", name, "-data", write(t, synthetic(80, f)), "-target", "y", "-plot", picture)
		within := func(label string, lo, hi float64) {
			if got := figures(t, report, label)[0]; !(got > lo && got < hi) {
				t.Errorf("%s: %s is %v, want %v to %v", name, label, got, lo, hi)
			}
		}
		within("held-out RMS error", 0.05, 0.16)
		switch name {
		case "gp", "sparse-gp":
			within("noise", 0.08, 0.12)
			within("length of b", 3000, math.Inf(1))
		case "local":
			within("bandwidth of a", 0.1, 0.6)
		case "ridge":
			within("intercept", 4.9, 5.1)
			within("a", 1.97, 2.03)
		}
		file, err := os.Open(picture)
		if err == nil {
			_, err = png.Decode(file)
			_ = file.Close()
		}
		if err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

// A trend hides a cycle from a fit that starts with long length scales.
func TestFineStructureIsFound(t *testing.T) {
	file := write(t, synthetic(150, func(a float64) float64 { return 5*a + math.Sin(12*a) }))
	report := output(t, "-data", file, "-target", "y", "-features", "a")
	if got := figures(t, report, "noise")[0]; !(got < 0.15) {
		t.Errorf("the noise is %v, want 0.1", got)
	}
}

func TestDataWithoutNoise(t *testing.T) {
	var text strings.Builder
	text.WriteString("x,y\n")
	for x := range 30 {
		fmt.Fprintf(&text, "%d,%d\n", x, 2*x+1)
	}
	for _, name := range []string{"gp", "sparse-gp", "ridge", "local"} {
		report := output(t, "-model", name, "-data", write(t, text.String()), "-target", "y")
		if got := figures(t, report, "held-out RMS error")[0]; !(got < 0.01) {
			t.Errorf("%s misses a line by %v", name, got)
		}
	}
}

func TestMessyTableGivesTheSameFit(t *testing.T) {
	clean := synthetic(20, math.Sin)
	messy := "\ufeffMy readings\r\n\r\n" + strings.NewReplacer(",", " ; ", ".", ",", "\n", "\r\n").Replace(clean+"1,,2\n")
	want := output(t, "-data", write(t, clean), "-target", "y")
	got := output(t, "-data", write(t, messy), "-target", "Y")
	if _, fit, _ := strings.Cut(want, "\n"); !strings.HasSuffix(got, "missing values: 1, the first on line 24\n"+fit) {
		t.Errorf("got\n%s\nwant one row left out, and\n%s", got, want)
	}
}

// interrupter cancels when the first step is printed.
type interrupter struct {
	strings.Builder
	cancel func()
}

func (w *interrupter) Write(p []byte) (int, error) {
	if strings.Contains(string(p), "step 0") {
		w.cancel()
	}
	return w.Builder.Write(p)
}

func TestInterruptReportsTheFitSoFar(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	out := &interrupter{cancel: cancel}
	if err := run(ctx, []string{"-data", write(t, synthetic(40, math.Sin)), "-target", "y"}, out, io.Discard); err != nil {
		t.Fatal(err)
	}
	if !regexp.MustCompile(`(?s)step \d: interrupted.*amplitude.*\nlog marginal likelihood [-\d.]+\n$`).MatchString(out.String()) {
		t.Errorf("got\n%s", out)
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct{ table, args, want string }{
		{"", "-model forest", "-model must be"},
		{"", "-device tpu", "-device must be"},
		{"", "-data x.csv", "-data needs -target"},
		{"", "-plot fit.doc", "the name must end in"},
		{"", "-holdout 20", "-holdout must be a fraction"},
		{"", "-holdout NaN", "-holdout must be a fraction"},
		{"", "-inducing 9", "-inducing is for -model sparse-gp"},
		{"", "-load m.json", "-load needs -predict"},
		{"", "-load m.json -predict x.csv -steps 9", "-steps is for fitting"},
		{"", "-predict x.csv", "-predict needs a model"},
		{"", "-save nowhere/m.json", "its folder cannot be written to"},
		{"", "-save .", "not an ordinary file"},
		{"x,y\n1,2\n2,3\n3,5\n4,4\n", "-model ols -holdout 0.5", "-holdout 0.5 leaves 2 rows to fit"},
		{"x,y\na,2\na,3\na,4\n", "-model ols -features x", `"x" does not vary`},
		{"", "x.csv", "is not a flag"},
		{"x,y\n1,2\n2,a\n", "", `table.csv: line 3, column 2 (y): "a" is not a number`},
		{"x,y\n1,2\n2,3\n", "-model ols", "needs 3 complete rows or more"},
		{"x,y\n1,2\n1,3\n1,4\n", "-model ols", `"x" does not vary`},
		{"x,y\n1,2e200\n2,3\n3,4\n", "-model ols", `"y" is on too extreme a scale`},
		{"a,b,y\n1,3,1\n2,5,4\n3,7,2\n5,11,8\n", "-model ols", `"b" is a linear function of the features before it`},
	} {
		args := strings.Fields(c.args)
		if c.table != "" {
			args = append(args, "-data", write(t, c.table), "-target", "y")
		}
		if err := run(t.Context(), args, io.Discard, io.Discard); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%v: got %v, want an error with %q", args, err, c.want)
		}
	}
}
