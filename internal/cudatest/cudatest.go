// Package cudatest finds a device for tests: a GPU if there is one, and otherwise an emulator.
//
// The emulator stands in for NVIDIA's four libraries, so the engine under test is unchanged.
// It needs Linux, g++, and a CUDA toolkit named by BACKSOLVE_CUDA_TOOLKIT. See docs/gpu.md.
package cudatest

import (
	"cmp"
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/backsolve/backsolve/internal/nvidia"
)

const (
	toolkitVariable = "BACKSOLVE_CUDA_TOOLKIT"
	// An older toolkit, under which a form of each kernel is compiled too.
	oldToolkitVariable = "BACKSOLVE_CUDA_OLD_TOOLKIT"
	// If this is set, the system must have a GPU, so that a run cannot pass by skipping.
	requiredVariable = "BACKSOLVE_CUDA_REQUIRED"
	// If this is set, the emulator's first device has an H100's limits, and tests take the sizes that they take on a GPU.
	h100Variable = "BACKSOLVE_CUDA_EMULATE_H100"
)

// The emulator's devices.
const (
	Cramped = iota // compute capability 7.5, with limits so low that modest matrices take every path
	Roomy          // the limits of an H100
	Future         // newer than NVRTC knows
	Ancient        // too old for the engine
	Idle           // does no work, so that the host's share can be timed
)

// A Target holds the fields of a cuda.Config that lead to a device.
type Target struct {
	LibraryDir, CacheDir string
	Emulated             bool
}

// Reduced reports whether tests should take small sizes, as they do on the cramped emulator.
func (t Target) Reduced() bool { return t.Emulated && os.Getenv(h100Variable) == "" }

// Unpooled reports whether tests should turn the memory pool off, so that each array's true end is checked.
// On a GPU that makes every release wait for the device, so it is done only on request.
func (t Target) Unpooled() bool { return t.Reduced() || os.Getenv("BACKSOLVE_CUDA_UNPOOLED") == "1" }

// Find returns the GPU or else the emulator, or skips the test.
func Find(t testing.TB) Target {
	t.Helper()
	name, err := systemGPU()
	required := os.Getenv(requiredVariable) != ""
	switch {
	case err != nil && required:
		t.Fatal(err)
	case err != nil || isEmulated(name):
		return Emulator(t)
	case os.Getenv(toolkitVariable) != "":
		_, lib := Toolkit(t)
		return Target{LibraryDir: lib}
	}
	if _, err := (nvidia.Loader{Major: 13}).NVRTC(); err != nil && !required {
		t.Skip(err)
	}
	return Target{}
}

// systemGPU returns the name of the first device of the driver on the system's search path.
var systemGPU = sync.OnceValues(func() (string, error) {
	driver, err := nvidia.Loader{}.Driver()
	if err != nil {
		return "", err
	}
	var id int32
	var name [256]byte
	err = cmp.Or(driver.Err(driver.Init(0), "starting the driver"), driver.Err(driver.Device(&id, 0), "opening the first GPU"),
		driver.Err(driver.DeviceName(&name[0], int32(len(name)), id), "reading its name"))
	return string(name[:]), err
})

func isEmulated(name string) bool { return strings.HasPrefix(name, "emulated") }

// Toolkit returns the folders of NVIDIA's headers and libraries, or skips the test.
func Toolkit(t testing.TB) (include, lib string) {
	t.Helper()
	if os.Getenv(toolkitVariable) == "" {
		t.Skipf("needs a CUDA toolkit, named by %s; .ci/run cuda installs one and runs this", toolkitVariable)
	}
	include, lib, err := toolkit(toolkitVariable)
	if err != nil {
		t.Fatal(err)
	}
	return include, lib
}

func toolkit(variable string) (include, lib string, err error) {
	// NVIDIA's installer and conda-forge agree on this layout.
	root := os.Getenv(variable)
	found, _ := filepath.Glob(filepath.Join(root, "targets", "*", "include", "cusolverDn.h"))
	if len(found) == 0 || !filepath.IsAbs(root) {
		return "", "", fmt.Errorf("%s=%s is not the absolute path of a toolkit with targets/*/include/cusolverDn.h", variable, root)
	}
	include = filepath.Dir(found[0])
	return include, filepath.Join(filepath.Dir(include), "lib"), nil
}

// Compilers returns functions that load NVIDIA's own NVRTC from each toolkit, or give nil if that is not named.
func Compilers() (current, old func() (*nvidia.NVRTC, error)) {
	of := func(variable string) func() (*nvidia.NVRTC, error) {
		return sync.OnceValues(func() (*nvidia.NVRTC, error) {
			_, lib, err := toolkit(variable)
			if os.Getenv(variable) == "" {
				return nil, nil
			} else if err != nil {
				return nil, err
			}
			return nvidia.Loader{Dir: lib, Major: 13}.NVRTC()
		})
	}
	return of(toolkitVariable), of(oldToolkitVariable)
}

//go:embed emulator
var sources embed.FS

var building sync.Mutex

// Emulator returns the emulator, or skips the test.
func Emulator(t testing.TB) Target {
	t.Helper()
	if name, _ := systemGPU(); isEmulated(name) {
		return Target{Emulated: true}
	}
	Toolkit(t)
	target, err := Build()
	if err != nil {
		t.Fatalf("building the emulator: %v", err)
	}
	return target
}

// Build returns the emulator, which it builds once into the user's cache folder.
func Build() (Target, error) {
	include, lib, err := toolkit(toolkitVariable)
	cache, noCache := os.UserCacheDir()
	if err := errors.Join(err, noCache); err != nil {
		return Target{}, err
	}
	building.Lock()
	defer building.Unlock()
	// Compiled kernels outlast any change to the emulator but one to how they are compiled.
	home := filepath.Join(cache, "backsolve", "emulator-"+version(lib, "*"))
	kernels := filepath.Join(cache, "backsolve", "emulated-kernels-"+version(lib, "kernel.h", "compiler.h"))
	return Target{LibraryDir: home, CacheDir: kernels, Emulated: true}, errors.Join(os.MkdirAll(kernels, 0o700), build(home, kernels, include, lib))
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
