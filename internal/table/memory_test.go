package table

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"
	"testing/iotest"
)

// layouts are the tables that take the most memory for their size, and some that take the least.
var layouts = map[string]struct {
	header, row string
	rows        int
}{
	"narrow":  {"y,x", "1,2", 60_000},
	"blanks":  {"y x", "1 2", 60_000},
	"missing": {"y,x", "1,", 60_000},
	"wide":    {"y,x" + strings.Repeat(",", 98) + "z", "1" + strings.Repeat(",2", 99), 4000},
	"ragged":  {"y,x" + strings.Repeat(",", 498) + "z\n1" + strings.Repeat(",2", 499), "1,2", 1500},
	"text":    {"y,x,note", "1,2," + strings.Repeat("lorem ipsum é ", 40), 6000},
}

// Each table is read by a process of its own, since a process's memory never shrinks. Prediction takes more than a fit.
func TestReadingTakesWhatItAsksFor(t *testing.T) {
	if testing.Short() {
		t.Skip("the race detector and emulators change what memory is taken")
	}
	name := os.Getenv("TABLE_LAYOUT")
	if name == "" {
		for name := range layouts {
			child := exec.CommandContext(t.Context(), os.Args[0], "-test.run", t.Name())
			child.Env = append(os.Environ(), "TABLE_LAYOUT="+name, "GOGC=100", "GODEBUG=gcstoptheworld=1") // A busy machine then changes nothing.
			if out, err := child.CombinedOutput(); err != nil {
				t.Errorf("%s: %v\n%s", name, err, out)
			}
		}
		return
	}
	var asked float64
	room = func(bytes float64) error {
		asked = max(asked, bytes)
		return nil
	}
	text := layouts[name].header + strings.Repeat("\n"+layouts[name].row, layouts[name].rows)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, _, err := ReadRows(strings.NewReader(text), Format{}, Schema{Target: "y", Features: []Field{{Name: "x", Kind: Number}}})
	runtime.ReadMemStats(&after)
	const step = 4 << 20 // by which the heap grows
	if taken := float64(after.HeapSys - before.HeapSys); err != nil || taken > asked+step || taken < asked/4 {
		t.Errorf("it asked for %.0f MB, and took %.0f MB: %v", asked/1e6, taken/1e6, err)
	}
}

func TestTableThatCannotFitIsRefused(t *testing.T) {
	defer func(usual func(float64) error) { room = usual }(room)
	room = func(bytes float64) error {
		if bytes > 20e6 {
			return errors.New("has no room")
		}
		return nil
	}
	for name, l := range layouts {
		_, err := Read(strings.NewReader(l.header+strings.Repeat("\n"+l.row, l.rows)), Options{Target: "y"})
		if err == nil || !strings.Contains(err.Error(), "no room") {
			t.Errorf("%s: got %v", name, err)
		}
	}
	pipe := io.MultiReader(strings.NewReader(strings.Repeat("1", 4<<20)), iotest.ErrReader(errors.New("it read on")))
	if _, err := Read(pipe, Options{Target: "y"}); err == nil || !strings.Contains(err.Error(), "no room") {
		t.Errorf("a pipe: got %v", err)
	}
}
