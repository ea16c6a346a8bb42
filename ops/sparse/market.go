package sparse

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math/cmplx"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
	"github.com/backsolve/backsolve/ops"
)

// Entries lists the entries of an M×N matrix, counted from 0, as [NewPattern] and [New] take them.
type Entries[T ops.Number] struct {
	M, N       int
	Rows, Cols []int
	Values     []T
}

// Pattern returns [NewPattern] of the entries.
func (e *Entries[T]) Pattern() (*Pattern, error) { return NewPattern(e.M, e.N, e.Rows, e.Cols) }

// ReadMatrixMarket reads a matrix in the Matrix Market exchange format, as coordinates or as an array. The file of a symmetric,
// Hermitian or skew-symmetric matrix holds one triangle, and the result has both. A file of a pattern gives ones.
// An error names the line.
func ReadMatrixMarket[T ops.Number](r io.Reader) (*Entries[T], error) {
	m := marketReader[T]{lines: bufio.NewScanner(transform.NewReader(r, unicode.BOMOverride(unicode.UTF8.NewDecoder())))}
	err := m.read()
	if failed := m.lines.Err(); failed != nil {
		err, m.line = failed, m.line+1
	}
	if err != nil {
		return nil, fmt.Errorf("backsolve: ReadMatrixMarket: line %d: %w", max(m.line, 1), err)
	}
	return &m.Entries, nil
}

type marketReader[T ops.Number] struct {
	Entries[T]
	lines *bufio.Scanner
	line  int

	format, field, symmetry string
	side                    int // is the sign of row − column in the triangle that the file holds, or 0 until that is known
}

// numbersIn says how many numbers make a value of each field.
var numbersIn = map[string]int{"pattern": 0, "real": 1, "double": 1, "integer": 1, "complex": 2}

// mirrors gives, for each symmetry, the element (j, i) from the element (i, j).
var mirrors = map[string]func(complex128) complex128{
	"general":        nil,
	"symmetric":      func(x complex128) complex128 { return x },
	"hermitian":      cmplx.Conj,
	"skew-symmetric": func(x complex128) complex128 { return -x },
}

func (m *marketReader[T]) read() error {
	if err := m.readHeader(); err != nil {
		return err
	}
	count, err := m.readSize()
	if err != nil {
		return err
	}
	// An array runs down its columns, from the diagonal if it is a triangle.
	i, j := m.firstRow(0), 0
	for k := range count {
		words := m.next()
		switch {
		case words == nil:
			return fmt.Errorf("the file ends after %d of its %d entries", k, count)
		case m.format == "coordinate":
			err = m.readEntry(words)
		default:
			err = m.add(i, j, words)
			if i++; i == m.M {
				i, j = m.firstRow(j+1), j+1
			}
		}
		if err != nil {
			return err
		}
	}
	if m.next() != nil {
		return fmt.Errorf("the file goes on after its %d entries", count)
	}
	return nil
}

// next returns the words of the next line that is neither blank nor a comment, or nil at the end.
func (m *marketReader[T]) next() []string {
	for m.lines.Scan() {
		m.line++
		if words := strings.Fields(m.lines.Text()); len(words) > 0 && (words[0][0] != '%' || m.format == "") {
			return words
		}
	}
	return nil
}

func (m *marketReader[T]) readHeader() error {
	words := strings.Fields(strings.ToLower(strings.Join(m.next(), " ")))
	if len(words) != 5 || strings.TrimLeft(words[0], "%") != "matrixmarket" || words[1] != "matrix" {
		return errors.New(`need a header such as "%%MatrixMarket matrix coordinate real general"`)
	}
	m.format, m.field, m.symmetry = words[2], words[3], words[4]
	_, isField := numbersIn[m.field]
	switch _, isSymmetry := mirrors[m.symmetry]; {
	case m.format != "coordinate" && (m.format != "array" || m.field == "pattern"):
		return fmt.Errorf("the format must be coordinate, or array for numbers; got %q", m.format)
	case !isField:
		return fmt.Errorf("the field must be real, integer, complex or pattern; got %q", m.field)
	case !isSymmetry:
		return fmt.Errorf("the symmetry must be general, symmetric, hermitian or skew-symmetric; got %q", m.symmetry)
	case m.field == "complex" && !backend.TypeOf[T]().IsComplex():
		return fmt.Errorf("the matrix is complex, and cannot be read as %v", backend.TypeOf[T]())
	}
	return nil
}

