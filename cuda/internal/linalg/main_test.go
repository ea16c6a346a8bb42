package linalg

import (
	"errors"
	flags "flag"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/backsolve/backsolve/cuda/internal/device"
	"github.com/backsolve/backsolve/internal/cudatest"
	"github.com/backsolve/backsolve/internal/nvidia"
)

var everyArchitecture = flags.Bool("every-architecture", false, "compile each kernel for every architecture, and not for the newest and one other")

// architectures are those after sm_75, for which the emulator compiles all that it runs.
var architectures = []int{80, 86, 87, 89, 90, 100, 103, 110, 120}

var libraryRoutines = []string{
	"cublasGemmStridedBatched", "cublasTrsm", "cublasTrsmBatched", "cublasGetrfBatched",
	"cusolverDnXgetrf", "cusolverDnXpotrf", "cusolverDnPotrfBatched", "cusolverDnXgeqrf", "cusolverDnXsyevd", "cusolverDnXgesvd",
}

// reached is what the tests have run.
var reached = struct {
	sync.Mutex
	routines map[string]bool
	kernels  map[device.Code]bool
}{routines: map[string]bool{}, kernels: map[device.Code]bool{}}

func noteReached(d *device.Device) {
	reached.Lock()
	defer reached.Unlock()
	for _, name := range d.Routines() {
		reached.routines[name] = true
	}
	for _, k := range d.Kernels() {
		reached.kernels[k] = true
	}
}

// TestMain follows a whole run on a device with the checks that need all its kernels.
func TestMain(m *testing.M) {
	status := m.Run()
	whole := strings.Trim(flags.Lookup("test.run").Value.String(), ".") == "" && flags.Lookup("test.skip").Value.String() == ""
	if len(reached.kernels) > 0 && whole {
		if err := errors.Join(checkCoverage(), compileElsewhere()); err != nil {
			fmt.Println("FAIL:", err)
			status = 1
		}
	}
	os.Exit(status)
}

func checkCoverage() (err error) {
	kernels, _ := fs.Glob(sources, "kernels/*.cu")
	for _, name := range append(kernels, libraryRoutines...) {
		if !reached.routines[path.Base(name)] {
			err = errors.Join(err, fmt.Errorf("no test ran %s", name))
		}
	}
	return err
}

// compileElsewhere compiles a form of each kernel for later architectures, and under CUDA 12.
func compileElsewhere() (err error) {
	kernels := slices.SortedFunc(maps.Keys(reached.kernels), func(a, b device.Code) int {
		return strings.Compare(b.Name+b.Defines, a.Name+a.Defines)
	})
	current, old := cudatest.Compilers()
	compile := func(lib func() (*nvidia.NVRTC, error), k device.Code, architecture int) error {
		nvrtc, err := lib()
		if err != nil || nvrtc == nil {
			return err
		}
		compiler, err := nvrtc.For(architecture)
		if err != nil {
			return err
		}
		compiler.Strict = true
		_, err = compiler.Compile(fmt.Sprintf("%s for sm_%d", k.Name, architecture), k.Defines+k.Source)
		return err
	}
	for i, k := range kernels {
		first := i == 0 || kernels[i-1].Name != k.Name
		for j, architecture := range architectures {
			if first && (*everyArchitecture || architecture == 120 || j == i%(len(architectures)-1)) {
				err = errors.Join(err, compile(current, k, architecture))
			}
		}
		if first {
			err = errors.Join(err, compile(old, k, 75))
		}
	}
	return err
}
