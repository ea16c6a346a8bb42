package table

import (
	"strings"
	"testing"
)

// A fit leaves out the last row of each. In a table to predict from, it may be an observation.
func TestDoubtfulLastRowSpoilsOnlyItself(t *testing.T) {
	for text, want := range map[string]float64{
		"x;k\n1,5;good\n2,5;average":     2.5,
		"x;k\n1,5;good\n2.500;average":   2500,
		"x;k\n2,5;average":               2.5,
		"x;k\n1;good\n1.234;Total":       0, // It is ambiguous.
		"x;k\n1;good\n$3;Total\n€4;mean": 0,
	} {
		rows, _, err := ReadRows(strings.NewReader(text), Format{}, Schema{Target: "y", Features: []Field{{Name: "x", Kind: Number}}})
		if err != nil || len(rows) != strings.Count(text, "\n") || rows[0].Err != nil {
			t.Errorf("%q: got %v, %v", text, rows, err)
		} else if last := rows[len(rows)-1]; (last.Err != nil) != (want == 0) || want != 0 && last.Values[0] != want {
			t.Errorf("%q: got %v, want %v", text, last, want)
		}
	}
}
