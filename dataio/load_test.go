package dataio

import (
	"archive/zip"
	"bytes"
	"compress/flate"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/shape"
)

// NumPy wrote the files in testdata, by make.py there.

func TestEveryTypeOrderAndEndianness(t *testing.T) {
	arrays := formula.Must(Load("testdata/types.npz"))
	for code, want := range map[string]string{
		"b1": "bool", "i1": "int8", "i2": "int16", "i4": "int32", "i8": "int64", "u1": "uint8", "u2": "uint16", "u4": "uint32", "u8": "uint64",
		"f2": "float32", "f4": "float32", "f8": "float64", "c8": "complex64", "c16": "complex128",
	} {
		for _, layout := range []string{" little C", " big F"} {
			got := arrays[code+layout]
			if got.Dtype().String() != want || !slices.Equal(got.Shape(), []int{2, 3, 4}) {
				t.Fatalf("%s%s is %v of shape %v", code, layout, got.Dtype(), got.Shape())
			}
			for i := range 24 {
				x := float64(i)
				want := map[byte]any{'b': i%3 == 0, 'u': i, 'i': i - 5, 'f': x/4 - 1, 'c': complex(x, 0-2*x)}[code[0]]
				if element := formula.Must(got.At(i/12, i/4%3, i%4)); fmt.Sprint(element) != fmt.Sprint(want) {
					t.Fatalf("element %d of %s%s is %v, want %v", i, code, layout, element, want)
				}
			}
		}
	}
}

func TestShapesAndOddElements(t *testing.T) {
	arrays := formula.Must(Load("testdata/shapes.npz"))
	arrays["version2"] = formula.Must(Load("testdata/version2.npy"))["version2"]
	for name, want := range map[string]struct {
		shape []int
		data  any
	}{
		"scalar": {nil, 2.5}, "flag": {nil, true}, "count": {nil, int64(7)}, "one": {[]int{1}, []float64{1.5}},
		"empty": {[]int{0, 3}, tensor.Float64}, "no_ints": {[]int{0}, tensor.Int32}, "version2": {[]int{3}, counting(3)},
		"halves": {[]int{4}, []float32{0x1p-24, -503 * 0x1p-24, 65504, float32(math.Inf(-1))}},
		"mask":   {[]int{3}, []bool{false, true, true}}, "größe/層 1.npy": {[]int{2}, []float64{1, 2}},
	} {
		var got any = arrays[name].Dtype() // An empty tensor has no Data.
		if shape.Size(want.shape) > 0 {
			got = arrays[name].Data()
		}
		if !slices.Equal(arrays[name].Shape(), want.shape) || !reflect.DeepEqual(got, want.data) {
			t.Errorf("%s is %v, of shape %v", name, got, arrays[name].Shape())
		}
	}
}

func TestLoadedArraysServeAsInputs(t *testing.T) {
	arrays, g := formula.Must(Load("testdata/shapes.npz")), G.NewGraph()
	input := func(name string) *G.Node { return G.NodeFromAny(g, arrays[name], G.WithName(name)) }
	arrays["counts"] = formula.Must(Load("testdata/types.npz"))["i8 big F"] // It counts from −5.
	table := G.Must(backsolve.Input(g, "table", counting(19)))
	indices := G.Must(backsolve.Index(G.Must(backsolve.Index(input("counts"), 0, 1)), 0, 0))
	sum := G.Must(backsolve.Sum(G.Must(backsolve.Mul(input("scalar"), G.Must(backsolve.Take(table, 0, indices))))))
	sum = G.Must(backsolve.Add(sum, G.Must(backsolve.Sum(input("empty")))))
	formula.Check(formula.Must(backsolve.NewMachine(g, backsolve.MachineConfig{Outputs: G.Nodes{sum}})).RunAll())
	if got := sum.Value().Data(); got != 2.5*(7+8+9+10) {
		t.Errorf("got %v", got)
	}
}

