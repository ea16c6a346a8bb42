package table

import (
	"encoding/csv"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
	"golang.org/x/text/width"
)

// A record is one row of the file, with tidy cells.
type record struct {
	line, end int // the first and the last
	cells     []string
	// quoted says that the first cell is in quotation marks.
	quoted bool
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

func (r record) hasValue() bool { return slices.ContainsFunc(r.cells, startsLikeValue) }

// A separator is one way to set cells apart.
type separator struct {
	mark rune
	// aligned says that cells are padded into columns, so that none can be empty.
	aligned bool
	// rank is lower for single blanks, which lose a tie.
	rank int
	// prepare rewrites the text so that mark alone separates cells.
	prepare func(text string) string
}

var (
	delimiters = []separator{{'\t', false, 1, unpadQuotes}, {';', false, 1, unpadQuotes}, {',', false, 1, unpadQuotes}}
	// Where two blanks or more set every column off, a cell may hold single ones.
	blanks = []separator{
		{'\t', true, 1, func(text string) string { return gaps.ReplaceAllString(text, "\t") }},
		{' ', true, 0, strings.NewReplacer("\t", " ").Replace},
	}

	gaps         = regexp.MustCompile(`[ \t]{2,}`)
	paddedQuotes = regexp.MustCompile(`(?m)(^|[,;\t]) *("[^"\n]*") *`)
)

func unpadQuotes(text string) string {
	if !strings.Contains(text, ` "`) && !strings.Contains(text, `" `) {
		return text
	}
	return paddedQuotes.ReplaceAllString(text, "$1$2")
}

// split returns the records of the lines that are not blank.
func (s separator) split(text string) ([]record, error) {
	text = s.prepare(text)
	if err := s.footprint(text).check(); err != nil {
		return nil, err
	}
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma, reader.FieldsPerRecord, reader.LazyQuotes, reader.TrimLeadingSpace = s.mark, -1, true, s.aligned
	records := make([]record, 0, strings.Count(text, "\n")+1)
	for {
		rest := strings.TrimLeft(text[reader.InputOffset():], " \t\n")
		cells, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return records, nil
		}
		if err != nil {
			return nil, err
		}
		r := record{cells: cells, quoted: strings.HasPrefix(rest, `"`)}
		r.line, _ = reader.FieldPos(0)
		r.end = r.line
		for c, cell := range cells {
			if isTidy(cell) {
				continue
			}
			_, below, _ := strings.Cut(cell, "\n")
			r.end += strings.Count(cell, "\n")
			r.swallowed = r.swallowed || strings.Count(below, string(s.mark)) >= max(1, len(cells)-1)
			cells[c] = tidy(cell)
		}
		if s.aligned {
			r.cells = cells[:max(1, r.used())]
			if len(r.cells) > 1 && cells[0] == "#" { // The blank after a comment's mark separates nothing.
				r.cells = r.cells[1:]
				r.cells[0] = "# " + r.cells[0]
			}
		}
		// A table of one column can write a missing value only as "".
		if r.used() > 0 || len(r.cells) > 1 || r.quoted {
			records = append(records, r)
		}
	}
}

// tidy trims a cell, composes its accents, narrows full-width letters and digits, and
// makes each run of space within it, seen or unseen, one blank.
func tidy(cell string) string {
	if isTidy(cell) {
		return cell
	}
	words := strings.FieldsFunc(cell, func(r rune) bool {
		return r == 0 || unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) && !isJoiner(r)
	})
	return norm.NFC.String(width.Fold.String(strings.TrimFunc(strings.Join(words, " "), func(r rune) bool { return r == ' ' || isJoiner(r) })))
}

// isTidy is a quick test that most cells pass.
func isTidy(cell string) bool {
	for i := range len(cell) {
		if cell[i] <= ' ' || cell[i] > '~' {
			return false
		}
	}
	return true
}

// isJoiner tells the unseen characters that are part of a word's spelling, as in Persian and emoji.
func isJoiner(r rune) bool { return unicode.Is(unicode.Join_Control, r) }

// fold gives names that differ only in letter case one spelling.
func fold(name string) string { return strings.ToLower(strings.ToUpper(name)) }
