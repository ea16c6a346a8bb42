package table

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

// A reading is one way to take a cell. A column must be read in one way throughout.
type reading struct {
	kind         Kind
	flag, choice string // the option that selects it
	parse        func(cell string) (float64, bool)
}

var (
	decimalPoint = &reading{Number, "-decimal", "point", numberParser(".", ",")}
	decimalComma = &reading{Number, "-decimal", "comma", numberParser(",", ".")}
	dayFirst     = &reading{Date, "-dates", "dmy", dateParser("2/1/2006", "2-1-2006")}
	monthFirst   = &reading{Date, "-dates", "mdy", dateParser("1/2/2006", "1-2-2006")}

	numberReadings = []*reading{decimalPoint, decimalComma}
	allReadings    = []*reading{decimalPoint, decimalComma, dayFirst, monthFirst}
)

// readings returns those that the format allows.
func (f Format) readings() ([]*reading, error) {
	var allowed []*reading
	for i, choice := range []string{f.Decimal, f.Dates} {
		pair := allReadings[2*i : 2*i+2]
		switch at := slices.IndexFunc(pair, func(r *reading) bool { return r.choice == choice }); {
		case choice == "":
			allowed = append(allowed, pair...)
		case at >= 0:
			allowed = append(allowed, pair[at])
		default:
			return nil, fmt.Errorf("%s must be %s or %s, not %q", pair[0].flag, pair[0].choice, pair[1].choice, choice)
		}
	}
	return allowed, nil
}

func readable(cell string, readings []*reading) bool {
	return slices.ContainsFunc(readings, func(r *reading) bool {
		_, ok := r.parse(cell)
		return ok
	})
}

// A series is a column of numbers or dates on its way to being read.
type series struct {
	c          int
	cells      []string // without the unit, and empty where missing
	unit       string   // that of most cells
	strays     []int    // the rows whose value has another unit, or lacks this one
	negated    string   // the first cell that is negative as a ledger writes it
	candidates []candidate
}

// A candidate is a reading that suits a whole column, with the values it gives.
type candidate struct {
	*reading
	values []float64 // NaN where missing
}

func (g *grid) series(c int) *series {
	s := &series{c: c, cells: make([]string, len(g.rows))}
	units, counts := make([]string, len(g.rows)), map[string]int{}
	for i, r := range g.rows {
		if !isMissing(r.cell(c)) {
			s.cells[i], units[i] = cutUnit(r.cell(c))
			if s.negated == "" && strings.HasPrefix(s.cells[i], "-") && strings.ContainsAny(r.cell(c)[len(r.cell(c))-1:], ")-") {
				s.negated = r.cell(c)
			}
			if counts[units[i]]++; counts[units[i]] > counts[s.unit] {
				s.unit = units[i]
			}
		}
	}
	for i, unit := range units {
		if unit != s.unit && readable(s.cells[i], allReadings) {
			s.strays = append(s.strays, i)
		}
	}
	return s
}

func (g *grid) strayError(s *series, i int) error {
	if s.unit == "" {
		return fmt.Errorf("%s has a unit, and the rest of its column has none", g.locate(i, s.c))
	}
	return fmt.Errorf("%s is not in %q, as the rest of its column is", g.locate(i, s.c), s.unit)
}

// try finds the readings that suit a column. If none does, it blames the cell that
// stopped the reading which got furthest.
func (g *grid) try(s *series, allowed []*reading) error {
	var furthest candidate
	for _, r := range allowed {
		next := candidate{reading: r}
		for _, cell := range s.cells {
			v, ok := r.parse(cell)
			if cell == "" {
				v = math.NaN()
			} else if !ok {
				break
			}
			next.values = append(next.values, v)
		}
		if len(next.values) == len(s.cells) {
			s.candidates = append(s.candidates, next)
		}
		if furthest.reading == nil || len(next.values) > len(furthest.values) {
			furthest = next
		}
	}
	switch i := len(furthest.values); {
	case len(s.candidates) > 0:
		return nil
	case strings.Join(s.cells[:i], "") == "":
		return fmt.Errorf("%s is not a number, or a date with a four-digit year; correct it, or choose columns with -features", g.locate(i, s.c))
	case readable(s.cells[i], allReadings):
		return fmt.Errorf("%s is not written like the %ss above it", g.locate(i, s.c), furthest.kind)
	default:
		return fmt.Errorf("%s is not a %s; correct it, or empty the cell to leave the row out", g.locate(i, s.c), furthest.kind)
	}
}

// A proof holds the readings that some column cannot do without.
type proof map[*reading]bool

func prove(columns []*series) proof {
	p := proof{}
	for _, s := range columns {
		if len(s.candidates) == 1 {
			p[s.candidates[0].reading] = true
		}
	}
	return p
}

// settle leaves each column one candidate. A column that can be read in two ways is
// read as the others among them must be, or else as the rest of the file must be.
func (g *grid) settle(columns []*series, allowed []*reading) error {
	chosen, whole := prove(columns), proof(nil)
	for _, s := range columns {
		a, b := s.candidates[0], s.candidates[min(1, len(s.candidates)-1)]
		i := 0
		for i < len(s.cells) && (s.cells[i] == "" || a.values[i] == b.values[i]) {
			i++
		}
		// Where commas separate cells, or nothing does, 1.234 is not a thousand.
		usual := i == len(s.cells) ||
			(g.separator.mark == ',' || len(g.header.cells) == 1) && a.reading == decimalPoint && strings.Contains(s.cells[i], ".")
		p := chosen
		if p[a.reading] == p[b.reading] && !usual {
			if whole == nil {
				whole = g.proveAll(allowed)
			}
			p = whole
		}
		switch {
		case i < len(s.cells) && p[b.reading] && !p[a.reading]:
			a = b
		case !usual && p[a.reading] == p[b.reading]:
			return fmt.Errorf("%s is ambiguous; pass %s %s or %s %s", g.locate(i, s.c), a.flag, a.choice, b.flag, b.choice)
		}
		s.candidates = []candidate{a}
		if s.negated != "" {
			g.notef("in %q, %.40q and its like are read as negative", g.header.cells[s.c], s.negated)
		}
	}
	return nil
}

func (g *grid) proveAll(allowed []*reading) proof {
	var columns []*series
	for c := range g.header.cells {
		if s := g.series(c); g.try(s, allowed) == nil {
			columns = append(columns, s)
		}
	}
	return prove(columns)
}
