// Package nvidia binds the CUDA driver, NVRTC, cuBLAS and cuSOLVER at run time.
//
// A library is a struct of functions. A field's tag names its symbol, or one
// symbol for each element type in the order of backend.Type.
package nvidia

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"sync"
)

// Ptr is an address in device memory.
type Ptr uint64

// Plus returns the address the given number of bytes past p.
func (p Ptr) Plus(bytes int) Ptr { return p + Ptr(bytes) }

// Handle is a pointer to an object that a library owns.
type Handle uintptr

// A Loader finds libraries.
type Loader struct {
	// Dir, if it holds a library, takes precedence over the system's search path.
	Dir string
	// Major is the newest major version of CUDA that the driver runs.
	Major int
}

// files names a library under CUDA 13 and under CUDA 12.
type files struct {
	linux, windows [2]string
	// needs has a pattern for each library that this one opens by name alone, with # for CUDA's version.
	needs []string
}

// find returns the files to try. If the library is in Dir, it loads what the library needs from
// there too, for the system looks among the libraries that are loaded before it searches its path.
func (l Loader) find(f files) []string {
	names, versions := f.linux[:], []string{"13", "12"}
	if runtime.GOOS == "windows" {
		names = f.windows[:]
	}
	if l.Major < 13 || names[0] == names[1] {
		names, versions = names[1:], versions[1:]
	}
	dir, err := filepath.Abs(l.Dir)
	for i, name := range names {
		if _, absent := os.Stat(filepath.Join(dir, name)); l.Dir == "" || err != nil || absent != nil {
			continue
		}
		for _, pattern := range f.needs {
			if found, _ := fs.Glob(os.DirFS(dir), strings.ReplaceAll(pattern, "#", versions[i])); len(found) > 0 {
				_, _ = open(filepath.Join(dir, found[0])) // if this fails, the library's own search says why
			}
		}
		return []string{filepath.Join(dir, name)}
	}
	return names
}

// loaded holds each library that has been bound, by its Loader and its first name.
var loaded sync.Map

// load binds every function of a library L, once, or says what to install.
func load[L any](l Loader, f files, remedy string) (*L, error) {
	key := struct {
		Loader
		name string
	}{l, f.linux[0]}
	if lib, ok := loaded.Load(key); ok {
		return lib.(*L), nil
	}
	var failures []error
	for _, name := range l.find(f) {
		lib := new(L)
		err := bind(lib, name)
		if err == nil {
			loaded.Store(key, lib)
			return lib, nil
		}
		failures = append(failures, err)
	}
	return nil, fmt.Errorf("backsolve: cuda: %s: %w", remedy, errors.Join(failures...))
}

func bind(lib any, file string) error {
	handle, err := open(file)
	if err != nil {
		return err
	}
	for name, fn := range functions(lib) {
		if err := register(fn.Addr().Interface(), handle, name); err != nil {
			return fmt.Errorf("%s lacks %s: %w", file, name, err)
		}
	}
	return nil
}

// functions returns the function fields of *lib by symbol.
func functions(lib any) map[string]reflect.Value {
	all := map[string]reflect.Value{}
	for field, value := range reflect.ValueOf(lib).Elem().Fields() {
		for i, name := range strings.Fields(field.Tag.Get("c")) {
			if value.Kind() == reflect.Array {
				all[name] = value.Index(i)
			} else {
				all[name] = value
			}
		}
	}
	return all
}

func toolkitRemedy(library string) string {
	return "cannot load " + library + "; install the CUDA Toolkit, version 12 or 13 and no newer than the driver, " +
		"and put its libraries on the system's search path or name their folder in Config.LibraryDir"
}
