package cpu

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/shape"
)

// fewTerms is the number of multiplications up to which Go's loops beat a call of a micro-kernel.
const fewTerms = 16

// single returns the matrix that a is, or false if it is a batch.
func single[T backend.Number](a backend.Array) (m mat[T], rows, cols int, ok bool) {
	batch, rows, cols := shape.Split(a.Shape)
	return rowMajor(backend.Slice[T](a), 0, cols), rows, cols, shape.Size(batch) == 1
}

func (b *binder[T]) Product(out backend.Array, p backend.Product, factors ...backend.Array) func() error {
	var calls []func() error
	mode := conjIf(p.A.Conjugates(), kernel.ConjA) | conjIf(p.B.Conjugates(), kernel.ConjB)
	for i := 0; i < len(factors); i += 2 {
		x, rows, cols, okX := single[T](factors[i])
		y, _, _, okY := single[T](factors[i+1])
		if !okX || !okY {
			return nil
		}
		_, k := p.A.Dims(rows, cols)
		calls = append(calls, b.multiplication(out, x.transposedIf(p.A.Transposes()), y.transposedIf(p.B.Transposes()), k, p.Scale, mode))
		mode |= kernel.Add
	}
	if len(calls) == 1 && p.Mask == backend.Full {
		return calls[0]
	}
	lo, hi := p.Mask.Band(out.Size())
	result, outside := backend.Slice[T](out), outsideBand(out.Shape, lo, hi)
	return func() error {
		for _, call := range calls {
			_ = call() // A product cannot fail.
		}
		zero(result, outside)
		return nil
	}
}

// multiplication returns the function that is kernel.Multiply for a y of any strides.
func (b *binder[T]) multiplication(out backend.Array, x, y mat[T], k int, scale float64, mode kernel.Mode) func() error {
	c, m, n, _ := single[T](out)
	if m*n*k <= fewTerms && mode&(kernel.ConjA|kernel.ConjB) == 0 {
		return fewProducts(backend.Slice[T](out), x, y, m, n, k, b.fns.FromFloat(scale), mode&kernel.Add != 0)
	}
	if n == 1 && x.down == 1 && mode&(kernel.ConjA|kernel.ConjB) == 0 { // The transposed product fills the vectors.
		m, n, x, y = 1, m, y.transposed(), x.transposed()
	}
	multiply, panel, x0, c0 := b.e.kernels.Multiply, b.e.kernels.TileCols, x.at(0, 0), c.at(0, 0)
	if y.by == 1 || n == 1 {
		y0 := y.at(0, 0)
		return func() error {
			multiply(m, n, k, x0, x.down, x.by, y0, y.down, panel, c0, n, scale, mode)
			return nil
		}
	}
	rows := rowMajor(b.temporary(k*n), 0, n)
	return func() error {
		b.e.copy(k, n, rows, y)
		multiply(m, n, k, x0, x.down, x.by, rows.base, n, panel, c0, n, scale, mode)
		return nil
	}
}

// fewProducts lists the operands of every multiplication, so that one flat loop serves all shapes.
func fewProducts[T backend.Number](c []T, x, y mat[T], m, n, k int, scale T, add bool) func() error {
	type term struct {
		x, y *T
		ends *T // is the element that this term completes, if any
	}
	var terms []term
	for i := range m * n {
		for l := range k {
			terms = append(terms, term{x: x.at(i/n, l), y: y.at(l, i%n)})
		}
		terms[len(terms)-1].ends = &c[i]
	}
	return func() error {
		var sum T
		for _, t := range terms {
			if sum += *t.x * *t.y; t.ends == nil {
				continue
			}
			if scale != 1 {
				sum *= scale
			}
			if add {
				sum += *t.ends
			}
			*t.ends, sum = sum, 0
		}
		return nil
	}
}
