//go:build !((linux || windows) && (amd64 || arm64))

package nvidia

import "errors"

var errPlatform = errors.New("CUDA runs only on Linux and Windows, on amd64 and arm64")

func open(string) (uintptr, error) { return 0, errPlatform }

func register(any, uintptr, string) error { return errPlatform }
