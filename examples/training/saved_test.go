package main

import (
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/backsolve/backsolve/predict"
)

const (
	fitFile       = "testdata/fit.csv"
	newFile       = "testdata/new.csv"
	visitsFile    = "testdata/visits.csv"
	newVisitsFile = "testdata/new-visits.csv"
)

// firstModels are those that version 1 has.
var firstModels = []string{"gp", "sparse-gp", "ridge", "ols", "local"}

func read(t testing.TB, file string) string {
	t.Helper()
	text, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// predictions parses the trainer's CSV, with NaN for an empty cell.
func predictions(t *testing.T, text string) (rows [][4]float64) {
	t.Helper()
	records, err := csv.NewReader(strings.NewReader(text)).ReadAll()
	if err != nil || len(records) == 0 || strings.Join(records[0], ",") != "line,prediction,lower,upper" {
		t.Fatalf("%v in\n%s", err, text)
	}
	for _, record := range records[1:] {
		var row [4]float64
		for j, cell := range record {
			if row[j] = math.NaN(); cell == "" {
				continue
			}
			if row[j], err = strconv.ParseFloat(cell, 64); err != nil || notFinite(row[j]) {
				t.Fatalf("%q in %v", cell, record)
			}
		}
		rows = append(rows, row)
	}
	return rows
}

func agree(got, want [][4]float64, tolerance float64) bool {
	return slices.EqualFunc(got, want, func(a, b [4]float64) bool {
		return slices.EqualFunc(a[:], b[:], func(x, y float64) bool { return math.Abs(x-y) <= tolerance || math.IsNaN(x) && math.IsNaN(y) })
	})
}

// The output has every bit of each number.
func TestLoadedModelsPredictTheSameBits(t *testing.T) {
	for _, name := range firstModels {
		file := filepath.Join(t.TempDir(), "model.json")
		want := output(t, "-model", name, "-data", fitFile, "-target", "price", "-features", "area,sold,zone", "-steps", "10", "-save", file, "-predict", newFile)
		if got := output(t, "-load", file, "-predict", newFile); got != want || math.IsNaN(predictions(t, got)[0][1]) {
			t.Errorf("%s: got\n%swant\n%s", name, got, want)
		}
	}
}

// These files stand for those that people keep. Never write them again; add a folder for a new version.
func TestModelsOfEarlierReleases(t *testing.T) {
	models, _ := filepath.Glob("testdata/version*/*.json")
	for name := range choices {
		if !slices.Contains(models, filepath.Join("testdata", "version2", name+".json")) {
			t.Errorf("the latest version needs a file of %s; got %q", name, models)
		}
	}
	for _, name := range models {
		rows := newFile
		if !slices.Contains(firstModels, strings.TrimSuffix(filepath.Base(name), ".json")) {
			rows = newVisitsFile
		}
		got, want := output(t, "-load", name, "-predict", rows), read(t, strings.TrimSuffix(name, "json")+"csv")
		if !agree(predictions(t, got), predictions(t, want), 1e-7) {
			t.Errorf("%s: got\n%swant\n%s", name, got, want)
		}
	}
}

// The release that wrote version 1 read a column by the model's features alone, if it could.
func TestNotationsOfVersion1(t *testing.T) {
	answer := func(version, area string) (string, string) {
		var out, notices strings.Builder
		rows := write(t, "zone,sold,area,other\nnorth,2021-03-15,"+area+",\"0,5\"\n")
		if err := run(t.Context(), []string{"-load", "testdata/" + version + "/ols.json", "-predict", rows}, &out, &notices); err != nil {
			return "", err.Error()
		}
		return out.String(), notices.String()
	}
	want, _ := answer("version1", "80.5")
	if got, notices := answer("version1", "80.500"); got != want || !strings.Contains(notices, "pass -decimal comma") {
		t.Errorf("got %s%s, want %s", got, notices, want)
	}
	if _, refusal := answer("version2", "80.500"); !strings.Contains(refusal, "is ambiguous") {
		t.Errorf("got %q", refusal)
	}
}

// By hand: the line is 2.2 + 0.6·x, s² is 0.8, and t(3) at 97.5% is 3.182446305.
func TestLeastSquaresInterval(t *testing.T) {
	got := output(t, "-model", "ols", "-data", write(t, "x,y\n1,2\n2,4\n3,5\n4,4\n5,5\n"), "-target", "y", "-predict", write(t, "x\n7\n"))
	margin := 3.182446305 * math.Sqrt(0.8*(1+1.0/5+16.0/10))
	if want := [][4]float64{{2, 6.4, 6.4 - margin, 6.4 + margin}}; !agree(predictions(t, got), want, 1e-8) {
		t.Errorf("got %s, want %v", got, want)
	}
}

func TestCategoriesAreCodedAgainstTheFirstLevel(t *testing.T) {
	// South has one row, which therefore is not held out.
	file := write(t, "zone,y\nwest,9\neast,1\neast,3\nwest,11\nsouth,-4\neast,2\nwest,10\neast,2\n")
	report := output(t, "-model", "ols", "-data", file, "-target", "y", "-features", "zone", "-holdout", "0.5")
	for term, want := range map[string]float64{"intercept": 2, "zone=south": -6, "zone=west": 8} {
		if got := figures(t, report, term)[0]; !(math.Abs(got-want) < 1e-10) {
			t.Errorf("%s is %v, want %v", term, got, want)
		}
	}
	if !strings.Contains(report, `reference level "east"`) || !regexp.MustCompile(`band: \d of 4\n`).MatchString(report) {
		t.Errorf("got\n%s", report)
	}
}

func TestRowsThatCannotBePredicted(t *testing.T) {
	file := write(t, "zone,area,sold\nnorth,,2021-03-01\nmoon,80,2021-03-01\nnorth,1e300,2021-03-01\nnorth,80,2021-03-01\n")
	for _, name := range []string{"ols", "gp", "local"} {
		var out, reasons strings.Builder
		if err := run(t.Context(), []string{"-load", "testdata/version1/" + name + ".json", "-predict", file}, &out, &reasons); err != nil {
			t.Fatal(err)
		}
		if !regexp.MustCompile(`upper\n2,,,\n3,,,\n4,.*\n5,\d.*\n$`).MatchString(out.String()) ||
			!regexp.MustCompile(`line 2.*missing value\n.*line 3.*"moon" is not a category`).MatchString(reasons.String()) ||
			strings.Contains(out.String(), "4,,,") != strings.Contains(reasons.String(), "line 4 is too far") {
			t.Errorf("%s: got\n%s%s", name, &out, &reasons)
		}
		predictions(t, out.String())
	}
}

func TestFilesThatAreNotModels(t *testing.T) {
	whole := read(t, "testdata/version1/ols.json")
	edit := func(model, old, replacement string) string {
		return strings.Replace(read(t, "testdata/version1/"+model+".json"), old, replacement, 1)
	}
	cases := map[string]string{
		read(t, fitFile):              "not a model that -save wrote",
		`{"version":1,"model":"ols"}`: "not a model that -save wrote",
		`[1,2]`:                       "not a model that -save wrote",
		`{"format":"backsolve-model","version":3,"model":{}}`:               "format version 3, and this release reads up to version 2",
		edit("ols", `"version":1,`, ""):                                     `lacks a "version"`,
		edit("ols", `"target_mean"`, `"mean"`):                              `lacks "target_mean"`,
		edit("ols", `"kind":"date"`, `"kind":"colour"`):                     `of kind "colour"`,
		edit("ols", `"levels":[`, `"levels":["moon",`):                      `5 inputs, and it has 4 "input_means"`,
		edit("ols", `"weights":[`, `"weights":[1,`):                         `sizes in "linear"`,
		edit("ols", `"linear"`, `"forest"`):                                 "must have one of",
		edit("ridge", `"variance"`, `"noise"`):                              `lacks "variance"`,
		edit("local", `"targets":[`, `"targets":[1,`):                       `sizes in "local"`,
		edit("gp", `"matern"`, `"linear"`):                                  "kind must be one of",
		edit("sparse-gp", `"root":[[`, `"root":[[1,`):                       "the root must be",
		edit("sparse-gp", `{"version":1,"kernel"`, `{"version":7,"kernel"`): "the posterior has version 7",
	}
	for end := range len(strings.TrimSpace(whole)) {
		cases[whole[:end]] = "cut short"
	}
	for text, want := range cases {
		if _, err := predict.Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80q: got %v, want an error with %q", text, err, want)
		}
	}
}

