package main

import (
	"io"
	"math"
	"path/filepath"
	"strings"
	"testing"
)

// lines writes a file whose lines are set off by " / ".
func lines(t *testing.T, text string) string {
	t.Helper()
	return write(t, strings.ReplaceAll(text, " / ", "\n"))
}

// fitted saves a least-squares fit of y, and returns the file and the report.
func fitted(t *testing.T, table string, flags ...string) (model, report string) {
	t.Helper()
	model = filepath.Join(t.TempDir(), "model.json")
	return model, output(t, append([]string{"-model", "ols", "-data", lines(t, table), "-target", "y", "-save", model}, flags...)...)
}

const (
	groupedAreas = `area,y / 1.200,"10,5" / 2.300,"20,25" / 3.100,"29,5" / 4.400,"41,75"`
	pointLine    = "x,y / 0.5,1 / 1.5,3.5 / 2.5,4 / 3.5,7.5" // y = 2·x
	monthsFirst  = "x,y / 1/1/2001,1 / 7/2/2001 12:00,2.5 / 1/1/2002,2 / 7/2/2002 12:00,4.5"
)

func TestPredictionReadsAsTheFitDid(t *testing.T) {
	for name, c := range map[string]struct {
		table, flags, rows string // The rows are the table's own by default.
		want               float64
	}{
		"the target's commas":     {groupedAreas, "", "", 10.192},
		"without the target":      {groupedAreas, "", "area / 1.200", 10.192},
		"another notation":        {groupedAreas, "", "area / 1200.0", 10.192},
		"a flag":                  {"x;y / 1,000;1 / 2,000;3.5 / 3,000;4 / 4,000;7.5", "-decimal point", "x / 2,500", 4},
		"a flag against the file": {`x;y;z / 1.000;1;"0,5" / 2.000;4;1 / 3.000;3;2 / 4.000;8;3`, "-decimal point -features x", "", 1},
		"a column against it":     {`x;y;z / 1.000;1;"0,5" / 2.0;4;1 / 3.000;3;2 / 4.000;8;3`, "-features x", "x;z / 2.500;0,5", 4},
		"whole numbers":           {"x;y / 1000;1 / 2000;3,5 / 3000;4 / 4000;7,5", "", "x / 2.500", 4},
		"dates":                   {monthsFirst, "-dates mdy", "x / 7/2/2001 12:00", 2},
		"the century":             {"x,y / 1-Jan-01,1 / 1-Jan-02,4 / 1-Jan-03,3 / 1-Jan-04,8", "", "x / 1-Jan-31", 61},
		"blanks and tabs":         {"a  b\tc y / 1  0  0  1 / 2  1  0  2 / 3  0  1  3 / 4  1  1  4 / 5  0  0  5.0001", "", "", 1},
	} {
		t.Run(name, func(t *testing.T) {
			model, _ := fitted(t, c.table, strings.Fields(c.flags)...)
			if c.rows == "" {
				c.rows = c.table
			}
			if got := predictions(t, output(t, "-load", model, "-predict", lines(t, c.rows)))[0][1]; !(math.Abs(got-c.want) < 1e-3) {
				t.Errorf("got %v, want %v", got, c.want)
			}
		})
	}
}

func TestFileThatContradictsTheFitIsAmbiguous(t *testing.T) {
	for _, c := range []struct{ table, flags, rows, flag string }{
		{pointLine, "", "x;z / 1.200;0,5", "-decimal"},
		{groupedAreas, "", "area / 1.200 / 1.5", "-decimal"},
		{monthsFirst, "-dates mdy", "x / 1/2/2001 / 13/2/2001", "-dates"},
	} {
		model, _ := fitted(t, c.table, strings.Fields(c.flags)...)
		err := run(t.Context(), []string{"-load", model, "-predict", lines(t, c.rows)}, io.Discard, io.Discard)
		if err == nil || !strings.Contains(err.Error(), "line 2") || !strings.Contains(err.Error(), c.flag) {
			t.Errorf("%s: got %v", c.rows, err)
		}
	}
}

func TestChoiceOfColumnsChangesNoReading(t *testing.T) {
	for name, table := range map[string]string{
		"commas": `x,z,y / 25.461,"0,5",1 / 26.461,"1,5",3 / 27.461,"1,5",4 / 28.461,"0,5",6 / 29.461,"1,0",9`,
		"sums":   "who,x,z,y / a,1,0,1 / b,2,1,3 / c,3,1,4 / d,4,0,6 / e,5,0.5,9 / all,15,2.5,4.6",
	} {
		_, alone := fitted(t, table, "-features", "x")
		_, beside := fitted(t, table, "-features", "x,z")
		if a, b := figures(t, alone, "x")[0], figures(t, beside, "x")[0]; !(math.Abs(a/b-1) < 1e-9) { // z is orthogonal to x.
			t.Errorf("%s: the slope is %v alone, and %v beside z", name, a, b)
		}
	}
}

