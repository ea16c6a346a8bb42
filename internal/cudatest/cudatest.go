// Package cudatest finds a device for tests: a GPU if there is one, and otherwise an emulator.
//
// The emulator stands in for NVIDIA's four libraries, so the engine under test is unchanged.
// It needs Linux, g++, and a CUDA toolkit named by BACKSOLVE_CUDA_TOOLKIT. See docs/gpu.md.
package cudatest

import (
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/backsolve/backsolve/internal/nvidia"
)

const toolkitVariable = "BACKSOLVE_CUDA_TOOLKIT"

// The emulator's devices.
const (
	Cramped = iota // compute capability 7.5, with limits so low that modest matrices take every path
	Roomy          // the limits of an H100
	Future         // newer than NVRTC knows
	Ancient        // too old for the engine
)

// A Target holds the fields of a cuda.Config that lead to a device.
type Target struct {
	LibraryDir, CacheDir string
	Emulated             bool
}

// Find returns the GPU or else the emulator, or skips the test.
func Find(t testing.TB) Target {
	t.Helper()
	if !hasGPU() {
		return Emulator(t)
	}
	var target Target
	if os.Getenv(toolkitVariable) != "" {
		_, target.LibraryDir = Toolkit(t)
	} else if _, err := (nvidia.Loader{Major: 13}).NVRTC(); err != nil {
		t.Skip(err)
	}
	return target
}

var hasGPU = sync.OnceValue(func() bool {
	var count int32
	driver, err := nvidia.Loader{}.Driver()
	return err == nil && driver.Init(0) == nvidia.Success && driver.DeviceCount(&count) == nvidia.Success && count > 0
})

// Toolkit returns the folders of NVIDIA's headers and libraries, or skips the test.
func Toolkit(t testing.TB) (include, lib string) {
	t.Helper()
	root := os.Getenv(toolkitVariable)
	if root == "" {
		t.Skipf("needs a CUDA toolkit, named by %s; .ci/run cuda installs one and runs this", toolkitVariable)
	}
	// NVIDIA's installer and conda-forge agree on this layout.
	found, _ := filepath.Glob(filepath.Join(root, "targets", "*", "include", "cusolverDn.h"))
	if len(found) == 0 || !filepath.IsAbs(root) {
		t.Fatalf("%s=%s is not the absolute path of a toolkit with targets/*/include/cusolverDn.h", toolkitVariable, root)
	}
	include = filepath.Dir(found[0])
	return include, filepath.Join(filepath.Dir(include), "lib")
}

//go:embed emulator
var sources embed.FS

var building sync.Mutex

// Emulator returns the emulator, which it builds once into the user's cache folder, or skips the test.
func Emulator(t testing.TB) Target {
	t.Helper()
	include, lib := Toolkit(t)
	building.Lock()
	defer building.Unlock()
	cache, err := os.UserCacheDir()
	if err != nil {
		t.Fatal(err)
	}
	// Compiled kernels outlast any change to the emulator but one to how they are compiled.
	home := filepath.Join(cache, "backsolve", "emulator-"+version(lib, "*"))
	kernels := filepath.Join(cache, "backsolve", "emulated-kernels-"+version(lib, "kernel.h", "compiler.h"))
	if err := errors.Join(os.MkdirAll(kernels, 0o700), build(home, kernels, include, lib)); err != nil {
		t.Fatalf("building the emulator: %v", err)
	}
	return Target{LibraryDir: home, CacheDir: kernels, Emulated: true}
}

// version is a hash of a toolkit's folder and some of the emulator's files.
func version(lib string, patterns ...string) string {
	hash := sha256.New()
	hash.Write([]byte(lib))
	for _, pattern := range patterns {
		names, _ := fs.Glob(sources, "emulator/"+pattern)
		for _, name := range names {
			text, _ := sources.ReadFile(name)
			hash.Write(text)
		}
	}
	return fmt.Sprintf("%.8x", hash.Sum(nil))
}

func build(home, kernels, include, lib string) (err error) {
	if _, err := os.Stat(home); err == nil {
		return nil
	}

	// Another package's tests may be building it too, so it appears by one rename.
	draft := fmt.Sprintf("%s.%d", home, os.Getpid())
	defer func() { err = errors.Join(err, os.RemoveAll(draft)) }()
	files, _ := fs.Sub(sources, "emulator")
	if err := os.CopyFS(draft, files); err != nil {
		return err
	}
	compile := exec.Command("g++", "-std=c++17", "-O2", "-Wall", "-Werror", "-U_FORTIFY_SOURCE", "-fcf-protection=none",
		"-shared", "-fPIC", "-Wl,-Bsymbolic,-soname,libemulator.so", "-isystem", include,
		fmt.Sprintf("-DHOME=%q", home), fmt.Sprintf("-DKERNELS=%q", kernels), fmt.Sprintf("-DTOOLKIT=%q", lib),
		"emulator.cpp", "-o", "libcuda.so.1", "-ldl")
	compile.Dir = draft
	if out, err := compile.CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, out)
	}
	for _, name := range []string{"libnvrtc.so.12", "libcublas.so.12", "libcusolver.so.11"} {
		if err := os.Symlink("libcuda.so.1", filepath.Join(draft, name)); err != nil {
			return err
		}
	}
	if err := os.Rename(draft, home); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}
