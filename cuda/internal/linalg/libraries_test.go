package linalg

import (
	"errors"
	"math"
	"math/cmplx"
	"runtime"
	"testing"

	"github.com/backsolve/backsolve/cuda/internal/device"
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cudatest"
	"github.com/backsolve/backsolve/internal/ref"
)

// The tests here are of what NVIDIA's libraries do and ours do not.

// librarySizes reach getrf for one matrix and for a batch.
func (r rig) librarySizes() []size { return []size{{1, r.overflowing(1)}, {5, r.overflowing(1)}} }

func TestNaNOffTheDiagonalIsNoticed(t *testing.T) {
	eachType(t, func(r rig) {
		for _, s := range r.librarySizes() {
			for _, row := range []int{2, 9} {
				a := r.Dominant(s.count, s.n, s.n)
				a.Data[((s.count-1)*s.n+row)*s.n+5] = cmplx.NaN()
				_, err := r.on(r.gpu, solve(backend.Plain, true), a, r.Uniform(s.n, 1))
				if e, ok := errors.AsType[*backend.PivotError](err); !ok || *e != (backend.PivotError{Member: s.count - 1, Pivot: 5}) {
					r.Errorf("%v, row %d: got %v", s, row, err)
				}
				r.agree("determinant", s.n, det(backend.DetValue), a)
			}
		}
	})
}

func TestSubnormalPivotAtALargeOrder(t *testing.T) {
	eachType(t, func(r rig) {
		tiny := complex([]float64{0x1p-140, 0x1p-1060}[r.Type.Real()], 0)
		for _, s := range r.librarySizes() {
			// The pivot's column is tiny. Its row is not, or the screen would leave the matrix to the CPU.
			a := r.Uniform(s.count, s.n, s.n).Edit(func(_, i, j int, _ complex128) complex128 {
				if j == 1 && i < 3 {
					return []complex128{0, tiny, tiny / 2}[i]
				}
				return complex(float64(flag(i == j || i == 1 && j == 3)), 0)
			})
			got := r.agree("logarithm", 1, det(backend.DetLogAbs), a)
			if want := math.Log2(real(tiny)*0x1p100)*math.Ln2 - 100*math.Ln2; !near(real(got[0]), want, -30*want*r.Type.Epsilon()) {
				r.Errorf("%v: got %v, want %v", s, got[0], want)
			}
			x := r.Uniform(s.n, 1).Edit(func(_, i, _ int, _ complex128) complex128 {
				if i < 4 {
					return []complex128{1, tiny, tiny, 0}[i]
				}
				return 1
			})
			r.agree("solve", 1, solve(backend.Plain, true), a, x)
		}
	})
}

// The reciprocal of a subnormal pivot overflows, although the quotients do not.
func TestSubnormalPivotInTrsm(t *testing.T) {
	eachSideAndType(t, toWideTrsm, func(r rig) {
		const n = 35
		tiny := complex([]float64{0x1p-140, 0x1p-1060}[r.Type.Real()], 0)
		for _, count := range []int{1, 3} {
			// In the last member, one unknown has an equation to itself, which is tiny on both sides.
			isolate := func(member, i, j int, x complex128) complex128 {
				if member != count-1 || i != 20 && j != 20 {
					return x
				}
				return tiny * complex(float64(flag(i == j)), 0)
			}
			a := r.Dominant(count, n, n).Edit(isolate)
			b := r.Uniform(2, count, n, 2).Edit(func(member, i, j int, x complex128) complex128 {
				if member%count == count-1 && i == 20 {
					return tiny * complex(float64(j), 0)
				}
				return x
			})
			exchanged := a.Edit(func(member, i, j int, x complex128) complex128 {
				if i < 2 {
					return a.At(member, 1-i, j)
				}
				return x
			})
			for i, op := range ref.Ops {
				r.agree(op, n, trsm(ref.Triangles[i%2], op, true), a, b)
				r.agree(op, n, solve(op, true), exchanged, b)
			}
		}
	})
}

// The squares of these elements are out of range, so a column's norm has to be scaled.
func TestGeqrfAtExtremeScales(t *testing.T) {
	eachSideAndType(t, toGeqrf, func(r rig) {
		huge := []float64{1e30, 1e290}[r.Type.Real()]
		for _, scale := range []float64{huge, 1 / huge} {
			r.agree(scale, 40, qrR(true), r.Dominant(2, 40, 9).Scaled(scale))
		}
	})
}

func TestTallQTakesLittleMemory(t *testing.T) {
	const m, n = 20000, 3
	const geqrfWorkspace = 7 << 20 // cuSOLVER 12.0.4 asks for 6.3 MB, however few the rows and columns.
	onBothSides(t, toGeqrf, func(side int) {
		r := newRig(t, backend.Float64, cudatest.Find(t), device.Options{MemoryLimit: 8*m*n*6 + side*geqrfWorkspace})
		r.agree("Qᴴ", m, applyQ(true), r.Uniform(m, n), r.Uniform(m, 1))
	})
}

// Code is loaded late, and needs memory that the pool may be holding.
func TestLoadingCodeOnAFullDevice(t *testing.T) {
	for name, count := range map[string]int{"a kernel": 0, "a library": 1} {
		t.Run(name, func(t *testing.T) {
			target := cudatest.Emulator(t)
			d, err := device.Open(device.Options{LibraryDir: target.LibraryDir, CacheDir: target.CacheDir})
			r := adopt(t, backend.Float64, d, err)
			n := r.overflowing(1)
			a := r.Must(r.gpu.Upload(r.Host(r.Dominant(n, n))))
			factor := func() error {
				lu, err := r.gpu.LU(a)
				r.gpu.Free(lu)
				return err
			}
			for range count { // loads our kernels, and leaves the library's to fail
				err = errors.Join(err, factor())
			}
			var ballast []*device.Buffer
			for size := d.Limits.Memory; size >= 1<<20; size /= 2 {
				_ = d.Do(func(s *device.Session) {
					b, _ := s.Alloc(size)
					ballast = append(ballast, b)
				})
			}
			if err := factor(); !errors.Is(err, device.ErrOutOfMemory) {
				t.Errorf("with the memory in use: %v", err)
			}
			for _, b := range ballast {
				d.Free(b)
			}
			if err = errors.Join(err, factor()); err != nil {
				t.Errorf("with the memory spare: %v", err)
			}
			runtime.KeepAlive(ballast)
		})
	}
}
