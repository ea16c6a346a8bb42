package table

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
)

// Each of these tables holds x = 4, 1, 7 and y = 9, 3, 15, and nothing else to predict from.
func TestPublishedForms(t *testing.T) {
	for name, c := range map[string]struct{ text, notice string }{
		"named index":    {"rownames,x,y\n1,4,9\n2,1,3\n3,7,15", `"rownames" is left out as a row index`},
		"shuffled id":    {"CustomerID,x,y\n17,4,9\n5,1,3\n8,7,15", `"CustomerID" is left out as a row index`},
		"float id":       {"id,x,y\n1.0,4,9\n2.0,1,3\n3.0,7,15", `"id" is left out as a row index`},
		"write.table":    {"\"x\",\"y\"\n\"a\",4,9\n\"b\",1,3\n\"c\",7,15", "taken for its name"},
		"R's default":    {"\"x\" \"y\"\n\"1\" 4 9\n\"2\" 1 3\n\"3\" 7 15", "taken for its name"},
		"names":          {"car,x,y\nford torino,4,9\nbmw 2002,1,3\nfiat 128,7,15", ""},
		"blanks":         {"x   y\n4   9\n1   3\n7  15", ""},
		"aligned names":  {"car          x   y\nford torino  4   9\nbmw 2002     1   3\nfiat 128     7  15", ""},
		"currency":       {"x,y\n$4.00,9\n$1.00,3\n$7.00,15", `"x" is read as written, without its "$"`},
		"percent":        {"x,y\n4,9%\n1,3%\n7,15%", `"y" is read as written, without its "%"`},
		"punctuation":    {"x,y\n4,9\n--,2\n1,3\n5,**\n7,15", ""},
		"units":          {"x,y\nkg,cm\n4,9\n1,3\n7,15", "line 2 is left out as a row of units"},
		"totals":         {"who,x,y\na,4,9\nb,1,3\nc,7,15\nTotal,12,27", `line 5 is left out: "Total"`},
		"totals in text": {"x,y\n4,9\n1,3\n7,15\nTotal,27", `line 5 is left out: "Total"`},
	} {
		got, err := Read(strings.NewReader(c.text), Options{Target: "y"})
		if err != nil {
			t.Errorf("%s: %v", name, err)
			continue
		}
		if len(got.Features) != 1 || !slices.Equal(got.Features[0].Values, []float64{4, 1, 7}) || !slices.Equal(got.Target.Values, []float64{9, 3, 15}) {
			t.Errorf("%s: got %v", name, got)
		}
		if notices := strings.Join(got.Notices, "\n"); !strings.Contains(notices, c.notice) || c.notice == "" && notices != "" {
			t.Errorf("%s: the notices are %q, want %q", name, notices, c.notice)
		}
	}
}

