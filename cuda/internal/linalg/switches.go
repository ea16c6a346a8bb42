package linalg

import (
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/backsolve/backsolve/internal/backend"
)

// A problem is count matrices of rows × n elements, each with cols right-hand sides.
type problem struct{ count, rows, n, cols int }

// A choice is a switch between two algorithms. The second runs when the measure exceeds the limit.
// Measures are rounded up, so a limit of 0 takes the second algorithm wherever that applies.
type choice struct {
	name    string
	limit   int
	measure func(r run, p problem) int
}

// Each switch below names its first algorithm and then its second. The limits are estimates until BenchmarkSwitches has run on a GPU.
var (
	// A thread a matrix, or a group of lanes.
	toLanes = &choice{"lanes", 4, func(_ run, p problem) int { return p.n }}

	// One call of a library for each matrix, or one for the batch.
	toBatched = &choice{"batched", 16, func(_ run, p problem) int { return ceilDiv(1000*(p.count-1), p.n) }}

	// One call of getrf for the batch, or one for each matrix after all: the batched routine is made for small orders.
	// The measure is n², as a percentage of where PyTorch's timings on four cards cross (its pull request 185344).
	toLoneGetrf = &choice{"lone-getrf", 100, func(r run, p problem) int {
		root := math.Sqrt(float64(p.count))
		crossing := [...]float64{backend.Float32: 18600, backend.Float64: 16600 * root, backend.Complex64: 18600, backend.Complex128: 5200 * root}
		return int(math.Ceil(100 * float64(p.n*p.n) / (crossing[r.t] * float64(p.count))))
	}}

	// A block a matrix, or getrf and potrf: for a batch, and for a few matrices, which leave most of the device idle.
	toFactor     = &choice{"factor", 100, run.weight}
	toLoneFactor = &choice{"lone-factor", 50, run.weight}

	// Substitution tile by tile, or trsm: for a batch, for a few matrices, and for many columns.
	toTrsm     = &choice{"trsm", 250, run.weight}
	toLoneTrsm = &choice{"lone-trsm", 100, run.weight}
	toWideTrsm = &choice{"wide-trsm", 32, func(_ run, p problem) int { return p.cols }}

	// A thread for each column of an adjugate or of a test of rank, or triangular solves.
	toSolves = &choice{"solves", 32, func(_ run, p problem) int { return p.n }}

	// QR a column at a time, or by panels; and either of those, or geqrf, which takes one matrix at a time.
	toPanels = &choice{"panels", 64, func(_ run, p problem) int { return p.n }}
	toGeqrf  = &choice{"geqrf", 100, func(r run, p problem) int { return ceilDiv(r.weight(p), p.count*p.count) }}

	// Q a reflector at a time, or as products with blocks of them.
	toBlockQ = &choice{"block-q", 200, func(r run, p problem) int { return r.weight(p) * ceilDiv(p.cols, 8) }}

	// A thread for each element of a product, or tiles; and either of those, or gemm. The
	// factors are rows × n and n × cols. Gemm's measure is in thousands of multiply-adds for each multiprocessor.
	toTiles = &choice{"tiles", 23, func(_ run, p problem) int { return min(p.rows, p.cols) }}
	toGemm  = &choice{"gemm", 262, func(r run, p problem) int {
		return ceilDiv(p.rows*p.n*p.cols*min(p.count, r.Limits.Multiprocessors), 1000*r.Limits.Multiprocessors)
	}}

	// The device or the CPU, where one thread or one warp would do all the work: for less than
	// a warp of tridiagonal systems, and for the complete pivoting of a determinant's second derivative.
	toHostChain  = &choice{"host-chain", 1024, func(_ run, p problem) int { return p.rows * flag(p.count < warp) }}
	toHostMinors = &choice{"host-minors", 64, func(_ run, p problem) int { return p.n }}

	switches = []*choice{
		toLanes, toBatched, toLoneGetrf, toFactor, toLoneFactor, toTrsm, toLoneTrsm, toWideTrsm, toSolves, toPanels, toGeqrf, toBlockQ,
		toTiles, toGemm, toHostChain, toHostMinors,
	}
)

// weight is a matrix's size, in hundredths of the shared memory that a block may have.
func (r run) weight(p problem) int { return ceilDiv(100*r.bytes(p.rows*p.n), r.Limits.Shared) }

// past reports whether p takes a switch's second algorithm.
func (r run) past(c *choice, p problem) bool { return c.measure(r, p) > c.limit }

// leftToHost reports whether p passes a switch to the CPU. Such a switch needs no device, so it is tested before a session begins.
func leftToHost(c *choice, p problem) bool { return run{}.past(c, p) }

// solo reports whether a thread takes each matrix. Past order 8 one does not fit in registers.
func (r run) solo(p problem) bool { return p.n <= 8 && !r.past(toLanes, p) }

// either reports whether p passes the switch that applies to it: that for a batch, or that for a few matrices.
func (r run) either(batch, lone *choice, p problem) bool {
	if r.past(toBatched, p) {
		return r.past(batch, p)
	}
	return r.past(lone, p)
}

// SwitchesVariable names the environment variable that moves limits, as in "trsm=400,gemm=100".
const SwitchesVariable = "BACKSOLVE_CUDA_SWITCHES"

// ReadSwitches applies SwitchesVariable, once in a process and before any work.
var ReadSwitches = sync.OnceValue(func() error { return setSwitches(os.Getenv(SwitchesVariable)) })

func setSwitches(settings string) error {
	for setting := range strings.FieldsFuncSeq(settings, func(c rune) bool { return c == ',' }) {
		name, value, _ := strings.Cut(setting, "=")
		i := slices.IndexFunc(switches, func(c *choice) bool { return c.name == name })
		limit, err := strconv.Atoi(value)
		if i < 0 || err != nil || limit < 0 || limit > math.MaxInt32 {
			return fmt.Errorf("backsolve: cuda: %s has %q, which is not a switch's name, an equals sign and a count", SwitchesVariable, setting)
		}
		switches[i].limit = limit
	}
	return nil
}
