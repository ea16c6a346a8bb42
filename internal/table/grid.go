package table

import (
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
)

// A grid is a header and the rows under it.
type grid struct {
	separator separator
	above     []record
	header    record // on line 0 if the file has none
	rows      []record
	empty     []int // the lines under the header that hold separators alone
	notices   []string

	columns      []*series // nil for one of text
	asked, shows notations // those that flags name, and those that some column cannot do without
}

var totalLabel = regexp.MustCompile(`(?i)^((grand |sub-?)?totals?|sum|mean|average):?$`)

// readGrid finds the table in a file, whose header has some of the names and minWidth
// cells or more.
func readGrid(r io.Reader, f Format, names []string, minWidth int) (g *grid, err error) {
	asked, err := f.asked()
	if err != nil {
		return nil, err
	}
	text, err := readText(r)
	if err != nil {
		return nil, err
	}
	if f.NoHeader {
		g, err = numberColumns(text)
	} else {
		g, err = findHeader(text, names, minWidth)
	}
	if err != nil {
		return nil, err
	}
	g.asked = asked
	heading := g.header.cells[:g.header.used()]
	if err := g.dropInterruptions(heading); err != nil {
		return nil, err
	}
	if !f.NoHeader && g.hasRowNames() {
		g.notef("line %d has one cell fewer than the rows under it, so the first cell of each is taken for its name", g.header.line)
		heading = append([]string{""}, heading...)
	}
	g.header.cells = heading
	rows := float64(len(g.rows)) // A short row takes as much as a full one.
	return g, footprint{text: float64(len(text)), lines: rows, cells: rows * float64(len(heading))}.check()
}

// dropInterruptions drops empty rows, comments and repeated headers. It refuses a second table,
// which shows by a new title that has the header under it, or a gap above it and values below.
func (g *grid) dropInterruptions(heading []string) error {
	var comments, repeats []int
	kept := g.rows[:0]
	title, gap, previous := 0, false, g.header // The title's line is 0 until there is one.
	for _, r := range g.rows {
		repeated := g.header.line > 0 && slices.Equal(r.cells[:r.used()], heading)
		values := (title > 0 || r.used() < len(heading)) && slices.ContainsFunc(r.cells, isValue)
		switch {
		case r.swallowed:
			return fmt.Errorf("line %d: a quotation mark is not closed", r.line)
		case title > 0 && (repeated || gap && values && r.used() >= len(heading)):
			return fmt.Errorf("line %d looks like the title of a second table; give each table a file of its own, or delete that line to read them as one", title)
		case repeated:
			repeats = append(repeats, r.line)
		case r.used() == 0 && len(heading) > 1:
			g.empty = append(g.empty, r.line)
			continue
		case strings.HasPrefix(r.cells[0], "# "):
			if len(r.cells) == len(heading) || slices.ContainsFunc(r.cells[1:], isValue) {
				comments = append(comments, r.line)
			}
		case isNote(r) && slices.ContainsFunc(g.above, func(a record) bool { return slices.Equal(a.cells, r.cells) }): // Each page may have the title.
		case r.used() < len(heading) && (!values || len(r.cells) == 1):
			if title == 0 {
				title, gap = r.line, len(kept) > 0 && r.line > previous.end+1 && isNote(r)
			}
			kept = append(kept, r)
		default:
			title, kept = 0, append(kept, r)
		}
		previous = r
	}
	if g.rows = kept; len(comments) > 0 {
		g.notef("lines left out as comments, for starting with \"# \", that could be rows: %d, the first on line %d", len(comments), comments[0])
	}
	if len(repeats) > 0 {
		g.notef("line %d repeats the header, and the rows under it are read as more of the same table", repeats[0])
	}
	return nil
}

func (g *grid) notef(format string, args ...any) {
	g.notices = append(g.notices, fmt.Sprintf(format, args...))
}