func FuzzSavedModel(f *testing.F) {
	models, _ := filepath.Glob("testdata/version*/*.json")
	for _, name := range models {
		f.Add(read(f, name))
	}
	f.Fuzz(func(t *testing.T, text string) {
		m, err := predict.Parse([]byte(text))
		if err != nil {
			return
		}
		for _, file := range []string{newFile, newVisitsFile} {
			rows, _, _ := m.PredictTable(t.Context(), strings.NewReader(read(t, file)), predict.Format{}) // It may refuse, but not panic.
			for _, p := range rows {
				if p.Err == nil && !(p.Lower <= p.Value && p.Value <= p.Upper) {
					t.Errorf("a model that was accepted predicts %v", p)
				}
			}
		}
	})
}

func TestInterruptSpoilsNoFile(t *testing.T) {
	for _, name := range []string{"gp", "sparse-gp"} {
		file := write(t, "the old model")
		ctx, cancel := context.WithCancel(t.Context())
		err := run(ctx, []string{"-model", name, "-data", fitFile, "-target", "price", "-save", file}, &interrupter{cancel: cancel}, io.Discard)
		cancel()
		if beside, _ := os.ReadDir(filepath.Dir(file)); !errors.Is(err, errInterrupted) || read(t, file) != "the old model" || len(beside) != 1 {
			t.Errorf("%s: got %v, and the folder holds %v", name, err, beside)
		}
	}
}

