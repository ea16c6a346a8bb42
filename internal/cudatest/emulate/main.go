// Command emulate runs a built program with the emulator as the system's GPU.
//
//	BACKSOLVE_CUDA_TOOLKIT=/path/to/toolkit go run ./internal/cudatest/emulate PROGRAM [ARGUMENT ...]
package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/backsolve/backsolve/internal/cudatest"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "emulate:", err)
		os.Exit(1)
	}
}

func run(args []string) (err error) {
	if len(args) == 0 {
		return errors.New("name a program to run")
	}
	emulator, err := cudatest.Build()
	if err != nil {
		return err
	}
	// The program's default cache must be the emulator's, since a real driver could not load what goes there.
	cache, err := os.MkdirTemp("", "emulate")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(cache)) }()
	own := filepath.Join(cache, "backsolve")
	if err := errors.Join(os.Mkdir(own, 0o700), os.Symlink(emulator.CacheDir, filepath.Join(own, "cuda"))); err != nil {
		return err
	}
	program := exec.Command(args[0], args[1:]...)
	program.Env = append(os.Environ(), "LD_LIBRARY_PATH="+emulator.LibraryDir, "XDG_CACHE_HOME="+cache)
	program.Stdin, program.Stdout, program.Stderr = os.Stdin, os.Stdout, os.Stderr
	return program.Run()
}
