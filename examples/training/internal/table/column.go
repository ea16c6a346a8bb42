package table

import (
	"fmt"
	"slices"
)

// A reading is one way to take a cell. A column must be read in one way throughout.
type reading struct {
	kind         string // "number" or "date"
	flag, choice string // the option that selects it
	parse        func(cell string) (float64, bool)
}

var (
	decimalPoint = &reading{"number", "-decimal", "point", numberParser(".", ",")}
	decimalComma = &reading{"number", "-decimal", "comma", numberParser(",", ".")}
	dayFirst     = &reading{"date", "-dates", "dmy", dateParser("2/1/2006", "2-1-2006")}
	monthFirst   = &reading{"date", "-dates", "mdy", dateParser("1/2/2006", "1-2-2006")}

	allReadings = []*reading{decimalPoint, decimalComma, dayFirst, monthFirst}
)

func allowedReadings(o Options) ([]*reading, error) {
	var allowed []*reading
	for i, choice := range []string{o.Decimal, o.Dates} {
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

func isValue(cell string) bool {
	return slices.ContainsFunc(allReadings, func(r *reading) bool {
		_, ok := r.parse(cell)
		return ok
	})
}

// A candidate is a reading that suits a whole column, with the values it gives.
type candidate struct {
	*reading
	values []float64 // 0 where missing
}

// parse returns the values of the chosen columns. A column that can be read in
// two ways is read as the other columns must be.
func (g *grid) parse(chosen []int, allowed []*reading) ([][]float64, error) {
	candidates := make([][]candidate, len(chosen))
	proven := map[*reading]bool{}
	for j, c := range chosen {
		var err error
		if candidates[j], err = g.candidates(c, allowed); err != nil {
			return nil, err
		}
		if len(candidates[j]) == 1 {
			proven[candidates[j][0].reading] = true
		}
	}
	values := make([][]float64, len(chosen))
	for j, c := range chosen {
		a, b := candidates[j][0], candidates[j][min(1, len(candidates[j])-1)]
		i := 0
		for i < len(g.rows) && a.values[i] == b.values[i] {
			i++
		}
		switch {
		case i == len(g.rows), proven[a.reading] && !proven[b.reading]:
			values[j] = a.values
		case proven[b.reading] && !proven[a.reading]:
			values[j] = b.values
		case g.separator == ',' && a.reading == decimalPoint && slices.Contains([]rune(g.rows[i].cell(c)), '.'):
			values[j] = a.values // where commas separate cells, 1.234 is not a thousand
		default:
			return nil, fmt.Errorf("%s is ambiguous; pass %s %s or %s %s", g.locate(i, c), a.flag, a.choice, b.flag, b.choice)
		}
	}
	return values, nil
}

// candidates returns the readings that suit column c. If none does, it blames
// the cell that stopped the reading which got furthest.
func (g *grid) candidates(c int, allowed []*reading) ([]candidate, error) {
	var (
		found    []candidate
		furthest candidate
	)
	for _, r := range allowed {
		try := candidate{reading: r}
		for _, row := range g.rows {
			v, ok := r.parse(row.cell(c))
			if !ok && !isMissing(row.cell(c)) {
				break
			}
			try.values = append(try.values, v)
		}
		if len(try.values) == len(g.rows) {
			found = append(found, try)
		}
		if furthest.reading == nil || len(try.values) > len(furthest.values) {
			furthest = try
		}
	}
	if len(found) > 0 {
		return found, nil
	}
	i := len(furthest.values)
	switch {
	case !slices.ContainsFunc(g.rows[:i], func(r record) bool { return !isMissing(r.cell(c)) }):
		return nil, fmt.Errorf("%s is not a number, or a date with a four-digit year; correct it, or choose columns with -features", g.locate(i, c))
	case isValue(g.rows[i].cell(c)):
		return nil, fmt.Errorf("%s is not written like the %ss above it", g.locate(i, c), furthest.kind)
	}
	return nil, fmt.Errorf("%s is not a %s; correct it, or empty the cell to leave the row out", g.locate(i, c), furthest.kind)
}

func (g *grid) locate(i, c int) string {
	return fmt.Sprintf("line %d, column %d (%.40s): %.40q", g.rows[i].line, c+1, g.header.cells[c], g.rows[i].cell(c))
}