func TestWhatIsLeftOutIsSaid(t *testing.T) {
	with := func(header string, cells ...string) string {
		rows := strings.Split(pointLine, " / ")
		for i, cell := range append([]string{header}, cells...) {
			rows[i] = cell + "," + rows[i]
		}
		return strings.Join(rows, " / ")
	}
	for table, want := range map[string]string{
		with("t", "9:30", "10:15", "13:08", "9:45"):                    `"t" is left out: line 2, column 1 (t): "9:30" is not a number`,
		with("t", "750-67-8428", "226-31-3081", "631-41-3108", "1"):    `"t" is left out`,
		with("t", "\xa31", "\xa32", "\xa34", "\xa33"):                  "is not in UTF-8",
		with("t,T", "1,2", "2,1", "4,5", "3,3"):                        `"t" is left out: another column has that name`,
		with("t", "7", "7", "", "7"):                                   `"t" is left out: it does not vary`,
		with("t", "A", "B", "C", "D") + " / # 1,1,3 / # 2,1,3 / # end": "could be rows: 2, the first on line 6",
		"y,x,z / 1,2,3 / " + pointLine:                                 "line 2 is left out",
		strings.Replace(pointLine, "2.5", "x,y / 2.5", 1):              "line 4 repeats the header",
	} {
		t.Run(want, func(t *testing.T) {
			if _, report := fitted(t, table); !strings.Contains(report, want) || !strings.Contains(report, "4 rows; predicting y from x\n") {
				t.Errorf("%q: got\n%s", table, report)
			}
		})
	}
}

func TestTwoDigitYears(t *testing.T) {
	for table, want := range map[string]string{
		"x,y / 1-Jan-89,1989 / 1-Jan-99,1999 / 1 Jan 35,2035.001":  "1969 to 2068",
		"x,y / 1/1/65,1965 / 1/1/70,1970 / 1/1/20,2020.001":        "1930 to 2029",
		"x;y / 01.01.55;1955 / 01.01.56;1956 / 01.01.66;1966,0001": "1930 to 2029",
	} {
		t.Run(want, func(t *testing.T) {
			_, report := fitted(t, table)
			if !strings.Contains(report, want) || !(math.Abs(figures(t, report, "x")[0]-1) < 1e-4 && math.Abs(figures(t, report, "intercept")[0]) < 0.1) {
				t.Errorf("%s: got\n%s", table, report)
			}
		})
	}
}

func TestTablesThatCannotBeTrusted(t *testing.T) {
	for _, c := range []struct{ table, target, want string }{
		{",y,x / 202011,1,1 / 202012,2.1,2 /  / Annual Factors / ,y,x / 2019,30,1", "y", "line 5"},
		{",y,x / 202011,1,1 / 202012,2.1,2 / By year, from 2019 / ,y,x / 2019,30,1", "y", "line 4"},
		{",y,x / 202011,1,1 / 202012,2.1,2 / ,, / Annual Factors,, / 2019,30,1", "y", "line 5"},
		{"\xb0C,y / 1,1 / 2,3 / 3,4", "y", `line 1, column 1: "�C" is not in UTF-8`},
		{"\xb0C,y / 1,1 / 2,3 / 3,4", "°C", "is not in UTF-8"},
	} {
		err := run(t.Context(), []string{"-model", "ols", "-data", lines(t, c.table), "-target", c.target}, io.Discard, io.Discard)
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q: got %v, want an error with %q", c.table, err, c.want)
		}
	}
	fitted(t, "\xb0C,x,y / 1,1,1 / 2,3,3 / 3,4,5", "-features", "x")
	fitted(t, "Report / x,y / 1,1 / 2,3 /  / Report / x,y / 3,4")
}

func TestColumnsWithoutNamesKeepTheirPlaces(t *testing.T) {
	const table = "1,1,5 / 2,2,7 / 3,3,6 / 4,4,9 / 5,5.0000000001,2"
	model, _ := fitted(t, table, "-no-header", "-target", "1", "-features", "2")
	err := run(t.Context(), []string{"-load", model, "-no-header", "-predict", lines(t, "1,5")}, io.Discard, io.Discard)
	if err == nil || !strings.Contains(err.Error(), "has 2 columns, and that of the fit had 3") {
		t.Errorf("without the target before it: got %v", err)
	}
	model, _ = fitted(t, table, "-no-header", "-target", "2", "-features", "1")
	if got := predictions(t, output(t, "-load", model, "-no-header", "-predict", lines(t, "7,5")))[0][1]; !(math.Abs(got-7) < 1e-9) {
		t.Errorf("without the target after it: got %v", got)
	}
}
