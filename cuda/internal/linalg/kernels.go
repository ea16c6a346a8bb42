package linalg

import (
	"embed"
	"fmt"
	"math/bits"
	"strings"

	"github.com/backsolve/backsolve/cuda/internal/device"
)

//go:embed kernels
var sources embed.FS

// Each kernel's Args has a twin beside its launch: a Go struct with the same layout. All their fields are 8 bytes wide.
var (
	adjugateKernel         = newKernel("adjugate.cu", "scaled.cuh")
	adjugateLargeKernel    = newKernel("adjugate_large.cu", "scaled.cuh")
	choleskyBlockKernel    = newKernel("cholesky_block.cu")
	choleskyGradKernel     = newKernel("cholesky_grad.cu", "tile.cuh")
	choleskyGradSoloKernel = newKernel("cholesky_grad_solo.cu", "solo.cuh")
	choleskySmallKernel    = newKernel("cholesky_small.cu", "tile.cuh")
	choleskySoloKernel     = newKernel("cholesky_solo.cu", "solo.cuh")
	detKernel              = newKernel("det.cu", "scaled.cuh")
	foldKernel             = newKernel("fold.cu")
	luBlockKernel          = newKernel("lu_block.cu")
	luGuardKernel          = newKernel("lu_guard.cu")
	luOrderKernel          = newKernel("lu_order.cu")
	luSmallKernel          = newKernel("lu_small.cu", "tile.cuh")
	luSoloKernel           = newKernel("lu_solo.cu", "solo.cuh")
	mapKernel              = newKernel("map.cu", "functions.cuh", "special.cuh")
	pivotsKernel           = newKernel("pivots.cu")
	pointersKernel         = newKernel("pointers.cu")
	productKernel          = newKernel("product.cu")
	productSmallKernel     = newKernel("product_small.cu")
	qrApplyKernel          = newKernel("qr_apply.cu", "householder.cuh")
	qrKernel               = newKernel("qr.cu", "householder.cuh")
	qrRankKernel           = newKernel("qr_rank.cu")
	rescaleKernel          = newKernel("rescale.cu", "scaled.cuh")
	substituteKernel       = newKernel("substitute.cu", "tile.cuh", "system.cuh")
	substituteSoloKernel   = newKernel("substitute_solo.cu", "solo.cuh", "system.cuh")
	trsmGuardKernel        = newKernel("trsm_guard.cu", "system.cuh")
)

func newKernel(name string, headers ...string) device.Code {
	var source strings.Builder
	for _, file := range append(append([]string{"number.cuh", "grid.cuh"}, headers...), name) {
		text, err := sources.ReadFile("kernels/" + file)
		if err != nil {
			panic(err)
		}
		fmt.Fprintf(&source, "#line 1 %q\n%s", file, text)
	}
	return device.Code{Name: name, Source: source.String()}
}

// define returns k with one more macro.
func define[V int | string](k device.Code, name string, value V) device.Code {
	k.Defines += "#define " + name + " " + fmt.Sprint(value) + "\n"
	return k
}

// launch queues k, specialized to the run's type.
func launch[A any](r run, k device.Code, g device.Grid, args A) {
	k.Defines += [...]string{
		"#define REAL float\n#define COMPLEX 0\n", "#define REAL double\n#define COMPLEX 0\n",
		"#define REAL float\n#define COMPLEX 1\n", "#define REAL double\n#define COMPLEX 1\n",
	}[r.t]
	device.Launch(r.Session, k, g, &args)
}

const (
	warp       = 32
	maxThreads = 256 // the kernels' launch bound
)

// threads returns a grid of at least count threads.
func threads(count int) device.Grid {
	return device.Grid{Blocks: ceilDiv(count, maxThreads), Threads: maxThreads}
}

// groupWidth is the number of lanes that share a matrix of n rows.
func groupWidth(n int) int { return min(max(4, ceilPow2(n)), warp) }

// launchGroups queues k with count groups of lanes, each with some tiles of shared memory.
func launchGroups[A any](r run, k device.Code, n, count, tiles int, args A) {
	width := groupWidth(n)
	perWarp := r.bytes(tiles * warp * (width + 1))
	warps := min(max(r.Limits.Shared/perWarp, 1), 4)
	grid := device.Grid{Blocks: ceilDiv(count*width, warps*warp), Threads: warps * warp, Shared: warps * perWarp}
	launch(r, define(k, "WIDTH", width), grid, args)
}

// launchSolo queues k with a thread for each of count matrices or columns.
func launchSolo[A any](r run, k device.Code, n, count int, args A) {
	width := groupWidth(n)
	perWarp := r.bytes(warp * (width*width + 1))
	warps := min(r.Limits.Shared/perWarp, ceilDiv(count, warp), 4)
	grid := device.Grid{Blocks: ceilDiv(count, warps*warp), Threads: warps * warp, Shared: warps * perWarp}
	launch(r, define(k, "WIDTH", width), grid, args)
}

// blocks returns the grid that factors p with a block for each matrix, and whether to use it in place of cuBLAS or cuSOLVER.
func (r run) blocks(p problem) (g device.Grid, ours bool) {
	g = device.Grid{Blocks: p.count, Threads: min(2*ceilPow2(p.n), maxThreads), Shared: r.bytes(1 + p.n*(p.n|1))}
	return g, g.Shared <= r.Limits.Shared && !r.either(toFactor, toLoneFactor, p)
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }

func ceilPow2(n int) int { return 1 << bits.Len(uint(n-1)) }

func flag(b bool) int {
	if b {
		return 1
	}
	return 0
}
