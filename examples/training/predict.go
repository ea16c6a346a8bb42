package main

import (
	"context"
	"encoding/csv"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/backsolve/backsolve/examples/training/internal/table"
)

// A predictor is a fitted model as plain numbers. Its inputs and targets are centred.
type predictor interface {
	// predict gives, for each row, the mean and half the width of the 95% interval of a new observation.
	predict(rows [][]float64) (mean, margin []float64, err error)
	// store puts it into a saved model, and check vets one that came out of a file.
	store(s *saved)
	check(inputs int) error
}

// band is the number of standard deviations either side that hold 95% of a normal.
const band = 1.959963984540054

// Rows are predicted in blocks, with a look for Ctrl-C between, of at most so many rows and inputs.
const blockRows, blockInputs = 1024, 1 << 22

// limits are the least and the greatest value of an input that are not far from the data.
type limits [2]float64

// farSpreads is the number of standard deviations beyond the data's range at which far begins.
const farSpreads = 2

func limitsOf(rows [][]float64) []limits {
	all, column := make([]limits, len(rows[0])), make([]float64, len(rows))
	for j := range all {
		for i, row := range rows {
			column[i] = row[j]
		}
		margin := farSpreads * stat.PopStdDev(column, nil)
		all[j] = limits{slices.Min(column) - margin, slices.Max(column) + margin}
	}
	return all
}

// farFeature names the first number or date of a row that is outside its limits, if any is.
func (s *saved) farFeature(values []float64) string {
	input := 0
	for j, f := range s.Features {
		if f.Kind == table.Category {
			input += len(f.Levels) - 1
			continue
		}
		if x := values[j] - s.InputMeans[input]; x < s.InputLimits[input][0] || x > s.InputLimits[input][1] {
			return f.Name
		}
		input++
	}
	return ""
}

// predictFile writes a line of CSV for each row of a table. The lines hold numbers alone,
// so nothing in them can be a spreadsheet's formula.
func (s *saved) predictFile(ctx context.Context, file string, format table.Format, stdout, stderr io.Writer) error {
	source, err := os.Open(file)
	if err != nil {
		return err
	}
	defer source.Close() //nolint:errcheck // it was only read
	rows, notices, err := table.ReadRows(source, format, table.Schema{Target: s.Target.Name, Features: s.Features, Width: s.Columns, Unsettled: s.Version == 1})
	if err != nil {
		return fmt.Errorf("%s: %w", file, err)
	}
	for _, notice := range notices {
		sayf(stderr, "%s: %s", file, notice)
	}
	out := csv.NewWriter(stdout)
	if err := out.WriteAll([][]string{{"line", "prediction", "lower", "upper"}}); err != nil {
		return err
	}
	for block := range slices.Chunk(rows, max(1, min(blockRows, blockInputs/len(s.InputMeans)))) {
		if ctx.Err() != nil {
			return fmt.Errorf("%w before line %d", errInterrupted, block[0].Line)
		}
		records, err := s.predictRows(block)
		if err != nil {
			return err
		}
		for _, row := range block {
			if row.Err != nil {
				sayf(stderr, "%s: %v", file, row.Err)
			} else if name := s.farFeature(row.Values); name != "" {
				sayf(stderr, "%s: line %d: %q is far outside the rows that the model was fitted to", file, row.Line, name)
			}
		}
		if err := out.WriteAll(records); err != nil {
			return err
		}
	}
	return nil
}

// predictRows returns a record for each row, and sets the error of any that has no prediction.
func (s *saved) predictRows(rows []table.Row) ([][]string, error) {
	records := make([][]string, len(rows))
	var inputs [][]float64
	var places []int
	for i, row := range rows {
		records[i] = []string{strconv.Itoa(row.Line), "", "", ""}
		if row.Err == nil {
			x := encode(s.Features, row.Values)
			floats.Sub(x, s.InputMeans)
			inputs, places = append(inputs, x), append(places, i)
		}
	}
	mean, margin, err := predictEach(s.predictor(), inputs)
	if err != nil {
		return nil, err
	}
	for at, i := range places {
		y := s.TargetMean + mean[at]
		values := []float64{y, y - margin[at], y + margin[at]}
		if slices.ContainsFunc(values, notFinite) {
			rows[i].Err = fmt.Errorf("line %d is too far from the rows that the model was fitted to", rows[i].Line)
			continue
		}
		for j, v := range values {
			records[i][1+j] = strconv.FormatFloat(v, 'g', -1, 64) // the fewest digits that keep every bit
		}
	}
	return records, nil
}

// predictEach gives NaN for a row whose own system cannot be solved, and so spares the others.
func predictEach(p predictor, rows [][]float64) (mean, margin []float64, err error) {
	if mean, margin, err = p.predict(rows); !curable(err) {
		return mean, margin, err
	}
	if len(rows) == 1 {
		return []float64{math.NaN()}, []float64{math.NaN()}, nil
	}
	if mean, margin, err = predictEach(p, rows[:len(rows)/2]); err != nil {
		return nil, nil, err
	}
	restMean, restMargin, err := predictEach(p, rows[len(rows)/2:])
	return append(mean, restMean...), append(margin, restMargin...), err
}
