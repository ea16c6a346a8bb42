package sparse_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/sparse"
)

const header = "%%MatrixMarket matrix "

// readDense returns the rows of a file's matrix, as Sprint gives them.
func readDense[T ops.Number](file string) (string, error) {
	e, err := sparse.ReadMatrixMarket[T](strings.NewReader(file))
	if err != nil {
		return "", err
	}
	rows := make([][]T, e.M)
	for i := range rows {
		rows[i] = make([]T, e.N)
	}
	for k, x := range e.Values {
		rows[e.Rows[k]][e.Cols[k]] += x
	}
	return fmt.Sprint(rows), nil
}

var realFiles = map[string]string{
	"coordinate real general\n% a comment\n2 3 3\n1 3 1.5\n2 1 -2e1\n1 3 .25D+1\n": "[[0 0 4] [-20 0 0]]",
	"coordinate integer symmetric\n2 2 2\n1 1 3\n2 1 4\n":                          "[[3 4] [4 0]]",
	"coordinate integer symmetric\n2 2 2\n1 2 4\n1 1 3":                            "[[3 4] [4 0]]",
	"coordinate pattern general\n1 2 1\n1 2\n":                                     "[[0 1]]",
	"coordinate real skew-symmetric\n2 2 1\n2 1 5\n":                               "[[0 -5] [5 0]]",
	"coordinate real general\n0 0 0\n":                                             "[]",
	"array real general\n2 3\n1\n2\n3\n4\n5\n6\n":                                  "[[1 3 5] [2 4 6]]",
	"array real symmetric\n2 2\n1\n2\n3\n":                                         "[[1 2] [2 3]]",
	"array real skew-symmetric\n3 3\n1\n2\n3\n":                                    "[[0 -1 -2] [1 0 -3] [2 3 0]]",
}

func TestReadMatrixMarket(t *testing.T) {
	for body, want := range realFiles {
		file := header + body
		for name, variant := range map[string]string{
			"plain":          file,
			"from Windows":   "\ufeff" + strings.ReplaceAll(file, "\n", "\r\n"),
			"in UTF-16":      must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(file)),
			"in capitals":    strings.ToUpper(file),
			"loosely spaced": "\n" + strings.NewReplacer(" ", " \t", "\n", " \n\n  ").Replace(file),
		} {
			if got, err := readDense[float64](variant); got != want {
				t.Errorf("%q, %s: got %s, %v; want %s", body, name, got, err, want)
			}
		}
	}
	const want = "[[(3+0i) (1-2i)] [(1+2i) (0+0i)]]"
	if got, err := readDense[complex64](header + "coordinate complex hermitian\n2 2 2\n1 1 3 0\n2 1 1 2\n"); got != want {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
}

var badFiles = map[string]string{
	"":                                                        "line 1: need a header",
	"coordinate real lopsided\n":                              `got "lopsided"`,
	"array pattern general\n":                                 `got "array"`,
	"coordinate complex general\n":                            "cannot be read as float32",
	"coordinate real general\n2 2\n":                          "line 2: need the numbers of rows, columns and entries",
	"coordinate real general\n2 -2 0":                         `got "2 -2 0"`,
	"coordinate real symmetric\n2 3 0":                        "must be square",
	"array real general\n2000000000 2000000000\n1\n":          "ends after 1 of its 4000000000000000000 entries",
	"coordinate real general\n2 2 1\n1 1 1\n2 2 1\n":          "line 4: the file goes on after its 1 entries",
	"coordinate real general\n2 2 1\n0 1 1\n":                 `line 3: need a row from 1 to 2 and a column from 1 to 2; got "0"`,
	"coordinate real general\n2 2 1\n1,1,1\n":                 "set off by blanks",
	"coordinate real general\n2 2 1\n1 1\n":                   "a real value has 1 numbers",
	"coordinate real general\n2 2 1\n1 1 1,5\n":               "with a point for its decimal sign",
	"coordinate real general\n2 2 1\n1 1 1e39\n":              "not a number that float32 can hold",
	"coordinate real symmetric\n2 2 2\n2 1 1\n1 2 1\n":        "line 4: a symmetric file holds one triangle",
	"coordinate real skew-symmetric\n2 2 1\n1 1 1\n":          "cannot have 1 on its diagonal",
	"coordinate real general\n%" + strings.Repeat("x", 1<<17): "line 2: bufio.Scanner: token too long",
}

func TestReadMatrixMarketRefusals(t *testing.T) {
	for body, words := range badFiles {
		if _, err := sparse.ReadMatrixMarket[float32](strings.NewReader(header + body)); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("%.60q: got error %v, want one that says %q", body, err, words)
		}
	}
}

// FuzzReadMatrixMarket wants whatever is read to make a pattern, and to take no more room than the file allows.
func FuzzReadMatrixMarket(f *testing.F) {
	for _, body := range slices.Concat(slices.Collect(maps.Keys(realFiles)), slices.Collect(maps.Keys(badFiles))) {
		f.Add(header + body[:min(len(body), 100)])
	}
	f.Fuzz(func(t *testing.T, file string) {
		e, err := sparse.ReadMatrixMarket[complex128](strings.NewReader(file))
		if err != nil || max(e.M, e.N) > 1<<16 {
			return
		}
		if p, err := e.Pattern(); err != nil || p.Len() != len(e.Values) || p.Len() > len(file) {
			t.Errorf("%d values of a %d×%d matrix gave the error %v", len(e.Values), e.M, e.N, err)
		}
	})
}
