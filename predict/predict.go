// Package predict loads any model that the trainer in examples/training has saved, and predicts from cells named by column.
//
//	model, err := predict.Load("model.json")
//	answers, err := model.Predict(ctx, []predict.Row{{"area": predict.Number(80.5), "zone": predict.Text("north")}})
//
// Every release opens the files of all earlier ones. docs/model-files.md describes them.
package predict

import (
	"context"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/backsolve/backsolve/internal/saved"
	"github.com/backsolve/backsolve/internal/table"
)

// A Model is a fitted model. It never changes, serves any number of goroutines at once, and computes on the CPU.
type Model struct {
	file  *saved.Model
	cells *table.Reader
}

// Load reads a model file.
func Load(file string) (*Model, error) {
	text, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	m, err := Parse(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	return m, nil
}

// Parse is [Load] for the text of a file, such as one that a program embeds.
func Parse(text []byte) (*Model, error) {
	file, err := saved.Parse(text)
	if err != nil {
		return nil, err
	}
	return &Model{file, table.NewReader(file.Features)}, nil
}

// Columns names the cells that a row must have.
func (m *Model) Columns() []string {
	names := make([]string, len(m.file.Features))
	for j, f := range m.file.Features {
		names[j] = f.Name
	}
	return names
}

// A Prediction is the answer for one row.
type Prediction struct {
	// Value is the prediction, and Lower and Upper bound the 95% interval of a new observation.
	// For a logistic model they are the probability of the target's second level, and its interval.
	Value, Lower, Upper float64
	// Notice, if not empty, says that the row is far from the data, or has a level of a group that the fit did not see.
	Notice string
	// Err says why the row has no prediction. The three numbers are then NaN.
	Err error
	// Line is the row's line in a table, from 1, or its index in a list, from 0. Notice and Err name it too.
	Line int
}

// Predict returns a prediction for each row. A row that cannot be read spoils no other, so look at each one's Err.
// It stops early if ctx ends, with an error that wraps ctx's.
func (m *Model) Predict(ctx context.Context, rows []Row) ([]Prediction, error) {
	return m.predict(ctx, len(rows), "row", func(i int) table.Row {
		values, err := m.read(rows[i])
		if err != nil {
			err = fmt.Errorf("row %d: %w", i, err)
		}
		return table.Row{Line: i, Values: values, Err: err}
	})
}

// A Format settles what a table may leave open, as the trainer's flags do, which the errors name. The zero value suits most.
type Format struct {
	Decimal  string // -decimal: "point" or "comma"
	Dates    string // -dates: "dmy" or "mdy"
	NoHeader bool   // -no-header
}

// PredictTable is [Model.Predict] for a table, such as a CSV file, which it reads as the trainer does.
// The notices say what it left out or interpreted.
func (m *Model) PredictTable(ctx context.Context, r io.Reader, format Format) (predictions []Prediction, notices []string, err error) {
	s := m.file
	rows, notices, err := table.ReadRows(r, table.Format(format), table.Schema{Target: s.Target.Name, Features: s.Features, Width: s.Columns, Unsettled: s.Version == 1})
	if err != nil {
		return nil, nil, err
	}
	predictions, err = m.predict(ctx, len(rows), "line", func(i int) table.Row { return rows[i] })
	return predictions, notices, err
}

// Rows are predicted in blocks, with a look at the context between, of at most so many rows and inputs.
const blockRows, blockInputs = 1024, 1 << 22

// predict takes n rows, whose numbers follow noun in messages.
func (m *Model) predict(ctx context.Context, n int, noun string, row func(i int) table.Row) ([]Prediction, error) {
	s, predictions, next := m.file, make([]Prediction, n), 0
	for block := range slices.Chunk(predictions, max(1, min(blockRows, blockInputs/(1+len(s.InputMeans))))) {
		if err := ctx.Err(); err != nil {
			return nil, fmt.Errorf("predict: %w", err)
		}
		var points []saved.Point
		var waiting []*Prediction
		for i := range block {
			r := row(next + i)
			if block[i] = failed(r.Line, r.Err); r.Err != nil {
				continue
			}
			p := saved.Encode(saved.Point{}, s.Features, r.Values)
			floats.Sub(p.Inputs, s.InputMeans)
			if notice := m.notice(r.Values, p); notice != "" {
				block[i].Notice = fmt.Sprintf("%s %d: %s", noun, r.Line, notice)
			}
			points, waiting = append(points, p), append(waiting, &block[i])
		}
		next += len(block)
		estimates, err := s.Estimate(ctx, points, s.TargetMean)
		if err != nil {
			return nil, err
		}
		for i, p := range waiting {
			if e := estimates[i]; e.Finite() {
				p.Value, p.Lower, p.Upper = e.Value, e.Lower, e.Upper
			} else {
				*p = failed(p.Line, fmt.Errorf("%s %d is too far from the rows that the model was fitted to", noun, p.Line))
			}
		}
	}
	return predictions, nil
}

func failed(line int, err error) Prediction {
	return Prediction{Value: math.NaN(), Lower: math.NaN(), Upper: math.NaN(), Err: err, Line: line}
}

func (m *Model) notice(values []float64, p saved.Point) string {
	var parts []string
	if name := m.file.FarFeature(p); name != "" {
		parts = append(parts, fmt.Sprintf("%q is far outside the rows that the model was fitted to", name))
	}
	for j, f := range m.file.Features {
		if f.Kind == table.Group && values[j] == table.Unseen {
			parts = append(parts, fmt.Sprintf("%q has an unseen level, which is predicted from the population", f.Name))
		}
	}
	return strings.Join(parts, "; ")
}