func TestOtherTypesAreRefused(t *testing.T) {
	for name, want := range map[string]string{"strings": "<U1", "records": "[('a'", "objects": "|O"} {
		_, err := Load("testdata/" + name + ".npy")
		wantError(t, err, `array "`+name+`"`, want)
	}
}

func readBytes(file []byte) (map[string]*tensor.Dense, error) {
	return read(io.NewSectionReader(bytes.NewReader(file), 0, int64(len(file))), "x")
}

// claiming returns a file with 8 bytes of elements, whatever its shape.
func claiming(s string) []byte {
	header := "{'descr': '<f8', 'fortran_order': False, 'shape': " + s + ", }\n"
	return append([]byte{0x93, 'N', 'U', 'M', 'P', 'Y', 1, 0, byte(len(header)), 0}, header+"12345678"...)
}

// zipped returns an archive whose directory overstates a compressed member's size by extra.
func zipped(content []byte, extra uint64, names ...string) []byte {
	var packed, file bytes.Buffer
	packer := formula.Must(flate.NewWriter(&packed, flate.BestSpeed))
	formula.Must(packer.Write(content))
	formula.Check(packer.Close())
	archive := zip.NewWriter(&file)
	for _, name := range names {
		formula.Must(formula.Must(archive.CreateRaw(&zip.FileHeader{Name: name, Method: zip.Deflate, CRC32: crc32.ChecksumIEEE(content),
			CompressedSize64: uint64(packed.Len()), UncompressedSize64: uint64(len(content)) + extra})).Write(packed.Bytes()))
	}
	formula.Check(archive.Close())
	return file.Bytes()
}

func TestFalseClaimsAllocateNothing(t *testing.T) {
	large := claiming("(10000001,)")
	for _, c := range []struct {
		file []byte
		want string
	}{
		{large, "80000008 bytes, but it holds 8"},
		{claiming("(0,)"), "0 bytes, but it holds 8"},
		{claiming("(-1, -1)"), "impossible"},
		{claiming("(2305843009213693953,)"), ""}, // Its bytes wrap around to 8.
		{claiming(""), "damaged"},
		{[]byte("\x93NUMPY\x02\x00\xff\xff\xff\x7f{"), "claims to take"},
		{zipped(large, 0, "x.npy"), "but it holds 8"},
		{zipped(large, 8e7, "x.npy"), "damaged"},
		{zipped(large, 1<<60, "x.npy"), " GB"},
		{zipped(claiming("()"), 0, "x.npy", "x"), "two arrays"},
		{nil, "not in NumPy's format"},
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := readBytes(c.file)
		runtime.ReadMemStats(&after)
		if wantError(t, err, `"x"`, c.want); after.TotalAlloc-before.TotalAlloc > 1<<20 {
			t.Errorf("%v took %d bytes", err, after.TotalAlloc-before.TotalAlloc)
		}
	}
}

func TestEveryCutIsRefused(t *testing.T) {
	for _, name := range []string{"matrix.npy", "model.npz"} {
		file := formula.Must(os.ReadFile("testdata/" + name))
		for end := range file {
			if _, err := readBytes(file[:end]); err == nil {
				t.Errorf("the first %d bytes of %s load", end, name)
			}
		}
	}
}

// FuzzLoad checks that nothing panics, and that each tensor has the memory that its shape needs.
func FuzzLoad(f *testing.F) {
	for _, name := range formula.Must(filepath.Glob("testdata/*.np?")) {
		if !strings.Contains(name, "types") {
			f.Add(formula.Must(os.ReadFile(name)))
		}
	}
	f.Add(zipped(claiming("(1, 1)"), 0, "x.npy"))
	for _, member := range formula.Must(zip.OpenReader("testdata/types.npz")).File { // Checksums keep changes out of archives.
		f.Add(formula.Must(io.ReadAll(formula.Must(member.Open()))))
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		arrays, _ := readBytes(file)
		for name, a := range arrays {
			if len(a.Raw) != shape.Size(a.Shape())*int(a.Dtype().Size()) {
				t.Errorf("%q has shape %v, type %v and %d bytes", name, a.Shape(), a.Dtype(), len(a.Raw))
			}
		}
	})
}
