package dense

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/host"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
)

func (b *small[T]) Product(out backend.Array, p backend.Product, factors ...backend.Array) func() error {
	var calls []func() error
	mode := ConjIf(p.A.Conjugates(), kernel.ConjA) | ConjIf(p.B.Conjugates(), kernel.ConjB)
	for i := 0; i < len(factors); i += 2 {
		x, rows, cols, okX := single[T](factors[i])
		y, _, _, okY := single[T](factors[i+1])
		if !okX || !okY {
			return nil
		}
		_, k := p.A.Dims(rows, cols)
		calls = append(calls, b.multiplication(out, x.TransposedIf(p.A.Transposes()), y.TransposedIf(p.B.Transposes()), k, p.Scale, mode))
		mode |= kernel.Add
	}
	if len(calls) == 1 && p.Mask == backend.Full {
		return calls[0]
	}
	lo, hi := p.Mask.Band(out.Size())
	result, outside := backend.Slice[T](out), host.OutsideBand(out.Shape, lo, hi)
	return func() error {
		for _, call := range calls {
			_ = call() // A product cannot fail.
		}
		host.Zero(result, outside)
		return nil
	}
}

// multiplication returns the function that is kernel.Multiply for a y of any strides.
func (b *small[T]) multiplication(out backend.Array, x, y Mat[T], k int, scale float64, mode kernel.Mode) func() error {
	c, m, n, _ := single[T](out)
	if m*n*k <= fewTerms && mode&(kernel.ConjA|kernel.ConjB) == 0 {
		return fewProducts(backend.Slice[T](out), x, y, m, n, k, scalar.New[T](scale, 0), mode&kernel.Add != 0)
	}
	if n == 1 && x.Down == 1 && mode&(kernel.ConjA|kernel.ConjB) == 0 { // The transposed product fills the vectors.
		m, n, x, y = 1, m, y.Transposed(), x.Transposed()
	}
	multiply, panel, x0, c0 := b.e.Kernels.Multiply, b.e.Kernels.TileCols, x.At(0, 0), c.At(0, 0)
	if y.By == 1 || n == 1 {
		y0 := y.At(0, 0)
		return func() error {
			multiply(m, n, k, x0, x.Down, x.By, y0, y.Down, panel, c0, n, scale, mode)
			return nil
		}
	}
	rows := RowMajor(b.scratch.Take(k*n), 0, n)
	return func() error {
		b.e.Copy(k, n, rows, y)
		multiply(m, n, k, x0, x.Down, x.By, rows.Base, n, panel, c0, n, scale, mode)
		return nil
	}
}

// fewProducts lists the operands of every multiplication, so that one flat loop serves all shapes.
func fewProducts[T backend.Number](c []T, x, y Mat[T], m, n, k int, scale T, add bool) func() error {
	type term struct {
		x, y *T
		ends *T // is the element that this term completes, if any
	}
	var terms []term
	for i := range m * n {
		for l := range k {
			terms = append(terms, term{x: x.At(i/n, l), y: y.At(l, i%n)})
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
