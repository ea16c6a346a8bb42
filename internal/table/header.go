package table

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

const noHeaderHint = "if the file has no header, pass -no-header and name its columns 1, 2, …"

// A guess is a way to read a file, with the evidence for it. More is better, and
// earlier evidence counts before later.
type guess struct {
	*grid
	evidence []int
}

func (g *guess) keepBetter(evidence []int, build func() *grid) {
	if slices.Compare(evidence, g.evidence) > 0 {
		*g = guess{build(), slices.Clone(evidence)}
	}
}

// findHeader finds the separator and the header together. The header is the row of
// minWidth cells or more that has the most of the names, and then the most rows of
// its own width below it. So the way that wins for a target also wins for it and its features.
func findHeader(text string, names []string, minWidth int) (*grid, error) {
	wanted := map[string]bool{}
	for _, name := range names {
		wanted[fold(tidy(name))] = true
	}
	numbered := slices.ContainsFunc(names, func(name string) bool { return endsInDigit(tidy(name)) })
	var best, likeliest guess // The second serves the message, should no row have a name.
	for _, s := range slices.Concat(delimiters, blanks) {
		if s.aligned && best.grid != nil && best.evidence[0] == len(wanted) && best.evidence[1] > 0 {
			break // Blanks could not win.
		}
		if !s.aligned && minWidth > 1 && !strings.ContainsRune(text, s.mark) {
			continue
		}
		records, err := s.split(text)
		if err != nil {
			return nil, err
		}
		wordsAlone := !slices.ContainsFunc(records, record.hasValue)
		below := map[int]int{} // rows of data seen so far, by width
		for i, r := range slices.Backward(records) {
			width := r.used()
			rows, support, delimited := below[width], 2*below[width], min(below[width], 1)
			if s.aligned { // Blanks are common within cells, so they are the last resort.
				delimited = 0
			}
			if rows == 0 && width > 1 { // The rows may start with names, which is less likely.
				rows, support = below[width+1], below[width+1]
			}
			build := func() *grid {
				return &grid{separator: s, above: records[:i], header: uncomment(r), rows: records[i+1:]}
			}
			if width >= minWidth && (!s.aligned || 2*rows >= max(1, len(records)-i-1)) {
				if named := countNames(uncomment(r), wanted, numbered); named > 0 {
					evidence := []int{named, delimited, support, s.rank, width, 0}
					if rows == 0 && minWidth > 1 { // Among words alone, a level may be spelled as the target is.
						evidence[5] = -i
					}
					best.keepBetter(evidence, build)
				} else if !r.hasValue() {
					likeliest.keepBetter([]int{min(support, 1), min(width, 2), support, width}, build)
				}
			}
			if wordsAlone || r.hasValue() {
				below[width]++
			}
		}
	}
	switch {
	case best.grid != nil:
		if i := slices.IndexFunc(best.above, func(r record) bool { return r.used() > 1 && slices.ContainsFunc(r.cells, isValue) }); i >= 0 {
			best.notef("line %d is left out, with all else above the header on line %d", best.above[i].line, best.header.line)
		}
		return best.grid, best.checkHeader(wanted)
	case likeliest.grid != nil && !likeliest.underData():
		return nil, likeliest.noSuchColumn(names[0])
	}
	return nil, errors.New("found no header, a line of names separated by commas, semicolons, tabs or blanks; " + noHeaderHint)
}

// uncomment takes off the mark with which NumPy starts a header.
func uncomment(r record) record {
	if name, marked := strings.CutPrefix(r.cells[0], "# "); marked {
		r.cells = append([]string{name}, r.cells[1:]...)
	}
	return r
}

// countNames passes over cells that end in a digit, as most do, unless some name is so numbered.
func countNames(r record, wanted map[string]bool, numbered bool) int {
	var found []string
	for _, cell := range r.cells {
		if cell == "" || !numbered && endsInDigit(cell) {
			continue
		}
		if name := fold(cell); wanted[name] && !slices.Contains(found, name) {
			found = append(found, name)
		}
	}
	return len(found)
}

// checkHeader refuses a row of data that passes for the header because it holds a
// number such as 2, by which someone meant the second column. Numbers that are
// names come first in the file, and either count the columns or, like years, ascend
// and could not be mistaken for a position.
func (g *grid) checkHeader(wanted map[string]bool) error {
	var numbers []float64
	counting, position := true, false
	for _, cell := range g.header.cells {
		if v := pairs[Number][0].parse(cell); !math.IsNaN(v) {
			numbers = append(numbers, v)
			counting = counting && v == numbers[0]+float64(len(numbers)-1) && (numbers[0] == 0 || numbers[0] == 1)
			position = position || wanted[cell] && v <= float64(len(g.header.cells))
		} else if wanted[fold(cell)] {
			return nil
		}
	}
	if g.underData() || position && !counting || len(numbers) == g.header.used() && !slices.IsSorted(numbers) {
		return fmt.Errorf("line %d looks like data, not like a header; %s", g.header.line, noHeaderHint)
	}
	g.notef("line %d is taken for the header; %s", g.header.line, noHeaderHint)
	return nil
}

// underData says that the line above the header is a row of data.
func (g *grid) underData() bool {
	if len(g.above) == 0 {
		return false
	}
	last := g.above[len(g.above)-1]
	return len(last.cells) == len(g.header.cells) && last.used() > 1 && last.hasValue()
}

// numberColumns reads a file that has no header, and names its columns 1, 2, ….
// The separator is the one that gives the most rows one width.
func numberColumns(text string) (*grid, error) {
	var best guess
	for _, s := range slices.Concat(delimiters, blanks) {
		if s.aligned && best.grid != nil && best.evidence[0] > 1 && !best.separator.aligned {
			break // Blanks are the last resort.
		}
		records, err := s.split(text)
		if err != nil {
			return nil, err
		}
		rows, width := map[int]int{}, 0
		for _, r := range records {
			if rows[len(r.cells)]++; rows[len(r.cells)] >= rows[width] {
				width = len(r.cells)
			}
		}
		if width == 0 {
			break
		}
		best.keepBetter([]int{min(width, 2), rows[width]}, func() *grid {
			g := &grid{separator: s, rows: records}
			for c := range width {
				g.header.cells = append(g.header.cells, strconv.Itoa(c+1))
			}
			for width > 1 && (isNote(g.rows[0]) || g.rows[0].used() == 0) && len(g.rows) > 1 { // These are titles.
				g.rows = g.rows[1:]
			}
			return g
		})
	}
	if best.grid == nil {
		return nil, errors.New("the file is empty")
	}
	return best.grid, nil
}

func (g *grid) checkHeading(c int) error {
	return checkText(fmt.Sprintf("line %d, column %d: %.40q", g.header.line, c+1, g.header.cells[c]), g.header.cells[c])
}

func (g *grid) noSuchColumn(name string) error {
	width := g.header.used()
	if g.header.line == 0 {
		return fmt.Errorf("no column is named %q; with -no-header, they are named 1 to %d", name, width)
	}
	var undecoded error
	for c := range width {
		undecoded = cmp.Or(undecoded, g.checkHeading(c))
	}
	return errors.Join(fmt.Errorf("no column is named %q; line %d has %.40q", name, g.header.line, g.header.cells[:min(width, 30)]), undecoded)
}
