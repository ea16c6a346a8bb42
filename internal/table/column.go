package table

import (
	"cmp"
	"fmt"
	"math"
	"runtime"
	"slices"
	"strings"

	"github.com/backsolve/backsolve/internal/cpu/parallel"
)

// A series is a column of numbers or dates, read in both notations of its kind until settle chooses one.
type series struct {
	Column
	c        int
	readings [2][]float64 // NaN where a cell is missing or cannot be read so
	shows    notations    // those that some cell cannot do without
	clash    int          // the row at which it first shows both
	doubt    int          // the first row on which the readings differ, or −1
	spoiled  bool         // some cell has no reading
	negated  string       // the first cell that is negative as a ledger writes it
}

// series reads column c. Without a kind, it takes that of the first value.
func (g *grid) series(c int, kind Kind) *series {
	s := &series{Column: Column{Field: Field{Name: g.header.cells[c], Kind: kind}}, c: c, doubt: -1}
	cells, units, counts := make([]string, len(g.rows)), make([]string, len(g.rows)), map[string]int{}
	usual := 0 // counts the commonest unit
	for i, r := range g.rows {
		if cell := r.cell(c); !isMissing(cell) {
			cells[i], units[i] = cutUnit(cell)
			if s.negated == "" && strings.HasPrefix(cells[i], "-") && strings.ContainsAny(cell[len(cell)-1:], ")-") {
				s.negated = cell
			}
			if units[i] == s.Unit {
				usual++
			} else if counts[units[i]]++; counts[units[i]] > usual {
				counts[s.Unit], s.Unit, usual = usual, units[i], counts[units[i]]
			}
			if s.Kind == "" {
				s.Kind = kindOf(cells[i])
			}
		}
	}
	s.Kind = cmp.Or(s.Kind, Number)
	pair := pairs[s.Kind]
	s.readings = [2][]float64{make([]float64, len(cells)), make([]float64, len(cells))}
	for i, cell := range cells {
		a, b := math.NaN(), math.NaN()
		if cell != "" && units[i] == s.Unit {
			a, b = s.Kind.readings(cell)
		}
		s.readings[0][i], s.readings[1][i] = a, b
		before := s.shows
		switch {
		case cell == "" || a == b || g.short(g.rows[i]) || g.rows[i].used() > len(g.header.cells):
		case math.IsNaN(a) && math.IsNaN(b):
			s.spoiled = true
		case math.IsNaN(b):
			s.shows |= pair[0].bit
		case math.IsNaN(a):
			s.shows |= pair[1].bit
		case s.doubt < 0:
			s.doubt = i
		}
		if s.shows != before {
			s.clash = i
		}
	}
	return s
}

// survey reads every column of values, so that what one shows does not depend on its being chosen.
func (g *grid) survey() {
	g.columns = make([]*series, len(g.header.cells))
	parallel.Each(len(g.columns), runtime.GOMAXPROCS(0), func(c int) {
		if g.mostly(c, isValue) {
			g.columns[c] = g.series(c, "")
		}
	})
	for _, s := range g.columns {
		if s != nil && !s.spoiled && s.shows.single() {
			g.shows |= s.shows
		}
	}
}

// settle gives a series its values, in the notation that was asked for, or else the one that
// its own cells show, or else the one that others show. Any that a fit has left in it must agree.
func (g *grid) settle(s *series, others notations) error {
	pair := pairs[s.Kind]
	both := pair[0].bit | pair[1].bit
	asked, kept := g.asked&both, s.Kind.named(s.Notation)
	clues := s.shows | kept
	if s.shows == 0 && !s.Mixed {
		clues |= others & both
	}
	switch {
	case asked != 0:
		clues = asked
	case s.shows == both:
		return g.fault(s, s.clash)
	case s.doubt < 0 || clues.single():
	case kept != 0:
		return fmt.Errorf("%s is ambiguous: the model was fitted as with %s %s, and this file also has the other notation; pass %[2]s %[4]s or %[2]s %[5]s",
			g.locate(s.doubt, s.c), pair[0].flag, s.Notation, pair[0].name, pair[1].name)
	case g.pointIsUsual(s):
		clues = pair[0].bit
	default:
		return fmt.Errorf("%s is ambiguous; pass %s %s or %[2]s %[4]s", g.locate(s.doubt, s.c), pair[0].flag, pair[0].name, pair[1].name)
	}
	k := 0
	if clues == pair[1].bit || clues == both && s.shows == pair[1].bit {
		k = 1
	}
	if s.Values = s.readings[k]; clues.single() {
		s.Notation, s.Mixed = pair[k].name, g.shows&pair[1-k].bit != 0
	}
	if s.doubt >= 0 && asked|kept|s.shows == 0 && g.shows&both != 0 {
		g.notef("%s is read as with %s %s; if that is wrong, pass %[2]s %[4]s", g.locate(s.doubt, s.c), pair[k].flag, pair[k].name, pair[1-k].name)
	}
	if s.negated != "" {
		g.notef("in %q, %.40q and its like are read as negative", s.Name, s.negated)
	}
	if s.Kind == Date {
		g.placeYears(s)
	}
	return nil
}

