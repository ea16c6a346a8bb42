package main

import (
	"math"
	"math/cmplx"
	"math/rand/v2"

	"gorgonia.org/tensor"
)

// A matrixKind is a distribution of matrices. peers.py draws from the same ones.
type matrixKind int

const (
	gaussian   matrixKind = iota // so that pivoting does real work
	tall                         // Gaussian, with twice as many rows as columns
	scaled                       // Gaussian over √n, so that its norm is about 2
	definite                     // 2I + (G + Gᴴ)/(4√n), for a Gaussian G
	triangular                   // the lower triangle of a definite one
	logNormal                    // the exponentials of real Gaussian elements
)

// operands are a row's inputs; b is nil for an op of one matrix.
type operands struct {
	a, b   *tensor.Dense
	custom []*tensor.Dense // in their place, for a customOp
}

func (r row) inputs() operands {
	if custom := ops[r.Op].custom; custom != nil {
		return operands{custom: custom.draw(r)}
	}
	kind, rows := ops[r.Op].matrix, r.N
	if kind == tall {
		rows *= 2
	}
	stack := func(batch, cols int) []int {
		if batch == 1 {
			return []int{rows, cols}
		}
		return []int{batch, rows, cols}
	}
	in := operands{a: draw(r.Dtype, stack(r.BatchA, r.N), kind)}
	if r.K > 0 {
		in.b = draw(r.Dtype, stack(r.BatchB, r.K), gaussian)
	}
	return in
}

var dtypes = map[string]tensor.Dtype{"f32": tensor.Float32, "f64": tensor.Float64, "c64": tensor.Complex64, "c128": tensor.Complex128}

func isComplex(dtype string) bool { return dtype[0] == 'c' }

// draw returns the same random tensor for the same arguments.
func draw(dtype string, shape tensor.Shape, kind matrixKind) *tensor.Dense {
	z := make([]complex128, max(1, shape.TotalSize()))
	random := rand.New(rand.NewPCG(uint64(len(z)), uint64(kind)))
	for i := range z {
		z[i] = complex(random.NormFloat64(), 0)
		if isComplex(dtype) {
			z[i] = complex(real(z[i]), random.NormFloat64()) / math.Sqrt2
		}
	}
	if kind == scaled {
		for i := range z {
			z[i] /= complex(math.Sqrt(float64(shape[len(shape)-1])), 0)
		}
	}
	if kind == logNormal {
		for i := range z {
			z[i] = cmplx.Exp(z[i])
		}
	}
	if kind == definite || kind == triangular {
		n := shape[len(shape)-1]
		for m := z; len(m) > 0; m = m[n*n:] {
			makeDefinite(m, n, kind == triangular)
		}
	}
	return fromComplex(dtype, shape, z)
}

func fromComplex(dtype string, shape tensor.Shape, z []complex128) *tensor.Dense {
	switch dtype {
	case "f32":
		return convert(z, shape, func(v complex128) float32 { return float32(real(v)) })
	case "f64":
		return convert(z, shape, func(v complex128) float64 { return real(v) })
	case "c64":
		return convert(z, shape, func(v complex128) complex64 { return complex64(v) })
	}
	return tensor.New(tensor.WithShape(shape...), tensor.WithBacking(z))
}

func makeDefinite(m []complex128, n int, lowerOnly bool) {
	scale := complex(1/(4*math.Sqrt(float64(n))), 0)
	for i := range n {
		for j := range i + 1 {
			v := (m[i*n+j] + cmplx.Conj(m[j*n+i])) * scale
			m[j*n+i] = cmplx.Conj(v)
			if lowerOnly {
				m[j*n+i] = 0
			}
			m[i*n+j] = v
		}
		m[i*n+i] = complex(2+cmplx.Abs(m[i*n+i]), 0) // among millions, some draw would outweigh the 2
	}
}

func convert[T any](z []complex128, shape tensor.Shape, to func(complex128) T) *tensor.Dense {
	data := make([]T, len(z))
	for i, v := range z {
		data[i] = to(v)
	}
	if len(shape) == 0 {
		return tensor.New(tensor.FromScalar(data[0]))
	}
	return tensor.New(tensor.WithShape(shape...), tensor.WithBacking(data))
}
