package dense

import (
	"math"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/host"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
	"github.com/backsolve/backsolve/internal/shape"
)

// A wideNumber is value·2^exponent, in which products neither overflow nor underflow.
type wideNumber struct {
	value    complex128
	exponent int
}

func widen[T backend.Number](x T) wideNumber {
	return wideNumber{value: complex(scalar.Real(x), scalar.Imag(x))}.tamed()
}

// tamed returns w with a value whose square is in range.
func (w wideNumber) tamed() wideNumber {
	if size := math.Abs(real(w.value)) + math.Abs(imag(w.value)); size > 0x1p-250 && size < 0x1p250 {
		return w
	}
	e := scalar.Exponent(w.value)
	return wideNumber{scalar.Ldexp(w.value, -e), w.exponent + e}
}

func (w wideNumber) times(x wideNumber) wideNumber {
	return wideNumber{w.value * x.value, w.exponent + x.exponent}.tamed()
}

func narrowed[T backend.Number](w wideNumber) T {
	if w.exponent != 0 {
		w.value = scalar.Ldexp(w.value, w.exponent)
	}
	return scalar.New[T](real(w.value), imag(w.value))
}

// diagonalProduct returns det(P) times U's diagonal elements outside [skip, resume).
func (f luFactor[T]) diagonalProduct(skip, resume int) wideNumber {
	product := wideNumber{value: 1}
	for i, pivot := range f.pivots {
		if pivot != i {
			product.value = -product.value
		}
		if i < skip || i >= resume {
			product = product.times(widen(*f.At(i, i)))
		}
	}
	return product
}

// det returns the determinant, which the first bad pivot decides if there is one.
func (f luFactor[T]) det() wideNumber {
	switch {
	case *f.bad == NoPivot:
		return f.diagonalProduct(0, 0)
	case *f.At(*f.bad, *f.bad) == 0:
		return wideNumber{}
	}
	return wideNumber{value: scalar.NaN[complex128]()}
}

func (e *engine[T]) Det(lu backend.Array, part backend.DetPart) (backend.Array, error) {
	f, ok := lu.Handle.(*laneLU[T])
	if !ok {
		return e.blockedDet(lu, part)
	}
	batch, _, _ := shape.Split(lu.Shape)
	t := lu.Type
	if part == backend.DetLogAbs {
		t = t.Real()
	}
	return host.Compute(t, batch, func(out backend.Array) error {
		f.Det(out, part)
		return nil
	})
}

func (e *engine[T]) blockedDet(lu backend.Array, part backend.DetPart) (backend.Array, error) {
	batch, n, _ := shape.Split(lu.Shape)
	t := lu.Type
	if part == backend.DetLogAbs {
		t = t.Real()
	}
	out, err := host.Alloc(t, batch)
	if err != nil {
		return out, err
	}
	factors := lu.Handle.(*luBatch[T])
	host.EachMember(shape.Size(batch), 30+5*n, func(i, _ int) { setDet[T](out, i, factors.member(i).det(), part) })
	return out, nil
}

// setDet sets element i of out to a part of the determinant d.
func setDet[T backend.Number](out backend.Array, i int, d wideNumber, part backend.DetPart) {
	size := scalar.Abs(d.value)
	switch part {
	case backend.DetLogAbs:
		if log := math.Log(size) + float64(d.exponent)*math.Ln2; out.Type == backend.Float32 {
			backend.Slice[float32](out)[i] = float32(log)
		} else {
			backend.Slice[float64](out)[i] = log
		}
		return
	case backend.DetSign:
		if size != 0 {
			d = wideNumber{value: complex(real(d.value)/size, imag(d.value)/size)}
		}
	}
	backend.Slice[T](out)[i] = narrowed[T](d)
}
