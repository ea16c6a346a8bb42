//go:build amd64 || arm64

package nvidia

import "github.com/ebitengine/purego"

func open(file string) (uintptr, error) {
	return purego.Dlopen(file, purego.RTLD_NOW|purego.RTLD_LOCAL)
}

func register(fn any, lib uintptr, name string) error {
	address, err := purego.Dlsym(lib, name)
	if err == nil {
		point(fn, address)
	}
	return err
}
