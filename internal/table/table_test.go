package table

import (
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

const clean = "x,y\n1.5,-2\n1234.25,0.125\n"

// saved holds the clean table as people save it.
var saved = map[string]string{
	"clean":             clean,
	"semicolons":        "x;y\n1.5;-2\n1234.25;0.125\n",
	"tabs":              "x\ty\n1.5\t-2\n1234.25\t0.125",
	"decimal commas":    "x;y\n1,5;-2\n1.234,25;0,125\n",
	"quoted commas":     "x,y\n\"1,5\",-2\n\"1234,25\",\"0,125\"\n",
	"thousands":         "x,y\n1.5,-2\n\"1,234.25\",0.125\n",
	"spaced thousands":  "x;y\n1,5;−2\n1\u202f234,25;,125\n",
	"full-width":        "ｘ,ｙ\n１．５,－２\n1234.25,0.125\n",
	"exponents":         "x,y\n+15E-1,-2.\n1.23425e3,.125\n",
	"byte-order mark":   "\ufeff" + clean,
	"CRLF":              strings.ReplaceAll(clean, "\n", "\r\n"),
	"CR":                strings.ReplaceAll(clean, "\n", "\r"),
	"title":             "The \"big\" survey; 2024\n\n" + clean,
	"title like header": "y,by year\n" + clean,
	"separator line":    "sep=;\nx;y\n1,5;-2\n1234,25;0,125\n",
	"empty rows":        "\n,\nx,y\n\n1.5,-2\n , \n1234.25,0.125\n\n",
	"empty columns":     ",x,,y,\n,1.5,,-2,\n,1234.25,,0.125,\n",
	"unnamed index":     ",x,y\n0,1.5,-2\n1,1234.25,0.125\n",
	"stray spaces":      " x , \"y\" \n 1.5\u00a0, -2\n\"1234.25\" ,0.125\u200b \n",
	"comments":          "# x,y\n1.5,-2\n# checked, twice\n1234.25,0.125\n",
	"repeated header":   "x,y\n1.5,-2\nx,y\n1234.25,0.125\n",
	"note below":        clean + "\nSource: a survey\n",
	"UTF-16":            utf16(clean),
}

func numbers(name string, values ...float64) Column {
	return Column{Field{Name: name, Kind: Number}, values}
}

func utf16(text string) string {
	encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	return encoded
}

func TestSavedFormsAgree(t *testing.T) {
	for name, text := range saved {
		want := &Table{Target: numbers("y", -2, 0.125), Features: []Column{numbers("x", 1.5, 1234.25)}}
		want.Target.Notation, want.Features[0].Notation = "point", "point"
		if strings.Contains(text, ",125") {
			want.Target.Notation, want.Features[0].Notation = "comma", "comma"
		}
		got, err := Read(strings.NewReader(text), Options{Target: " Y"})
		if err == nil && len(got.Notices) == 1 && (name == "comments" || name == "repeated header") {
			got.Notices = nil
		}
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %v, %v; want %v", name, got, err, want)
		}
	}
}

func TestFeatureValues(t *testing.T) {
	const march = 2001 + 59.0/365
	for _, c := range []struct {
		text       string
		options    Options
		want       []float64
		incomplete []int
	}{
		{text: "x,y\n2001-07-02 12:00,1\n2001-03,2\n1 Mar 2001,3\n2001-01-01T01:00:00+01:00,4", want: []float64{2001.5, march, march, 2001}},
		{text: "x,y\n01/03/2001,1\n31/12/2001,2", want: []float64{march, 2002 - 1.0/365}},
		{text: "x,y\n3/1/2001,1\n12/31/2001,2", want: []float64{march, 2002 - 1.0/365}},
		{text: "x;y\n01.03.2001;1", want: []float64{march}},
		{text: "x,y\n03/01/2001,1", options: Options{Format: Format{Dates: "mdy"}}, want: []float64{march}},
		{text: "x,y\n1.234,1", want: []float64{1.234}},
		{text: "x;y\n1.234;0,5", want: []float64{1234}},
		{text: "x;y\n1,234;0,5", want: []float64{1.234}},
		{text: "x;y\n1,234;5", options: Options{Format: Format{Decimal: "point"}}, want: []float64{1234}},
		{text: "x,y\n1,1\nNA,2\n\n3,\n4\n#N/A,5\n6,6", want: []float64{1, 6}, incomplete: []int{3, 5, 6, 7}},
		{text: "name,x,y\n\"Ann\nLee\",1,1\n,2,2\n3,3", options: Options{Features: []string{"X"}}, want: []float64{1, 2}, incomplete: []int{5}},
	} {
		c.options.Target = "y"
		got, err := Read(strings.NewReader(c.text), c.options)
		if err != nil {
			t.Errorf("%q: %v", c.text, err)
			continue
		}
		near := func(a, b float64) bool { return math.Abs(a-b) < 1e-11 }
		if !slices.EqualFunc(got.Features[0].Values, c.want, near) || !slices.Equal(got.Incomplete, c.incomplete) {
			t.Errorf("%q: got %v without lines %v, want %v without %v", c.text, got.Features[0].Values, got.Incomplete, c.want, c.incomplete)
		}
	}
}