// hasRowNames says that each row starts with a name of its own for which the header
// has no cell, as R's write.table writes them. Bare numbers are names only if they count
// the rows, since a decimal comma or a lost heading also leaves a header one cell short.
func (g *grid) hasRowNames() bool {
	width := len(g.header.cells) + 1
	seen, figures, full := map[string]bool{}, false, false
	for _, r := range g.rows {
		if isNote(r) {
			continue
		}
		if len(r.cells) != width || seen[r.cells[0]] {
			return false
		}
		seen[r.cells[0]] = true
		figures = figures || !r.quoted && startsLikeValue(r.cells[0])
		full = full || r.used() == width
	}
	return full && (!figures || g.countsRows(0))
}

// dropFooter drops the notes and the rows of totals at the foot of the table. A label such
// as "average" marks no total where isLevel says that it is one of its column's categories.
func (g *grid) dropFooter(isNote func(record) bool, isLevel func(c int, label string) bool) {
	for ; len(g.rows) > 0; g.rows = g.rows[:len(g.rows)-1] {
		last := g.rows[len(g.rows)-1]
		c := slices.IndexFunc(last.cells, totalLabel.MatchString)
		switch {
		case isNote(last):
		case c >= 0 && !isLevel(c, last.cells[c]):
			g.notef("line %d is left out: %q marks a summary, not an observation", last.line, last.cells[c])
		default:
			return
		}
	}
}

// usedAbove says that column c has a label in some row but the last.
func (g *grid) usedAbove(c int, label string) bool {
	return slices.ContainsFunc(g.rows[:len(g.rows)-1], func(r record) bool { return fold(r.cell(c)) == fold(label) })
}

// isNote says that a row has words in its first cell, and nothing else.
func isNote(r record) bool {
	return r.used() == 1 && !startsLikeValue(r.cells[0]) && !isValue(r.cells[0])
}

// dropUnits drops a first row that has words, and no value, above two columns of numbers or more.
func (g *grid) dropUnits() {
	if len(g.rows) < 2 || slices.ContainsFunc(g.rows[0].cells, isValue) {
		return
	}
	first, rest := g.rows[0], &grid{rows: g.rows[1:]}
	numeric, worded := 0, false
	for c := range g.header.cells {
		if rest.mostly(c, isFigures) {
			numeric, worded = numeric+1, worded || !isMissing(first.cell(c)) || first.cell(c) == "%"
		}
	}
	if numeric >= 2 && worded {
		g.notef("line %d is left out as a row of units or headings: %.20q", first.line, first.cells[:min(first.used(), 10)])
		g.rows = rest.rows
	}
}

// short says that a row has too few cells, so that it may have lost any of them.
func (g *grid) short(r record) bool { return len(r.cells) < len(g.header.cells) }

// checkWidth refuses a row that has more cells than the header.
func (g *grid) checkWidth(r record) error {
	if width := len(g.header.cells); r.used() > width {
		return fmt.Errorf("line %d, column %d: %.40q has no heading; the table has %d columns, so quote any cell that holds %q",
			r.line, r.used(), r.cells[r.used()-1], width, g.separator.mark)
	}
	return nil
}

// positions lists the columns that have each name.
func (g *grid) positions() map[string][]int {
	positions := map[string][]int{}
	for c, name := range g.header.cells {
		if name != "" {
			positions[fold(name)] = append(positions[fold(name)], c)
		}
	}
	return positions
}

// find returns the positions of the named columns.
func (g *grid) find(names []string) ([]int, error) {
	var found []int
	positions, taken := g.positions(), map[int]bool{}
	for _, name := range names {
		at := positions[fold(tidy(name))]
		switch {
		case len(at) == 0:
			return nil, g.noSuchColumn(name)
		case len(at) > 1:
			return nil, fmt.Errorf("line %d, column %d: another column is also named %q; rename one", g.header.line, at[0]+1, name)
		case taken[at[0]]:
			return nil, fmt.Errorf("column %q is asked for twice", name)
		}
		found, taken[at[0]] = append(found, at[0]), true
	}
	return found, nil
}

// locate names a cell, to start a message.
func (g *grid) locate(i, c int) string {
	return fmt.Sprintf("line %d, column %d (%s): %.40q", g.rows[i].line, c+1, Printable(fmt.Sprintf("%.40s", g.header.cells[c])), g.rows[i].cell(c))
}
