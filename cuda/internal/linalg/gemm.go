package linalg

import (
	"unsafe"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/nvidia"
	"github.com/backsolve/backsolve/internal/shape"
)

// gemm has cuBLAS compute c, without its mask, if c is large and its operands need no copying. It reports whether it did.
func (r run) gemm(c contraction, fold bool) bool {
	if c.ours || !r.past(toGemm, c.problem(fold)) {
		return false
	}
	p := c.plan(fold).contiguousAlong(left)
	rows, cols := p.edges[left], p.edges[right]
	m, n, k, count := rows.Size(), cols.Size(), p.depth.Size(), p.batch.Size()
	if min(m, n, k) < 2 || len(rows.Dims)+len(cols.Dims)+len(p.depth.Dims)+len(p.batch.Dims) > 4 {
		return false
	}
	opA, lda, okA := r.blasOperand(rows, p.depth, left, p.conjugate[left])
	opB, ldb, okB := r.blasOperand(p.depth, cols, right, p.conjugate[right])
	opC, ldc, okC := r.blasOperand(rows, cols, result, false)
	step := func(operand int) int64 { return int64(innermost(p.batch, operand)) }
	apart := count == 1 || step(result) >= ldc*int64(n) // cuBLAS does not promise to take interleaved results
	if !okA || !okB || !okC || opC != nvidia.OpN || !apart {
		return false
	}
	lib := r.BLAS()
	for i, pair := range p.factors {
		r.Call("cublasGemmStridedBatched", func() int32 {
			return lib.Gemm[r.t](lib.Handle, opA, opB, int64(m), int64(n), int64(k), r.scalar(p.scale),
				pair[left], lda, step(left), pair[right], ldb, step(right), r.scalar(float64(flag(i > 0 || p.accumulate))),
				p.out, ldc, step(result), int64(count))
		})
	}
	return true
}

// blasOperand returns the transposition and leading dimension under which cuBLAS can read an operand in place, if there are any.
func (r run) blasOperand(rows, cols shape.Loop, operand int, conjugate bool) (op nvidia.Operation, ld int64, ok bool) {
	s := strides{innermost(rows, operand), innermost(cols, operand)}
	if s.row == 1 {
		return nvidia.OpN, int64(s.col), !conjugate && s.col >= rows.Size()
	}
	return r.transposition(conjugate), int64(s.row), s.col == 1 && s.row >= cols.Size()
}

func (r run) transposition(conjugate bool) nvidia.Operation {
	if conjugate && r.t.IsComplex() {
		return nvidia.OpC
	}
	return nvidia.OpT
}

// scalar returns v in host memory, as a number of the run's type.
func (r run) scalar(v float64) unsafe.Pointer {
	if r.t.Real() == backend.Float32 {
		return unsafe.Pointer(&[4]float32{float32(v)})
	}
	return unsafe.Pointer(&[2]float64{v})
}
