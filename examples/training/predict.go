package main

import (
	"context"
	"encoding/csv"
	"fmt"
	"io"
	"os"
	"strconv"

	"github.com/backsolve/backsolve/predict"
)

// predictFile writes a line of CSV for each row of a table. The lines hold numbers alone,
// so nothing in them can be a spreadsheet's formula.
func predictFile(ctx context.Context, m *predict.Model, file string, format predict.Format, stdout, stderr io.Writer) error {
	source, err := os.Open(file)
	if err != nil {
		return err
	}
	defer source.Close() //nolint:errcheck // it was only read
	predictions, notices, err := m.PredictTable(ctx, source, format)
	if ctx.Err() != nil {
		return fmt.Errorf("%w, so nothing was predicted", errInterrupted)
	} else if err != nil {
		return fmt.Errorf("%s: %w", file, err)
	}
	for _, notice := range notices {
		sayf(stderr, "%s: %s", file, notice)
	}
	records := [][]string{{"line", "prediction", "lower", "upper"}}
	for _, p := range predictions {
		record := []string{strconv.Itoa(p.Line), "", "", ""}
		records = append(records, record)
		if p.Err != nil {
			sayf(stderr, "%s: %v", file, p.Err)
			continue
		}
		if p.Notice != "" {
			sayf(stderr, "%s: %s", file, p.Notice)
		}
		for j, v := range []float64{p.Value, p.Lower, p.Upper} {
			record[1+j] = strconv.FormatFloat(v, 'g', -1, 64) // the fewest digits that keep every bit
		}
	}
	return csv.NewWriter(stdout).WriteAll(records)
}
