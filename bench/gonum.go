package main

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/lapack/gonum"

	"github.com/backsolve/backsolve/internal/cpu/parallel"
)

var lapack gonum.Implementation

// A gonumOp works in place on one row-major A of n columns. If the op has a
// right-hand side, apply does the same for a B of k columns.
type gonumOp func(a []float64, n int) (apply func(b []float64, k int))

// runGonum computes a float64 row's forward pass on copies of its inputs, which it
// returns. The batch is spread over all cores, and a shared matrix is factored once.
func runGonum(r row, in operands) (a, b []float64) {
	op := ops[r.Op].gonum
	a = slices.Clone(in.a.Float64s())
	if in.b != nil {
		b = slices.Clone(in.b.Float64s())
	}
	sizeA, sizeB := len(a)/r.BatchA, len(b)/r.BatchB
	var shared func([]float64, int)
	if r.BatchA == 1 {
		shared = op(a, r.N)
	}
	parallel.For(r.BatchB, 100+sizeA*r.N, func(lo, hi int) {
		for i := lo; i < hi; i++ {
			apply := shared
			if r.BatchA > 1 {
				apply = op(a[i*sizeA:][:sizeA], r.N)
			}
			if apply != nil {
				apply(b[i*sizeB:][:sizeB], r.K)
			}
		}
	})
	return a, b
}

func gonumLU(a []float64, n int) (pivots []int) {
	pivots = make([]int, n)
	lapack.Dgetrf(n, n, a, n, pivots)
	return pivots
}

func gonumSolve(a []float64, n int) func([]float64, int) {
	pivots := gonumLU(a, n)
	return func(b []float64, k int) { lapack.Dgetrs(blas.NoTrans, n, k, a, n, pivots, b, k) }
}

func gonumTriangularSolve(a []float64, n int) func([]float64, int) {
	return func(b []float64, k int) { lapack.Dtrtrs(blas.Lower, blas.NoTrans, blas.NonUnit, n, k, a, n, b, k) }
}

func gonumCholesky(a []float64, n int) func([]float64, int) {
	lapack.Dpotrf(blas.Lower, n, a, n)
	return nil
}

func gonumCholeskySolve(a []float64, n int) func([]float64, int) {
	return func(b []float64, k int) { lapack.Dpotrs(blas.Lower, n, k, a, n, b, k) }
}

func gonumMatMul(a []float64, n int) func([]float64, int) {
	return func(b []float64, k int) {
		blas64.Implementation().Dgemm(blas.NoTrans, blas.NoTrans, n, k, n, 1, a, n, slices.Clone(b), k, 0, b, k)
	}
}

func gonumInv(a []float64, n int) func([]float64, int) {
	work := make([]float64, n*min(n, 64))
	lapack.Dgetri(n, a, n, gonumLU(a, n), work, len(work))
	return nil
}

// gonumLogDet leaves its result in a[0].
func gonumLogDet(a []float64, n int) func([]float64, int) {
	gonumLU(a, n)
	sum := 0.0
	for i := range n {
		sum += math.Log(math.Abs(a[i*n+i]))
	}
	a[0] = sum
	return nil
}

// gonumLstsq factors as it applies, so it serves no shared matrix.
func gonumLstsq(a []float64, n int) func([]float64, int) {
	return func(b []float64, k int) {
		work := make([]float64, n+max(n, k)*min(n, 64))
		lapack.Dgels(blas.NoTrans, len(a)/n, n, k, a, n, b, k, work, len(work))
	}
}