func TestColumnsOfWordsAreReported(t *testing.T) {
	got, err := Read(strings.NewReader("who,x,spare,y\nAnn,1,,2\n,3,,4"), Options{Target: "y"})
	want := &Table{Target: numbers("y", 2, 4), Features: []Column{numbers("x", 1, 3)}, Ignored: []string{"who", "spare"}}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
}

var refused = []struct {
	text    string
	options Options
	want    string
}{
	{text: "", want: "found no header"},
	{text: "1,2\n3,4", want: "found no header"},
	{text: "y\n1\n2", want: "found no header"},
	{text: "Title\na;b\n1;2", want: `no column is named "y"; line 2 has ["a" "b"]`},
	{text: "x,y\n", want: "line 1: there are no rows"},
	{text: "x,y,X\n1,2,3", options: Options{Features: []string{"x"}}, want: `line 1, column 1: another column is also named "x"`},
	{text: "x,y\n1,2\n3,abc", want: `line 3, column 2 (y): "abc" is not a number`},
	{text: "x,y\n1,2\nInf,3", want: `line 3, column 1 (x): "Inf" is not a number`},
	{text: "x,y\n1,2\n1e999,3", want: `"1e999" is not a number`},
	{text: "x,y\n1,2\n0x10,3", want: `"0x10" is not a number`},
	{text: "x,y\n1,2\n3;4", want: `line 3, column 1 (x): "3;4" is not a number`},
	{text: "x,y\nA1,2", want: "name it in -features"},
	{text: "x,y\nAnn,2", want: `no column of numbers besides "y"`},
	{text: "x;y\n1.5;2\n2,5;3", want: `line 3, column 1 (x): "2,5" is not written like the numbers above it`},
	{text: "x;y\n7;2\n1,234;3", want: `line 3, column 1 (x): "1,234" is ambiguous; pass -decimal point or -decimal comma`},
	{text: "x\ty\n1.234\t3", want: `"1.234" is ambiguous`},
	{text: "x,y\n\"1,234\",3", want: `"1,234" is ambiguous`},
	{text: "x,y\n01/02/2024,3", want: `line 2, column 1 (x): "01/02/2024" is ambiguous; pass -dates dmy or -dates mdy`},
	{text: "x,y\n01/02/24,3", want: `"01/02/24" is ambiguous`},
	{text: "x,y\n2023-02-28,3\n2023-02-29,4", want: `"2023-02-29" is not a date`},
	{text: "x,y\n1,2\n1,5,2", want: `line 3, column 3: "2" has no heading`},
	{text: "x,y\n1,\n,2\n,3", want: `every row has a missing value, "x" most often`},
	{text: "x,y,note\n1,2,\"oops\n3,4,b\n5,6,c", options: Options{Features: []string{"x"}}, want: "line 2: a quotation mark is not closed"},
	{text: "id,x,y\na,1,2\nTotal,1,2\nb,3,4\nTotal,3,4", want: `line 5, column 1: "Total" marks summaries`},
	{text: clean, options: Options{Features: []string{"z"}}, want: `no column is named "z"`},
	{text: clean, options: Options{Features: []string{"y"}}, want: `"y" is asked for twice`},
	{text: clean, options: Options{Format: Format{Decimal: "dot"}}, want: `-decimal must be point or comma, not "dot"`},
}

func TestRefusals(t *testing.T) {
	for _, c := range refused {
		c.options.Target = "y"
		if got, err := Read(strings.NewReader(c.text), c.options); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q: got %v, %v; want an error with %q", c.text, got, err, c.want)
		}
	}
}