func TestSaveSparesTheData(t *testing.T) {
	file := write(t, read(t, fitFile))
	err := run(t.Context(), []string{"-data", file, "-target", "price", "-save", filepath.Dir(file) + "/./table.csv"}, io.Discard, io.Discard)
	if err == nil || !strings.Contains(err.Error(), "would be overwritten") {
		t.Errorf("got %v", err)
	}
}

func TestTextStaysText(t *testing.T) {
	const name = "=a\x1b[2J<b>&) show \\input{x}"
	file := write(t, fmt.Sprintf("%[1]sx,%[1]sy\n%[1]s,1\n%[1]s,2\nb,4\nb,6\n", name))
	for format, escaped := range map[string]string{
		"svg": `=a\x1b[2J&lt;b&gt;&amp;) show \input{x}y`,
		"eps": `=a\\x1b[2J<b>&\) show \\input{x}y`,
		"tex": `=a\textbackslash{}x1b[2J<b>\&) show \textbackslash{}input\{x\}y`,
	} {
		picture, model := filepath.Join(t.TempDir(), "fit."+format), filepath.Join(t.TempDir(), "model.json")
		report := output(t, "-model", "ols", "-data", file, "-target", name+"y", "-features", name+"x", "-plot", picture, "-save", model)
		if strings.Contains(report+read(t, model), "\x1b") || !strings.Contains(read(t, picture), escaped) {
			t.Errorf("%s: the plot lacks %s, or there is an escape in %q", format, escaped, report)
		}
		if rows := predictions(t, output(t, "-load", model, "-predict", file)); !(math.Abs(rows[0][1]-1.5) < 1e-12) {
			t.Errorf("the saved names give %v", rows)
		}
	}
}

// The table is larger than the sample that trains the parameters.
func TestSparseIntervalsCover(t *testing.T) {
	const noise = 0.2
	random := rand.New(rand.NewPCG(5, 6))
	var text strings.Builder
	text.WriteString("a,b,zone,y\n")
	for range 16_000 {
		a, b, zone := 6*random.Float64(), random.NormFloat64(), random.IntN(2)
		fmt.Fprintf(&text, "%.4f,%.4f,%c,%.4f\n", a, b, 'p'+zone, math.Sin(a)+b*float64(zone)+noise*random.NormFloat64())
	}
	report := output(t, "-model", "sparse-gp", "-inducing", "40", "-steps", "15", "-data", write(t, text.String()), "-target", "y", "-features", "a,b,zone", "-holdout", "0.25")
	if got := figures(t, report, "held-out RMS error")[0]; !(got < 1.05*noise) {
		t.Errorf("the error is %v, want %v", got, noise)
	}
	if got := figures(t, report, "held-out rows within the 95% band:")[0] / 4000; !(got > 0.93 && got < 0.97) {
		t.Errorf("the intervals cover %v", got)
	}
}
