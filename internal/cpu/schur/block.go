package schur

import (
	"math"
	"math/cmplx"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/dense"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
)

// spectrum returns the eigenvalues of the block [a, b; c, d] at t, of which near is the nearer to d.
// The offset is far − d, without cancellation, so that (offset, c) is far's vector.
func spectrum[T backend.Number](t dense.Mat[T]) (far, near, offset complex128) {
	b, c, d := wide(*t.At(0, 1)), wide(*t.At(1, 0)), wide(*t.At(1, 1))
	p := (wide(*t.At(0, 0)) - d) * 0.5
	if !scalar.IsComplex[T]() {
		b, c, d, p, unit := real(b), real(c), real(d), real(p), 1.0
		if !safe(p*p + math.Abs(b*c)) {
			if unit = max(math.Abs(p), geometricMean(math.Abs(b), math.Abs(c))); unit == 0 {
				return complex(d, 0), complex(d, 0), 0
			}
			b, c, p = b/unit, c/unit, p/unit
		}
		discriminant := p*p + b*c
		root := math.Sqrt(math.Abs(discriminant))
		if discriminant < 0 {
			return complex(d+p*unit, root*unit), complex(d+p*unit, -root*unit), complex(p*unit, root*unit)
		}
		z := p + math.Copysign(root, p)
		return complex(d+z*unit, 0), complex(d-b*c/z*unit, 0), complex(z*unit, 0)
	}
	unit := max(size(p), geometricMean(size(b), size(c)))
	if unit == 0 {
		return d, d, 0
	}
	p, product := over(p, unit), over(b, unit)*over(c, unit)
	root := cmplx.Sqrt(p*p + product)
	if real(p)*real(root)+imag(p)*imag(root) < 0 {
		root = -root
	}
	offset = (p + root) * complex(unit, 0)
	return d + offset, d - product/(p+root)*complex(unit, 0), offset
}

// standardize rotates the 2×2 block at row k to be triangular or, for a conjugate pair, to have an equal diagonal.
func (f form[T]) standardize(k int) {
	t := f.t.From(k, k)
	b, c := wide(*t.At(0, 1)), wide(*t.At(1, 0))
	if c == 0 {
		return
	}
	if b == 0 {
		f.rotate(k, 0, 1)
		return
	}
	far, near, offset := spectrum(t)
	if scalar.IsComplex[T]() || imag(far) == 0 {
		if f.whole() {
			f.rotate(k, offset, c)
		}
		*t.At(0, 0), *t.At(1, 0), *t.At(1, 1) = narrow[T](far), 0, narrow[T](near)
		return
	}
	// A rotation by θ keeps b − c, and turns (b + c, a − d) by 2θ. The product of the new corners is −(Im λ)².
	sum, gap, skew := real(b+c), 2*real(offset), real(b-c)
	if gap == 0 {
		return
	}
	length := math.Copysign(modulus(complex(sum, gap)), sum)
	if f.whole() {
		f.rotate(k, complex(length+sum, 0), complex(-gap, 0))
	}
	upper, lower, im := (length+skew)/2, (length-skew)/2, imag(far)
	if math.Abs(upper) > math.Abs(lower) {
		lower = -im / upper * im
	} else {
		upper = -im / lower * im
	}
	mean := narrow[T](far)
	*t.At(0, 0), *t.At(0, 1), *t.At(1, 0), *t.At(1, 1) = mean, scalar.New[T](upper, 0), scalar.New[T](lower, 0), mean
	if *t.At(0, 1) == 0 {
		f.rotate(k, 0, 1)
	}
}

// rotate applies, to rows and columns k and k + 1 of a quasi-triangular T, the rotation whose first column is along (x, y).
func (f form[T]) rotate(k int, x, y complex128) {
	if !safe(square(x) + square(y)) {
		e := scalar.Exponent(max(scalar.GreaterPart(x), scalar.GreaterPart(y)))
		x, y = scalar.Ldexp(x, -e), scalar.Ldexp(y, -e)
	}
	norm := math.Sqrt(square(x) + square(y))
	c, s := narrow[T](over(x, norm)), narrow[T](over(y, norm))
	top, right := f.reach(k, k+2)
	rotateColumns(right-k, f.t.From(k, k).Transposed(), scalar.Conj(c), scalar.Conj(s))
	rotateColumns(k+2-top, f.t.From(top, k), c, s)
	if f.whole() {
		rotateColumns(f.n, f.z.From(0, k), c, s)
	}
}

// rotateColumns multiplies m rows of two columns by [c, −s̄; s, c̄].
func rotateColumns[T backend.Number](m int, x dense.Mat[T], c, s T) {
	cBar, sBar := scalar.Conj(c), scalar.Conj(s)
	for i := range m {
		p, q := x.At(i, 0), x.At(i, 1)
		*p, *q = *p*c+*q*s, *q*cBar-*p*sBar
	}
}