func TestLedgerNegatives(t *testing.T) {
	got, err := Read(strings.NewReader("x,y\n(1.5),$2\n3-,($4.25)"), Options{Target: "y"})
	if err != nil || !slices.Equal(got.Features[0].Values, []float64{-1.5, -3}) || !slices.Equal(got.Target.Values, []float64{2, -4.25}) ||
		!slices.Contains(got.Notices, `in "x", "(1.5)" and its like are read as negative`) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestNamedIndexIsUsed(t *testing.T) {
	got, err := Read(strings.NewReader("rownames,x,y\n1,4,9\n2,1,3\n3,7,15"), Options{Target: "y", Features: []string{"rownames"}})
	if err != nil || !reflect.DeepEqual(got.Features, []Column{numbers("rownames", 1, 2, 3)}) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestNoHeader(t *testing.T) {
	want := &Table{Target: numbers("2", 9, 3, 15), Features: []Column{numbers("1", 4, 1, 7)}, Width: 2}
	for _, text := range []string{"4,9\n1,3\n7,15", " 4   9\n 1   3\n 7  15\n", "Readings\n;\n4;9\n1;3\n7;15"} {
		got, err := Read(strings.NewReader(text), Options{Target: "2", Format: Format{NoHeader: true}})
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
	// The target's name may also be among the data.
	for _, text := range []string{"4,9\n1,3\n7,15", "2,9\n1,3\n7,15", "4,9\n1,2\n7,15"} {
		for _, target := range []string{"y", "2", "1"} {
			if got, err := Read(strings.NewReader(text), Options{Target: target}); err == nil || !strings.Contains(err.Error(), "-no-header") {
				t.Errorf("%s of %q: got %v, %v; want an error that names the flag", target, text, got, err)
			}
		}
	}
}

func TestCategories(t *testing.T) {
	got, err := Read(strings.NewReader("zone,y\nwest,1\nEast,2\n,3\nnone,4\n WEST ,5\nwest,6"), Options{Target: "y", Features: []string{"zone"}})
	want := Column{Field{Name: "zone", Kind: Category, Levels: []string{"East", "none", "west"}}, []float64{2, 0, 1, 2, 2}}
	if err != nil || !reflect.DeepEqual(got.Features[0], want) || !slices.Equal(got.Incomplete, []int{4}) {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
}

var fields = []Field{{Name: "x", Kind: Number}, {Name: "zone", Kind: Category, Levels: []string{"east", "west"}}}

func TestEveryRowToPredictIsAnswered(t *testing.T) {
	rows, _, err := ReadRows(strings.NewReader("note;Zone;x\n;west;1,5\na;east;\nb;north;2\n;;\n\nc;East;abc\nd;east\ne;east;3;4\nf;EAST;-7\n"), Format{}, Schema{Features: fields})
	if err != nil {
		t.Fatal(err)
	}
	want := []string{
		"2 [1.5 1]",
		`3 line 3, column 3 (x): "" is a missing value`,
		`4 line 4, column 2 (Zone): "north" is not a category`,
		"5 line 5 has only empty cells",
		`7 line 7, column 3 (x): "abc" is not a number`,
		"8 line 8 has 2 cells",
		`9 line 9, column 4: "4" has no heading`,
		"10 [-7 0]",
	}
	var got []string
	for _, row := range rows {
		if row.Err != nil {
			got = append(got, fmt.Sprint(row.Line, " ", row.Err))
		} else {
			got = append(got, fmt.Sprint(row.Line, " ", row.Values))
		}
	}
	if !slices.EqualFunc(got, want, strings.HasPrefix) {
		t.Errorf("got\n%s", strings.Join(got, "\n"))
	}
}

func TestColumnsInDoubtAreNotPredicted(t *testing.T) {
	price := []Field{{Name: "x", Kind: Number, Unit: "$"}}
	for text, want := range map[string]string{
		"a,b\n1,2":       `no column is named "x"`,
		"x;b\n1,234;2":   "is ambiguous",
		"x,b\n€12.50,2":  `"x" is in "€", and the model was fitted in "$"`,
		"x,b,X\n1,2,3\n": "another column is also named",
	} {
		if rows, _, err := ReadRows(strings.NewReader(text), Format{}, Schema{Features: price}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, %v; want an error with %q", text, rows, err, want)
		}
	}
}

func TestPrintable(t *testing.T) {
	if got, want := Printable("Größe\x1b[2J\u202e温度\n"), `Größe\x1b[2J\u202e温度\n`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func FuzzReadRows(f *testing.F) {
	f.Add("zone,x\neast,1\n,\nwest,2", false)
	f.Add("1 east\n2 west", true)
	f.Fuzz(func(t *testing.T, text string, noHeader bool) {
		fields := slices.Clone(fields)
		if noHeader {
			fields[0].Name, fields[1].Name = "1", "2"
		}
		rows, _, _ := ReadRows(strings.NewReader(text), Format{NoHeader: noHeader}, Schema{Features: fields})
		line := 0
		for _, row := range rows {
			if row.Line <= line || row.Err == nil && (row.Values[0]-row.Values[0] != 0 || row.Values[1] > 1) {
				t.Fatalf("after line %d comes %v", line, row)
			}
			line = row.Line
		}
	})
}

// The time for each cell should be the same in all of these.
func BenchmarkRead(b *testing.B) {
	for _, size := range [][2]int{{100_000, 10}, {10, 10_000}, {10, 100_000}} {
		rows, columns := size[0], size[1]
		var text strings.Builder
		for c := range columns {
			fmt.Fprintf(&text, "c%d,", c)
		}
		text.WriteString("y\n" + strings.Repeat(strings.Repeat("-1.25,", columns)+"2\n", rows))
		b.Run(fmt.Sprint(rows, "x", columns), func(b *testing.B) {
			for b.Loop() {
				if _, err := Read(strings.NewReader(text.String()), Options{Target: "y"}); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*rows*columns), "ns/cell")
		})
	}
}
