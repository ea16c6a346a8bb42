package dataio

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"reflect"
	"slices"
	"strings"

	"codeberg.org/sbinet/npyio/npy"
	"gorgonia.org/tensor"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/shape"
)

// elementTypes has, under NumPy's code for each type, its bytes in a file and its reader.
var elementTypes = map[string]struct {
	bytes int
	read  func(*npy.Reader) (*tensor.Dense, error)
}{
	"b1": {1, readBools},
	"i1": {1, readAs[int8]}, "i2": {2, readAs[int16]}, "i4": {4, readAs[int32]}, "i8": {8, readAs[int64]},
	"u1": {1, readAs[uint8]}, "u2": {2, readAs[uint16]}, "u4": {4, readAs[uint32]}, "u8": {8, readAs[uint64]},
	"f2": {2, readHalves}, "f4": {4, readAs[float32]}, "f8": {8, readAs[float64]},
	"c8": {8, readAs[complex64]}, "c16": {16, readAs[complex128]},
}

// readArray reads an .npy file that is known to have size bytes.
func readArray(source io.Reader, size int64) (*tensor.Dense, error) {
	r, headerBytes, err := readHeader(bufio.NewReader(source), size)
	if err != nil {
		return nil, err
	}
	header := r.Header.Descr
	order, code := "", strings.Trim(header.Type, "'")
	if code != "" {
		order, code = code[:1], code[1:]
	}
	element, known := elementTypes[code]
	if !known || header.Type != "'"+order+code+"'" || order != "<" && order != ">" && (order != "|" || element.bytes > 1) {
		return nil, fmt.Errorf("it has type %.60q; need booleans, integers, or real or complex floats of up to double precision", strings.Trim(header.Type, "'"))
	}
	span := float64(element.bytes) // A float cannot wrap around.
	for _, n := range header.Shape {
		span *= float64(max(n, 1))
	}
	if span > math.MaxInt/2 || slices.ContainsFunc(header.Shape, func(n int) bool { return n < 0 }) {
		return nil, fmt.Errorf("its header claims the impossible shape %s", shape.String(header.Shape))
	}
	if claimed, held := int64(shape.Size(header.Shape)*element.bytes), size-headerBytes; claimed != held {
		return nil, fmt.Errorf("its header claims shape %s, which takes %d bytes, but it holds %d", shape.String(header.Shape), claimed, held)
	}
	if err := checkMemory(float64(size)); err != nil {
		return nil, err
	}
	return element.read(r)
}

var errHeader = errors.New("its header is damaged")

// readHeader also returns the header's length. It guards npyio, which allocates
// whatever length is claimed, and indexes past the ends of a damaged header.
func readHeader(source *bufio.Reader, size int64) (r *npy.Reader, length int64, err error) {
	start, _ := source.Peek(12)
	switch {
	case len(start) < 12 || !bytes.HasPrefix(start, npy.Magic[:]):
		return nil, 0, errors.New("it is not in NumPy's format")
	case start[6] == 1:
		length = 10 + int64(binary.LittleEndian.Uint16(start[8:]))
	case start[6] == 2:
		length = 12 + int64(binary.LittleEndian.Uint32(start[8:]))
	default:
		return nil, 0, fmt.Errorf("it has version %d of NumPy's format; arrays of numbers have 1 or 2", start[6])
	}
	if length > min(size, 1<<17) { // One for an array of numbers has some hundred bytes.
		return nil, 0, fmt.Errorf("its header claims to take %d bytes of %d", length, size)
	}
	defer func() {
		if recover() != nil {
			err = errHeader
		}
	}()
	if r, err = npy.NewReader(source); err != nil {
		return nil, 0, fmt.Errorf("%w: %.80q", errHeader, err.Error())
	}
	return r, length, nil
}

func readAs[T any](r *npy.Reader) (*tensor.Dense, error) {
	var data []T
	if err := r.Read(&data); err != nil {
		return nil, err
	}
	return arranged(data, r.Header), nil
}

// readBools takes any byte but 0 for true, as NumPy does and npyio does not.
func readBools(r *npy.Reader) (*tensor.Dense, error) {
	r.Header.Descr.Type = "'|u1'"
	return readConverted(r, func(b uint8) bool { return b != 0 })
}

// readHalves widens IEEE 754's binary16 itself, since npyio loses the subnormal numbers, which start at 6·10⁻⁵.
func readHalves(r *npy.Reader) (*tensor.Dense, error) {
	r.Header.Descr.Type = strings.Replace(r.Header.Descr.Type, "f", "u", 1)
	return readConverted(r, func(half uint16) float32 {
		sign, rest := uint32(half>>15)<<31, uint32(half&0x7fff)<<13
		if half&0x7c00 == 0x7c00 { // It is infinite or NaN.
			return math.Float32frombits(sign | rest | 0xff<<23)
		}
		return math.Float32frombits(sign|rest) * 0x1p112 // The biases of the exponents differ by 112.
	})
}

func readConverted[From, To any](r *npy.Reader, convert func(From) To) (*tensor.Dense, error) {
	var stored []From
	if err := r.Read(&stored); err != nil {
		return nil, err
	}
	data := make([]To, len(stored))
	for i, x := range stored {
		data[i] = convert(x)
	}
	return arranged(data, r.Header), nil
}

// arranged returns a file's elements as a row-major tensor.
func arranged[T any](data []T, header npy.Header) *tensor.Dense {
	s := header.Descr.Shape
	switch {
	case len(s) == 0:
		return tensor.New(tensor.FromScalar(data[0]))
	case len(data) == 0: // The tensor package panics on an empty backing slice.
		return tensor.New(tensor.Of(tensor.Dtype{Type: reflect.TypeFor[T]()}), tensor.WithShape(s...))
	case header.Descr.Fortran:
		data = appendRowMajor(make([]T, 0, len(data)), data, s, 1)
	}
	return tensor.New(tensor.WithShape(s...), tensor.WithBacking(data))
}

// appendRowMajor appends the elements of a column-major array whose first axis has the given stride.
func appendRowMajor[T any](to, from []T, s []int, stride int) []T {
	if len(s) == 0 {
		return append(to, from[0])
	}
	for i := range s[0] {
		to = appendRowMajor(to, from[i*stride:], s[1:], stride*s[0])
	}
	return to
}

// writeArray writes an .npy file of version 1. npyio's writer takes its shape from nested slices, which an array is not.
func writeArray(w io.Writer, a backend.Array) error {
	order, kind, lengths := "<", "f", ""
	if binary.NativeEndian.Uint16([]byte{0, 1}) == 1 {
		order = ">"
	}
	if a.Type.IsComplex() {
		kind = "c"
	}
	for _, n := range a.Shape {
		lengths += fmt.Sprintf("%d, ", n)
	}
	text := fmt.Sprintf("{'descr': '%s%s%d', 'fortran_order': False, 'shape': (%s), }", order, kind, a.Type.Size(), strings.TrimSuffix(lengths, " "))
	text += strings.Repeat(" ", 63-(10+len(text))%64) + "\n" // The elements start at a multiple of 64 bytes.
	header := binary.LittleEndian.AppendUint16(slices.Concat(npy.Magic[:], []byte{1, 0}), uint16(len(text)))
	if _, err := w.Write(append(header, text...)); err != nil {
		return err
	}
	_, err := w.Write(a.Host)
	return err
}