// pointIsUsual says that 1.234 is unlikely to be a thousand, because commas separate cells or nothing does.
func (g *grid) pointIsUsual(s *series) bool {
	return s.doubt >= 0 && s.Kind == Number && strings.Contains(g.rows[s.doubt].cell(s.c), ".") && (g.separator.mark == ',' || len(g.header.cells) == 1)
}

// placeYears puts two-digit years in the century that a fit has left in the series. Else it is
// POSIX's, from 1969, or that of spreadsheets, from 1930, if that spreads the dates no further.
func (g *grid) placeYears(s *series) {
	short := false
	from := func(first int) (years []float64, least, span float64) {
		least, most := math.Inf(1), math.Inf(-1)
		for i, v := range s.Values[:len(g.rows)] {
			if !math.IsNaN(v) {
				if !fullYear.MatchString(g.rows[i].cell(s.c)) {
					v, short = inCentury(v, first), true
				}
				least, most = min(least, v), max(most, v)
			}
			years = append(years, v)
		}
		return years, least, most - least
	}
	if s.FirstYear == 0 {
		s.FirstYear = 1969
		_, _, usual := from(1969)
		if _, least, span := from(1930); least < 1969 && span < usual+1 {
			s.FirstYear = 1930
		}
	}
	if s.Values, _, _ = from(s.FirstYear); short {
		g.notef("in %q, years of two digits are read as %d to %d", s.Name, s.FirstYear, s.FirstYear+99)
	}
}

// inCentury moves a date to the hundred years that begin with first.
func inCentury(years float64, first int) float64 {
	return years - 100*math.Floor((years-float64(first))/100)
}

// fault says why a cell has no value in a series.
func (g *grid) fault(s *series, i int) error {
	cell, unit := cutUnit(g.rows[i].cell(s.c))
	switch at := g.locate(i, s.c); {
	case isMissing(cell):
		return fmt.Errorf("%s %w", at, errMissing)
	case !s.Kind.reads(cell):
		return cmp.Or(checkText(at, cell), fmt.Errorf("%s is not a %s", at, s.Kind))
	case unit == s.Unit:
		return fmt.Errorf("%s is not written like the %ss above it, or in the notation that was passed", at, s.Kind)
	case s.Unit == "":
		return fmt.Errorf("%s has a unit, and the rest of its column has none", at)
	default:
		return fmt.Errorf("%s is not in %q, as the rest of its column is", at, s.Unit)
	}
}

// firstFault returns that of the first cell which is neither missing nor among the values.
func (g *grid) firstFault(s *series, values []float64) error {
	for i, v := range values {
		if math.IsNaN(v) && !isMissing(g.rows[i].cell(s.c)) {
			return g.fault(s, i)
		}
	}
	return nil
}

// endsInSums finds totals under any label: the last of five rows or more has the sums of the
// others, in two columns or more and in half of those where it has a number.
func (g *grid) endsInSums() bool {
	last, sums, others := len(g.rows)-1, 0, 0
	if last < 4 || isValue(g.rows[last].cells[0]) {
		return false
	}
	isSum := func(values []float64) bool {
		sum := 0.0
		for _, v := range slices.DeleteFunc(slices.Clone(values[:last]), math.IsNaN) {
			sum += v
		}
		return math.Abs(sum-values[last]) < 1e-6*math.Abs(values[last])
	}
	for c, s := range g.columns {
		switch {
		case s == nil || s.Kind != Number || isMissing(g.rows[last].cell(c)):
		case slices.ContainsFunc(s.readings[:], isSum):
			sums++
		default:
			others++
		}
	}
	return sums >= max(2, others)
}
