package dataio

import (
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"gorgonia.org/tensor"

	"github.com/backsolve/backsolve/internal/cpu/host"
	"github.com/backsolve/backsolve/internal/formula"
)

// extension ends the name of an array's file, in an archive too.
const extension = ".npy"

// Load reads the arrays of an .npz or .npy file, by name. That of "dir/x.npy" is "x".
//
// The tensors are row-major, and have the file's shapes and types, except that float16 becomes float32.
// Strings, records, dates and pickled objects are refused, and so is a file that is damaged or too large for memory.
func Load(file string) (arrays map[string]*tensor.Dense, err error) {
	defer formula.Catch("dataio.Load", &err)
	return formula.Must(load(file)), nil
}

func load(file string) (map[string]*tensor.Dense, error) {
	f, err := os.Open(file)
	if err != nil {
		return nil, err
	}
	defer f.Close() //nolint:errcheck // it was only read
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not an ordinary file", file)
	}
	arrays, err := read(io.NewSectionReader(f, 0, info.Size()), strings.TrimSuffix(filepath.Base(file), extension))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	return arrays, nil
}

// read tells an archive by its first bytes, as NumPy does. A lone array gets the given name.
func read(file *io.SectionReader, name string) (map[string]*tensor.Dense, error) {
	var start [2]byte
	if _, err := file.ReadAt(start[:], 0); err == nil && string(start[:]) == "PK" {
		return readArchive(file)
	}
	t, err := readArray(file, file.Size())
	if err != nil {
		return nil, fmt.Errorf("array %q: %w", name, err)
	}
	return map[string]*tensor.Dense{name: t}, nil
}

func readArchive(file *io.SectionReader) (map[string]*tensor.Dense, error) {
	archive, err := zip.NewReader(file, file.Size())
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) { // No name is used as a path.
		return nil, fmt.Errorf("the archive is cut short or damaged: %w", err)
	}
	arrays, total := map[string]*tensor.Dense{}, 0.0
	for _, member := range archive.File {
		total += float64(member.UncompressedSize64)
		if err := checkMemory(total); err != nil {
			return nil, fmt.Errorf("array %q: %w", strings.TrimSuffix(member.Name, extension), err)
		}
	}
	for _, member := range archive.File {
		name := strings.TrimSuffix(member.Name, extension)
		if arrays[name] != nil {
			return nil, fmt.Errorf("two arrays are named %q", name)
		}
		if arrays[name], err = readMember(member); err != nil {
			return nil, fmt.Errorf("array %q: %w", name, err)
		}
	}
	return arrays, nil
}

// readMember unpacks a member twice. The first pass keeps nothing, and proves the size and the checksum that the archive claims.
func readMember(member *zip.File) (*tensor.Dense, error) {
	var size int64
	r, err := member.Open()
	if err == nil {
		size, err = io.Copy(io.Discard, r)
		err = errors.Join(err, r.Close())
	}
	if err == nil {
		r, err = member.Open()
	}
	if err != nil {
		return nil, fmt.Errorf("it is damaged: %w", err)
	}
	defer r.Close() //nolint:errcheck // it was only read
	return readArray(r, size)
}

// checkMemory allows for a second copy of the stored bytes, which reordering or converting them takes.
func checkMemory(stored float64) error {
	if err := host.CheckMemory(2 * stored); err != nil {
		return fmt.Errorf("reading it %w", err)
	}
	return nil
}
