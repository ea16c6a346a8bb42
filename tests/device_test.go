package tests

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/gorgonia/value"
)

// fakeDevice is the CPU back end behind handles, so that host memory plays the device.
// It counts transfers, calls and live arrays.
type fakeDevice struct {
	cpu *cpu.Backend

	mu       sync.Mutex
	up, down int // bytes
	live     int // arrays
	most     int // live at once
	calls    map[string]int
}

type fakeHandle struct {
	array backend.Array
	freed atomic.Bool
}

func (h *fakeHandle) Bytes() int { return len(h.array.Host) }

func newFakeDevice() *fakeDevice {
	return &fakeDevice{cpu: cpu.New(kernel.Sets()[0]), calls: map[string]int{}}
}

func (d *fakeDevice) target(keepResults bool) target {
	return target{name: "fake device", engine: value.NewEngine(d, keepResults), maxOrder: 17, thinning: 3}
}

func (d *fakeDevice) count(change func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	change()
}

type arrays = []backend.Array

// call hands f the arrays behind in, and puts its result behind a handle.
func (d *fakeDevice) call(name string, f func(in arrays) (backend.Array, error), in ...backend.Array) (backend.Array, error) {
	in = slices.Clone(in)
	for i, a := range in {
		h := a.Handle.(*fakeHandle) // panics on a host array
		if h.freed.Load() {
			return a, backend.ErrReleased
		}
		in[i].Host, in[i].Handle = h.array.Host, h.array.Handle
	}
	out, err := f(in)
	if err != nil {
		return out, err
	}
	d.count(func() { d.calls[name]++; d.live++; d.most = max(d.most, d.live) })
	return backend.Array{Type: out.Type, Shape: out.Shape, Handle: &fakeHandle{array: out}}, nil
}

func (*fakeDevice) OnDevice() bool { return true }

func (d *fakeDevice) Upload(x backend.Array) (backend.Array, error) {
	d.count(func() { d.up += len(x.Host) })
	x.Host = slices.Clone(x.Host)
	return d.call("Upload", func(arrays) (backend.Array, error) { return x, nil })
}

func (d *fakeDevice) Download(x backend.Array) (backend.Array, error) {
	h := x.Handle.(*fakeHandle)
	if h.freed.Load() {
		return x, backend.ErrReleased
	}
	d.count(func() { d.down += len(h.array.Host) })
	return backend.Array{Type: x.Type, Shape: x.Shape, Host: slices.Clone(h.array.Host)}, nil
}

func (d *fakeDevice) Free(x backend.Array) {
	if !x.Handle.(*fakeHandle).freed.Swap(true) {
		d.count(func() { d.live-- })
	}
}

func (d *fakeDevice) LU(a backend.Array) (backend.Array, error) {
	return d.call("LU", func(in arrays) (backend.Array, error) { return d.cpu.LU(in[0]) }, a)
}

func (d *fakeDevice) Solve(lu, b backend.Array, op backend.Op, check bool) (backend.Array, error) {
	return d.call("Solve", func(in arrays) (backend.Array, error) { return d.cpu.Solve(in[0], in[1], op, check) }, lu, b)
}

func (d *fakeDevice) Det(lu backend.Array, part backend.DetPart) (backend.Array, error) {
	return d.call("Det", func(in arrays) (backend.Array, error) { return d.cpu.Det(in[0], part) }, lu)
}

func (d *fakeDevice) Adjugate(lu backend.Array) (backend.Array, error) {
	return d.call("Adjugate", func(in arrays) (backend.Array, error) { return d.cpu.Adjugate(in[0]) }, lu)
}

func (d *fakeDevice) TriangularSolve(a, b backend.Array, t backend.Triangle, op backend.Op, check bool) (backend.Array, error) {
	return d.call("TriangularSolve", func(in arrays) (backend.Array, error) { return d.cpu.TriangularSolve(in[0], in[1], t, op, check) }, a, b)
}

func (d *fakeDevice) Cholesky(a backend.Array, upper, check bool) (backend.Array, error) {
	return d.call("Cholesky", func(in arrays) (backend.Array, error) { return d.cpu.Cholesky(in[0], upper, check) }, a)
}

func (d *fakeDevice) CholeskyGrad(l, g backend.Array, upper bool) (backend.Array, error) {
	return d.call("CholeskyGrad", func(in arrays) (backend.Array, error) { return d.cpu.CholeskyGrad(in[0], in[1], upper) }, l, g)
}

func (d *fakeDevice) QR(a backend.Array) (backend.Array, error) {
	return d.call("QR", func(in arrays) (backend.Array, error) { return d.cpu.QR(in[0]) }, a)
}

func (d *fakeDevice) R(qr backend.Array, revealRank bool) (backend.Array, error) {
	return d.call("R", func(in arrays) (backend.Array, error) { return d.cpu.R(in[0], revealRank) }, qr)
}

func (d *fakeDevice) ApplyQ(qr, b backend.Array, adjoint bool) (backend.Array, error) {
	return d.call("ApplyQ", func(in arrays) (backend.Array, error) { return d.cpu.ApplyQ(in[0], in[1], adjoint) }, qr, b)
}

func (d *fakeDevice) Product(p backend.Product, factors ...backend.Array) (backend.Array, error) {
	return d.call("Product", func(in arrays) (backend.Array, error) { return d.cpu.Product(p, in...) }, factors...)
}

func (d *fakeDevice) Map(p *backend.Program, operands ...backend.Array) (backend.Array, error) {
	return d.call("Map", func(in arrays) (backend.Array, error) { return d.cpu.Map(p, in...) }, operands...)
}

func (d *fakeDevice) Gather(x backend.Array, v backend.View) (backend.Array, error) {
	return d.call("Gather", func(in arrays) (backend.Array, error) { return d.cpu.Gather(in[0], v) }, x)
}

func (d *fakeDevice) Scatter(base, x backend.Array, v backend.View) (backend.Array, error) {
	if base.Handle == nil && base.Host == nil {
		return d.call("Scatter", func(in arrays) (backend.Array, error) { return d.cpu.Scatter(base, in[0], v) }, x)
	}
	return d.call("Scatter", func(in arrays) (backend.Array, error) { return d.cpu.Scatter(in[0], in[1], v) }, base, x)
}

func (d *fakeDevice) Band(x backend.Array, lo, hi int) (backend.Array, error) {
	return d.call("Band", func(in arrays) (backend.Array, error) { return d.cpu.Band(in[0], lo, hi) }, x)
}

func (d *fakeDevice) Convert(x backend.Array, to backend.Type) (backend.Array, error) {
	return d.call("Convert", func(in arrays) (backend.Array, error) { return d.cpu.Convert(in[0], to) }, x)
}
