package table

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
)

var tricky = []string{
	"x,z,y\n1.200,5,\"10,5\"\n2.300,6,\"20,25\"",
	"a  b\tc y\n1  0  0  1\n2  1  0  2\n3  0  1  3",
	"x\ty z\n1 2 3\n4 5 7",
	"t;x;y\n5-Dec-89;$1;(2)\n13-Jan-55;$2.000;3,5",
	"t,u,y\n01/02/03,13/02/03 9:30,1\n02/02/03,1/1/45,2",
	"who,x,z,y\nkg,m,s,%\na,1,0,1\nb,2,1,3\n# c,3,1,4\nd,4,0,6\ne,5,0.5,9\nall,12,1.5,19\n\nNotes",
	"Title\n\"x\" \"y\"\n\"a\" 1 2\n\"b\" 3 5\n",
	"k,x,y\nmean,1,2\nb,2,\nmean,3,5",
	"x;k;y\n1,5;a;1\n2,5;b;3\n2.5;mean;2",
	"x;y\n1.200;0,5\n2.300;1\n3.5;Total",
	"x,y\n$1,1\n2,mean\n3,Total",
}

// checkPrediction checks that the rows of a fit are among those to predict, in order and with the same values.
func checkPrediction(t *testing.T, text string, fit *Table) {
	t.Helper()
	schema := Schema{Target: fit.Target.Name}
	for _, feature := range fit.Features {
		schema.Features = append(schema.Features, feature.Field)
	}
	rows, _, err := ReadRows(strings.NewReader(text), Format{}, schema)
	next := 0
	for _, row := range rows {
		if next < len(fit.Target.Values) && row.Err == nil && !slices.Contains(fit.Incomplete, row.Line) &&
			slices.EqualFunc(fit.Features, row.Values, func(c Column, v float64) bool { return c.Values[next] == v }) {
			next++
		}
	}
	if next < len(fit.Target.Values) {
		t.Fatalf("the fit has %v, and prediction %v, %v", fit, rows, err)
	}
}

// FuzzRead checks that whatever is accepted is finite and rectangular, comes from no more rows than the file has
// lines, reads the same once written cleanly, when chosen alone and in prediction.
func FuzzRead(f *testing.F) {
	for _, text := range saved {
		f.Add(text)
	}
	for _, c := range refused {
		f.Add(c.text)
	}
	for _, text := range tricky {
		f.Add(text)
	}
	f.Fuzz(checkTable)
}

func checkTable(t *testing.T, text string) {
	defer func() {
		if t.Failed() {
			t.Logf("the file is %q", text)
		}
	}()
	got, err := Read(strings.NewReader(text), Options{Target: "y"})
	if err != nil {
		return
	}
	rows := len(got.Target.Values)
	if lines := strings.Count(text, "\n") + strings.Count(text, "\r"); rows == 0 || rows+len(got.Incomplete) > lines {
		t.Fatalf("%d rows and %d incomplete ones from %d lines", rows, len(got.Incomplete), lines)
	}
	checkPrediction(t, text, got)
	for j, feature := range got.Features {
		alone, err := Read(strings.NewReader(text), Options{Target: "y", Features: []string{feature.Name}})
		if err != nil || !reflect.DeepEqual(alone.Features[0].Field, feature.Field) ||
			len(alone.Incomplete) == len(got.Incomplete) && !slices.Equal(alone.Features[0].Values, feature.Values) {
			t.Fatalf("feature %d of %v reads alone as %v, %v", j, got, alone, err)
		}
		if len(feature.Values) != rows {
			t.Fatalf("%q has %d rows, and the target %d", feature.Name, len(feature.Values), rows)
		}
		rewritten := "x,y\n"
		for i, v := range feature.Values {
			rewritten += fmt.Sprintf("%v,%v\n", v, got.Target.Values[i])
		}
		again, err := Read(strings.NewReader(rewritten), Options{Target: "y"})
		if err != nil || !slices.Equal(again.Features[0].Values, feature.Values) || !slices.Equal(again.Target.Values, got.Target.Values) {
			t.Fatalf("%q reads as %v, %v", rewritten, again, err)
		}
	}
}

// Changes to bytes seldom leave a table, so these are put together from whole cells and lines.
func TestRandomTables(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	columns := [][]string{
		{"1", "2", "3", "0"}, {"1.200", "25.461", "3"}, {"1.5", "2.250"}, {`"1,5"`, `"2,250"`}, {"$1", "$2.500", "($3)"}, {"1 200", "3"},
		{"1/2/2003", "3/3/2003", "13/2/2003"}, {"1/13/55", "1/2/03"}, {"5-Dec-89", "1-Jan-45", "2001-01-01 9:30"}, {"a", "b c", "mean", "x"}, {"9:30", "1"},
	}
	for range 1000 {
		marks := []string{pick(",", ";", "\t", " ", "  "), pick(",", "\t", " ", "  ")}
		join := func(cells []string) (line string) {
			for c, cell := range cells {
				if c > 0 {
					line += marks[random.IntN(12)/11]
				}
				line += cell
			}
			return line + "\n"
		}
		names, cells := []string{"y"}, [][]string{columns[random.IntN(4)]}
		for c := range 1 + random.IntN(3) {
			at := random.IntN(c + 2)
			names, cells = slices.Insert(names, at, pick("x", "z", "u", "a b", "id", "", "2")), slices.Insert(cells, at, columns[random.IntN(len(columns))])
		}
		text := pick("", "", "", "Title\n", "# ", "y by x\n", "x\n") + join(names)
		for range 1 + random.IntN(6) {
			var row []string
			for _, column := range cells {
				if row = append(row, pick(column...)); random.IntN(15) == 0 {
					row[len(row)-1] = pick("", "NA", "kg", "Total", "# 1", "2.5")
				}
			}
			if text += join(row); random.IntN(8) == 0 {
				text += pick("\n", "Note\n", "Title\n", "# a\n", join(names), join(row[1:]))
			}
		}
		checkTable(t, text)
	}
}
