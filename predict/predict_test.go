package predict_test

import (
	"context"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/backsolve/backsolve/predict"
)

const testdata = "../examples/training/testdata/"

func Example() {
	model, err := predict.Load(testdata + "version2/logistic-groups.json")
	if err != nil {
		log.Fatal(err)
	}
	answers, err := model.Predict(context.Background(), []predict.Row{
		{"price": predict.Number(12.5), "zone": predict.Text("north"), "customer": predict.Text("040"), "shop": predict.Text("A")},
		{"price": predict.Number(12.5), "zone": predict.Text("harbour"), "customer": predict.Text("040"), "shop": predict.Text("A")},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.2f, from %.2f to %.2f\n%v\n", answers[0].Value, answers[0].Lower, answers[0].Upper, answers[1].Err)
	// Output:
	// 0.70, from 0.55 to 0.82
	// row 1: column "zone": "harbour" is not a category that the model was fitted to
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func TestRowsArePredictedAsTablesAre(t *testing.T) {
	for _, file := range must(filepath.Glob(testdata + "version*/*.json")) {
		model, table := must(predict.Load(file)), testdata+"new-visits.csv"
		if slices.Contains(model.Columns(), "area") {
			table = testdata + "new.csv"
		}
		text := string(must(os.ReadFile(table)))
		want, _, err := model.PredictTable(t.Context(), strings.NewReader(text), predict.Format{})
		if err != nil {
			t.Fatal(err)
		}
		records := must(csv.NewReader(strings.NewReader(text)).ReadAll())
		var rows []predict.Row
		for _, record := range records[1:] {
			row := predict.Row{}
			for j, cell := range record {
				row[strings.ToUpper(records[0][j])] = predict.Text(cell)
			}
			rows = append(rows, row)
		}
		if got := must(model.Predict(t.Context(), rows)); want[0].Err != nil || !slices.EqualFunc(got, want, func(a, b predict.Prediction) bool {
			return a.Err != nil && b.Err != nil && math.IsNaN(a.Value) || a.Value == b.Value && a.Lower == b.Lower && a.Upper == b.Upper && (a.Notice == "") == (b.Notice == "")
		}) {
			t.Errorf("%s: got %v, want %v", file, got, want)
		}
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		if _, err := model.Predict(ctx, rows); !errors.Is(err, context.Canceled) {
			t.Errorf("%s: a cancelled call gives %v", file, err)
		}
	}
}

// The model predicts its one input.
func TestCellsAreReadAsTheFitReadThem(t *testing.T) {
	const comma, plain, date = `"kind":"number","notation":"comma","unit":"€"`, `"kind":"number"`, `"kind":"date","first_year":1930`
	const category = `"kind":"category","levels":["FALSE","TRUE"]`
	for _, c := range [][3]string{
		{comma, `{"x": "1.200"}`, "1200"}, {comma, `{"x": 1.200}`, "1.2"}, {comma, `{"x": " 1,5 € "}`, "1.5"}, {comma, `{"x": "1.5"}`, "1.5"},
		{comma, `{"x": "$3"}`, `is in "$", and the model was fitted in "€"`},
		{plain, `{"x": "1.200"}`, "1.2"}, {plain, `{"x": -2e3, "other": [1]}`, "-2000"}, {plain, `{"x": "1,200"}`, "is ambiguous"},
		{plain, `{"x": null}`, "is a missing value"}, {plain, `{"x": true}`, "is not a number"}, {plain, `{"x": 1e999}`, "is not a number"},
		{plain, `{"x": [1]}`, "is a missing value"}, {plain, `{"y": 1}`, `row 0: no cell is named "x"`}, {plain, `{"X": 1, " x": 2}`, `two cells are named "x"`},
		{date, `{"x": "2001-07-02 12:00"}`, "2001.5"}, {date, `{"x": "1 Jan 45"}`, "1945"}, {date, `{"x": "1/2/2001"}`, "is ambiguous"},
		{date + `,"notation":"mdy"`, `{"x": "7/2/2001 12:00"}`, "2001.5"}, {date, `{"x": 20010702}`, "is not a date"},
		{category, `{"x": true}`, "1"}, {category, `{"x": "False"}`, "0"}, {category, `{"x": 1}`, "is not a category"},
	} {
		model := must(predict.Parse([]byte(`{"format":"backsolve-model","version":2,"features":[{"name":"x",` + c[0] + `}],"input_means":[0],"target_mean":0,
			"input_limits":[[-1e9,1e9]],"linear":{"scales":[1],"weights":[0,1],"variance":1,"root":[],"beyond":0,"freedom":0}}`)))
		var row, again predict.Row
		if err := errors.Join(json.Unmarshal([]byte(c[1]), &row), json.Unmarshal(must(json.Marshal(row)), &again)); err != nil {
			t.Fatal(err)
		}
		p := must(model.Predict(t.Context(), []predict.Row{again}))[0]
		if p.Err == nil && fmt.Sprint(p.Value) != c[2] || p.Err != nil && (c[2][0] <= '9' || !strings.Contains(p.Err.Error(), c[2])) {
			t.Errorf("%s as %s: got %v, want %s", c[1], c[0], p, c[2])
		}
	}
}
