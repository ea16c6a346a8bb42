package nvidia_test

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/backsolve/backsolve/internal/cudatest"
	"github.com/backsolve/backsolve/internal/nvidia"
)

const folderVariable = "BACKSOLVE_TEST_LIBRARY_DIR"

// inNewProcess runs body in a process that has loaded nothing, with the folder that prepare returns.
func inNewProcess(t *testing.T, prepare func() string, body func(nvidia.Loader) error) {
	t.Helper()
	if dir := os.Getenv(folderVariable); dir != "" {
		if err := body(nvidia.Loader{Dir: dir, Major: 13}); err != nil {
			t.Fatal(err)
		}
		return
	}
	child := exec.Command(os.Args[0], "-test.timeout=2m", "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), folderVariable+"="+prepare(), "LD_LIBRARY_PATH=")
	if out, err := child.CombinedOutput(); err != nil {
		t.Errorf("%v\n%.2000s", err, out)
	}
}

func compileSomething(l nvidia.Loader) error {
	lib, err := l.NVRTC()
	if err != nil {
		return err
	}
	compiler, err := lib.For(75)
	if err != nil {
		return err
	}
	_, err = compiler.Compile("nothing.cu", "__global__ void run() {}")
	return err
}

func TestSignalsSurviveTheFirstCompilation(t *testing.T) {
	_, lib := cudatest.Toolkit(t)
	inNewProcess(t, func() string { return lib }, func(l nvidia.Loader) error {
		caught, signals := make(chan os.Signal, 1), []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGXFSZ}
		for _, s := range signals {
			signal.Notify(caught, s)
		}
		err := compileSomething(l)
		for _, s := range signals {
			err = errors.Join(err, syscall.Tgkill(os.Getpid(), syscall.Gettid(), s))
			<-caught
		}
		return err
	})
}

// In NVIDIA's wheel, NVRTC does not say where its built-ins are.
func TestLibraryDirHoldsTheBuiltins(t *testing.T) {
	_, lib := cudatest.Toolkit(t)
	inNewProcess(t, func() string {
		dir := t.TempDir()
		builtins, _ := filepath.Glob(filepath.Join(lib, "libnvrtc-builtins.so*"))
		compilers, _ := filepath.Glob(filepath.Join(lib, "libnvrtc.so.1?"))
		code, err := os.ReadFile(compilers[0])
		code = bytes.ReplaceAll(code, []byte("$ORIGIN"), []byte("/absent"))
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, filepath.Base(compilers[0])), code, 0o600))
		for _, file := range builtins {
			err = errors.Join(err, os.Symlink(file, filepath.Join(dir, filepath.Base(file))))
		}
		if err != nil {
			t.Fatal(err)
		}
		return dir
	}, compileSomething)
}
