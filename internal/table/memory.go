package table

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/backsolve/backsolve/internal/cpu/host"
)

// Running out of memory kills a Go program, so each stage of reading first checks what it will take. These are
// measured peaks, garbage included, in bytes: for a byte of text, a line, a cell that is split off, and one that is read too.
const byteCost, lineCost, splitCost, cellCost = 9, 500, 40, 70

// A footprint is the size of a table, as far as it is known. Floats cannot wrap around.
type footprint struct{ text, lines, split, cells float64 }

func (f footprint) bytes() float64 {
	return byteCost*f.text + lineCost*f.lines + splitCost*f.split + cellCost*f.cells
}

// room is a variable so that tests can see what is asked for.
var room = host.CheckMemory

func (f footprint) check() error {
	if err := room(f.bytes()); err != nil {
		return fmt.Errorf("reading it %w; use a part of it", err)
	}
	return nil
}

// readText decodes a file, and ends its lines with \n. It checks as it goes, since a pipe has no size.
func readText(r io.Reader) (string, error) {
	var text strings.Builder
	if file, ok := r.(*os.File); ok {
		if info, err := file.Stat(); err == nil {
			if err := (footprint{text: float64(info.Size())}).check(); err != nil {
				return "", err
			}
			text.Grow(int(info.Size()))
		}
	}
	r = transform.NewReader(r, unicode.BOMOverride(unicode.UTF8.NewDecoder()))
	for {
		_, err := io.CopyN(&text, r, 1<<20)
		if errors.Is(err, io.EOF) {
			return strings.ReplaceAll(strings.ReplaceAll(text.String(), "\r\n", "\n"), "\r", "\n"), nil
		}
		if err = errors.Join(err, footprint{text: float64(text.Len())}.check()); err != nil {
			return "", err
		}
	}
}

// footprint is that of splitting a text that has been prepared.
func (s separator) footprint(text string) footprint {
	lines, marks := strings.Count(text, "\n")+1, 0
	for i := range len(text) {
		padding := s.aligned && i > 0 && text[i-1] == text[i]
		if text[i] == byte(s.mark) && !padding {
			marks++
		}
	}
	return footprint{text: float64(len(text)), lines: float64(lines), split: float64(lines + marks)}
}