// readSize returns the number of entries that the file claims. Nothing is allocated for them until they are read.
func (m *marketReader[T]) readSize() (count int, err error) {
	words, sizes, what := m.next(), []*int{&m.M, &m.N, &count}, "rows, columns and entries"
	if m.format == "array" {
		sizes, what = sizes[:2], "rows and columns"
	}
	for i := 0; i < len(sizes) && err == nil && len(words) == len(sizes); i++ {
		var n uint64
		n, err = strconv.ParseUint(words[i], 10, 31)
		*sizes[i] = int(n)
	}
	switch {
	case err != nil || len(words) != len(sizes):
		return 0, fmt.Errorf("need the numbers of %s, each under 2³¹; got %q", what, strings.Join(words, " "))
	case m.symmetry != "general" && m.M != m.N:
		return 0, fmt.Errorf("a %s matrix must be square; got %d×%d", m.symmetry, m.M, m.N)
	case m.format == "array" && m.symmetry == "general":
		return m.M * m.N, nil
	case m.format == "array":
		rows := m.M - m.firstRow(0)
		return rows * (rows + 1) / 2, nil
	}
	return count, nil
}

func (m *marketReader[T]) firstRow(column int) int {
	switch m.symmetry {
	case "general":
		return 0
	case "skew-symmetric":
		return column + 1
	}
	return column
}

func (m *marketReader[T]) readEntry(words []string) error {
	if len(words) < 2 {
		return fmt.Errorf("need a row and a column, set off by blanks; got %q", words[0])
	}
	i, rowErr := strconv.Atoi(words[0])
	j, columnErr := strconv.Atoi(words[1])
	if rowErr != nil || columnErr != nil || i < 1 || i > m.M || j < 1 || j > m.N {
		return fmt.Errorf("need a row from 1 to %d and a column from 1 to %d; got %q and %q", m.M, m.N, words[0], words[1])
	}
	return m.add(i-1, j-1, words[2:])
}

// add lists the element (i, j), and its mirror image if the file leaves that out.
func (m *marketReader[T]) add(i, j int, words []string) error {
	x, err := m.parse(words)
	mirror, side := mirrors[m.symmetry], cmp.Compare(i, j)
	switch {
	case err != nil:
		return err
	case mirror == nil:
	case side == 0 && mirror(x) != x && !cmplx.IsNaN(x):
		return fmt.Errorf("a %s matrix cannot have %s on its diagonal", m.symmetry, strings.Join(words, " "))
	case side*m.side < 0:
		return fmt.Errorf("a %s file holds one triangle, but this one has entries in both; if it lists them all, call it general", m.symmetry)
	case side != 0:
		m.side = side
		m.list(j, i, mirror(x))
	}
	m.list(i, j, x)
	return nil
}

func (m *marketReader[T]) list(i, j int, x complex128) {
	m.Rows, m.Cols, m.Values = append(m.Rows, i), append(m.Cols, j), append(m.Values, scalar.New[T](real(x), imag(x)))
}

// fortranExponents are those of double precision.
var fortranExponents = strings.NewReplacer("D", "e", "d", "e")

func (m *marketReader[T]) parse(words []string) (complex128, error) {
	if len(words) != numbersIn[m.field] {
		return 0, fmt.Errorf("a %s value has %d numbers; got %q", m.field, numbersIn[m.field], strings.Join(words, " "))
	}
	parts, t := [2]float64{1, 0}, backend.TypeOf[T]().Real()
	for i, word := range words {
		var err error
		if parts[i], err = strconv.ParseFloat(fortranExponents.Replace(word), 8*t.Size()); err != nil {
			return 0, fmt.Errorf("%q is not a number that %v can hold, with a point for its decimal sign", word, t)
		}
	}
	return complex(parts[0], parts[1]), nil
}
