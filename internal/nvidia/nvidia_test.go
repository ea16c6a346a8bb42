package nvidia_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/backsolve/backsolve/internal/cudatest"
	"github.com/backsolve/backsolve/internal/nvidia"
)

func TestEverySymbolResolves(t *testing.T) {
	_, lib := cudatest.Toolkit(t)
	stub := t.TempDir() // the toolkit's stub exports what the driver does
	if err := os.Symlink(filepath.Join(lib, "stubs", "libcuda.so"), filepath.Join(stub, "libcuda.so.1")); err != nil {
		t.Fatal(err)
	}
	toolkit := nvidia.Loader{Dir: lib, Major: 13}
	_, driver := nvidia.Loader{Dir: stub}.Driver()
	_, nvrtc := toolkit.NVRTC()
	_, blas := toolkit.BLAS()
	_, solver := toolkit.Solver()
	for _, err := range []error{driver, nvrtc, blas, solver} {
		if err != nil {
			t.Error(err)
		}
	}
}

func TestBrokenLibrarySaysWhatToInstall(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"libcublas.so.12", "cublas64_12.dll"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte("not a library"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if _, err := (nvidia.Loader{Dir: dir, Major: 12}).BLAS(); err == nil || !strings.Contains(err.Error(), "cuBLAS, which large matrices need; install") {
		t.Errorf("got %v", err)
	}
}

// matchers has a type for each kind of Go parameter, which says whether a C type is passed the same way.
const matchers = `
#include <cublas_v2.h>
#include <cuda.h>
#include <cusolverDn.h>
#include <nvrtc.h>
#include <string_view>
#include <type_traits>
using namespace std;
template <size_t N> struct Integer { template <class C> static constexpr bool is = (is_integral_v<C> || is_enum_v<C>) && sizeof(C) == N; };
template <class E> struct Exactly { template <class C> static constexpr bool is = is_same_v<C, E>; };
struct Pointer { template <class C> static constexpr bool is = is_pointer_v<C>; };
struct Ptr { template <class C> static constexpr bool is = is_pointer_v<C> || is_same_v<C, CUdeviceptr>; };
struct Handle { template <class C> static constexpr bool is = is_pointer_v<C> && is_class_v<remove_pointer_t<C>>; };
template <class M> struct To { template <class C> static constexpr bool is = is_pointer_v<C> && M::template is<remove_const_t<remove_pointer_t<C>>>; };
template <class Result, class... M, class R, class... C> constexpr bool same(R (*)(C...)) {
  return Result::template is<R> && (M::template is<C> && ...);
}
#define TEXT(name) #name
#define EXPANDED(name) string_view(TEXT(name))
`

func matcher(t reflect.Type) string {
	named := map[reflect.Type]string{
		reflect.TypeFor[nvidia.Ptr]():       "Ptr",
		reflect.TypeFor[nvidia.Handle]():    "Handle",
		reflect.TypeFor[nvidia.Result]():    "Exactly<CUresult>",
		reflect.TypeFor[nvidia.Attribute](): "Exactly<CUdevice_attribute>",
		reflect.TypeFor[nvidia.Operation](): "Exactly<cublasOperation_t>",
		reflect.TypeFor[nvidia.Fill]():      "Exactly<cublasFillMode_t>",
		reflect.TypeFor[nvidia.Diag]():      "Exactly<cublasDiagType_t>",
		reflect.TypeFor[nvidia.DataType]():  "Exactly<cudaDataType>",
		reflect.TypeFor[nvidia.EigMode]():   "Exactly<cusolverEigMode_t>",
		reflect.TypeFor[string]():           "Exactly<const char*>",
	}
	switch {
	case named[t] != "":
		return named[t]
	case t.Kind() == reflect.UnsafePointer:
		return "Pointer"
	case t.Kind() == reflect.Pointer:
		return "To<" + matcher(t.Elem()) + ">"
	}
	return fmt.Sprintf("Integer<%d>", t.Size())
}

func TestBindingsMatchTheHeaders(t *testing.T) {
	include, _ := cudatest.Toolkit(t)
	var program strings.Builder
	program.WriteString(matchers)
	for _, lib := range []any{new(nvidia.Driver), new(nvidia.NVRTC), new(nvidia.BLAS), new(nvidia.Solver)} {
		for name, fn := range nvidia.Functions(lib) {
			kinds := []string{matcher(fn.Type().Out(0))}
			for in := range fn.Type().Ins() {
				kinds = append(kinds, matcher(in))
			}
			fmt.Fprintf(&program, "static_assert(same<%s>(&%s));\n", strings.Join(kinds, ", "), name)
			fmt.Fprintf(&program, "static_assert(EXPANDED(%s) == %[1]q, \"the header uses a newer symbol\");\n", name)
		}
	}
	for name, value := range map[string]any{
		"CUDA_SUCCESS": nvidia.Success, "CUDA_ERROR_OUT_OF_MEMORY": nvidia.OutOfMemory,
		"NVRTC_SUCCESS": 0, "CUBLAS_STATUS_SUCCESS": 0, "CUSOLVER_STATUS_SUCCESS": 0,
		"CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X":                    nvidia.MaxGridX,
		"CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT":              nvidia.Multiprocessors,
		"CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR":    nvidia.MaxThreadsPerMultiprocessor,
		"CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR":          nvidia.CapabilityMajor,
		"CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR":          nvidia.CapabilityMinor,
		"CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN": nvidia.MaxSharedPerBlockOptIn,
		"CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES":       nvidia.FuncMaxDynamicShared,
		"CU_STREAM_NON_BLOCKING":                                nvidia.StreamNonBlocking, "CU_EVENT_DISABLE_TIMING": nvidia.EventDisableTiming,
		"CUBLAS_OP_N": nvidia.OpN, "CUBLAS_OP_T": nvidia.OpT, "CUBLAS_OP_C": nvidia.OpC, "CUBLAS_SIDE_LEFT": nvidia.SideLeft,
		"CUBLAS_FILL_MODE_LOWER": nvidia.FillLower, "CUBLAS_FILL_MODE_UPPER": nvidia.FillUpper,
		"CUBLAS_DIAG_NON_UNIT": nvidia.DiagNonUnit, "CUBLAS_DIAG_UNIT": nvidia.DiagUnit,
		"CUSOLVER_EIG_MODE_NOVECTOR": nvidia.EigValues, "CUSOLVER_EIG_MODE_VECTOR": nvidia.EigVectors,
		"CUBLAS_STATUS_ALLOC_FAILED": nvidia.BLASOutOfMemory, "CUSOLVER_STATUS_ALLOC_FAILED": nvidia.SolverOutOfMemory,
		"CUDA_R_32F": nvidia.DataTypes[0], "CUDA_R_64F": nvidia.DataTypes[1],
		"CUDA_C_32F": nvidia.DataTypes[2], "CUDA_C_64F": nvidia.DataTypes[3],
	} {
		fmt.Fprintf(&program, "static_assert(%s == %d);\n", name, value)
	}
	compile := exec.Command("g++", "-std=c++17", "-fsyntax-only", "-isystem", include, "-x", "c++", "-")
	compile.Stdin = strings.NewReader(program.String())
	if out, err := compile.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}
