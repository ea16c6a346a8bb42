package table

import (
	"encoding/csv"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// A record is one row of the file, with tidy cells.
type record struct {
	line  int
	cells []string
	// swallowed says that a cell holds what look like further rows, as after a stray quote.
	swallowed bool
}

func (r record) cell(c int) string {
	if c < len(r.cells) {
		return r.cells[c]
	}
	return ""
}

// used is the number of cells up to the last that is not empty.
func (r record) used() int {
	n := len(r.cells)
	for n > 0 && r.cells[n-1] == "" {
		n--
	}
	return n
}

// A grid is a header and the rows of data under it.
type grid struct {
	separator rune
	header    record
	rows      []record
}

var (
	newlines     = strings.NewReplacer("\r\n", "\n", "\r", "\n")
	paddedQuotes = regexp.MustCompile(`(?m)(^|[,;\t]) *("[^"\n]*") *`)
	totalLabel   = regexp.MustCompile(`(?i)^((grand |sub-?)?totals?|sum|mean|average):?$`)
)

// findGrid finds the separator and the header together: the header is the row
// that names the target and has the most rows of its own width below it.
func findGrid(text, target string) (*grid, error) {
	text = paddedQuotes.ReplaceAllString(newlines.Replace(text), "$1$2")
	var (
		best   *grid
		most   = -1
		widest record // the likeliest header, should none name the target
	)
	for _, separator := range "\t;," {
		records := split(text, separator)
		below := map[int]int{} // rows seen so far, by width
		for i, r := range slices.Backward(records) {
			header := record{line: r.line, cells: slices.Clone(r.cells[:r.used()])}
			header.cells[0] = strings.TrimPrefix(header.cells[0], "# ") // as NumPy writes it
			width := len(header.cells)
			if width > 1 && below[width] > most && slices.ContainsFunc(header.cells, func(cell string) bool { return sameName(cell, target) }) {
				best, most = &grid{separator, header, records[i+1:]}, below[width]
			}
			if slices.ContainsFunc(r.cells, startsLikeValue) {
				below[width]++
			} else if width >= len(widest.cells) {
				widest = header
			}
		}
	}
	switch {
	case best != nil:
		return best, best.keepData()
	case len(widest.cells) > 1:
		return nil, noSuchColumn(target, widest)
	}
	return nil, errors.New("found no header: a line that names two or more columns, separated by commas, semicolons or tabs")
}

// split returns the records that are not blank.
func split(text string, separator rune) []record {
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma, reader.FieldsPerRecord, reader.LazyQuotes = separator, -1, true
	var records []record
	for {
		cells, err := reader.Read()
		if err != nil { // with these settings, only at the end
			return records
		}
		r := record{cells: cells}
		r.line, _ = reader.FieldPos(0)
		for c, cell := range cells {
			_, rest, _ := strings.Cut(cell, "\n")
			r.swallowed = r.swallowed || strings.Count(rest, string(separator)) >= max(1, len(cells)-1)
			cells[c] = tidy(cell)
		}
		if r.used() > 0 {
			records = append(records, r)
		}
	}
}

// tidy trims a cell and makes each run of space within it, seen or unseen, one blank.
func tidy(cell string) string {
	return strings.Join(strings.FieldsFunc(cell, func(r rune) bool { return unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) }), " ")
}

// keepData drops comments, repeated headers and notes under the table, and refuses
// rows that cannot be data.
func (g *grid) keepData() error {
	for _, r := range g.rows {
		if r.swallowed {
			return fmt.Errorf("line %d: a quotation mark is not closed", r.line)
		}
	}
	g.rows = slices.DeleteFunc(g.rows, func(r record) bool {
		return strings.HasPrefix(r.cells[0], "# ") || slices.Equal(r.cells[:r.used()], g.header.cells)
	})
	for len(g.rows) > 0 && isNote(g.rows[len(g.rows)-1]) {
		g.rows = g.rows[:len(g.rows)-1]
	}
	if len(g.rows) == 0 {
		return fmt.Errorf("line %d: there are no rows under this header", g.header.line)
	}
	for _, r := range g.rows {
		if width := len(g.header.cells); r.used() > width {
			return fmt.Errorf("line %d, column %d: %.40q has no heading; line %d names %d columns, so quote any cell that holds %q",
				r.line, r.used(), r.cells[r.used()-1], g.header.line, width, g.separator)
		}
	}
	last := g.rows[len(g.rows)-1]
	if c := slices.IndexFunc(last.cells, totalLabel.MatchString); c >= 0 {
		return fmt.Errorf("line %d, column %d: %q marks a summary, not an observation; delete the row", last.line, c+1, last.cells[c])
	}
	return nil
}

func isNote(r record) bool {
	return r.used() == 1 && !isMissing(r.cells[0]) && !startsLikeValue(r.cells[0]) && !isValue(r.cells[0])
}

func startsLikeValue(cell string) bool {
	return strings.IndexFunc(strings.TrimLeft(cell, "+-−.,"), unicode.IsDigit) == 0
}
