//go:build amd64 || arm64

package nvidia

import (
	"fmt"
	"path/filepath"

	"golang.org/x/sys/windows"
)

func open(file string) (uintptr, error) {
	var flags uintptr
	if filepath.IsAbs(file) {
		flags = windows.LOAD_WITH_ALTERED_SEARCH_PATH // its own dependencies lie beside it
	}
	lib, err := windows.LoadLibraryEx(file, 0, flags)
	if err != nil {
		return 0, fmt.Errorf("%s: %w", file, err)
	}
	return uintptr(lib), nil
}

func register(fn any, lib uintptr, name string) error {
	address, err := windows.GetProcAddress(windows.Handle(lib), name)
	if err == nil {
		point(fn, address)
	}
	return err
}
