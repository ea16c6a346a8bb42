package linalg

import (
	"encoding/binary"
	"errors"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
)

var screenSpectrumKernel = newKernel("screen_spectrum.cu", "magnitude.cuh", "spectrum.cuh")

// host is the CPU back end, with its best kernels.
var host = cpu.New(kernel.Sets()[0])

// unscaled is the magnitude, as in magnitude.cuh, of a matrix that has not been scaled.
const unscaled = 2048

// redoLost has the CPU decompose each member of a on which cuSOLVER has failed. It waits for the device.
// The routines syevd and gesvd are reported to return NaN, and no error, on some singular, tiny and zero matrices.
func (r run) redoLost(s spectrum, a ptr, decompose func(member backend.Array) ([]backend.Array, error)) {
	if s.info == 0 {
		return
	}
	size, marks := s.k, make([]byte, 8*s.members)
	if s.u != 0 {
		size *= max(s.m, s.n)
	}
	lost := r.unmarked(s.members)
	launch(r, screenSpectrumKernel, threads(s.members*size), struct {
		spectrum spectrum
		lost     ptr
		size     divisor
	}{s, lost, newDivisor(size)})
	r.Read(marks, lost)

	for i := 0; i < s.members && r.OK(); i++ {
		if marks[8*i] != 0 {
			continue
		}
		r.CountFallback()
		member := backend.Array{Type: r.t, Shape: []int{s.m, s.n}, Host: make([]byte, r.bytes(s.m*s.n))}
		r.Read(member.Host, r.at(a, i*s.m*s.n))
		results, err := decompose(member)
		_, unconverged := errors.AsType[*backend.MemberError](err)
		if !unconverged {
			r.Fail(err)
		}
		for k, x := range results {
			bytes := x.Size() * x.Type.Size()
			r.Upload([...]ptr{s.values, s.u, s.vh}[k].Plus(i*bytes), x.Host[:bytes])
		}
		r.Upload(s.magnitudes.Plus(8*i), binary.LittleEndian.AppendUint64(nil, unscaled))
		r.Fill(s.info.Plus(4*i), byte(flag(unconverged)), 4)
	}
}
