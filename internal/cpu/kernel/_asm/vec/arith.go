package vec

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

func (v Vec) binary(single, double func(...Op), a Reg, b Op) Reg {
	r := v.New()
	BySize(v, single, double)(b, a, r)
	return r
}

// Add returns a + b.
func (v Vec) Add(a Reg, b Op) Reg { return v.binary(VADDPS, VADDPD, a, b) }

// Sub returns a − b.
func (v Vec) Sub(a Reg, b Op) Reg { return v.binary(VSUBPS, VSUBPD, a, b) }

// Mul returns a·b.
func (v Vec) Mul(a Reg, b Op) Reg { return v.binary(VMULPS, VMULPD, a, b) }

// Div returns a/b.
func (v Vec) Div(a Reg, b Op) Reg { return v.binary(VDIVPS, VDIVPD, a, b) }

// Min returns the lesser of a and b, and b if either is NaN.
func (v Vec) Min(a Reg, b Op) Reg { return v.binary(VMINPS, VMINPD, a, b) }

// Max returns the greater of a and b, and b if either is NaN.
func (v Vec) Max(a Reg, b Op) Reg { return v.binary(VMAXPS, VMAXPD, a, b) }

// And returns the bits of a & b.
func (v Vec) And(a Reg, b Op) Reg { return v.binary(VANDPS, VANDPD, a, b) }

// Or returns the bits of a | b.
func (v Vec) Or(a Reg, b Op) Reg { return v.binary(VORPS, VORPD, a, b) }

// Xor returns the bits of a ^ b.
func (v Vec) Xor(a Reg, b Op) Reg { return v.binary(VXORPS, VXORPD, a, b) }

// AddInt returns a + b for lanes that hold integers.
func (v Vec) AddInt(a Reg, b Op) Reg { return v.binary(VPADDD, VPADDQ, a, b) }

// SubInt returns a − b for lanes that hold integers.
func (v Vec) SubInt(a Reg, b Op) Reg { return v.binary(VPSUBD, VPSUBQ, a, b) }

// SignBit returns −0 in every lane. Xor with it negates.
func (v Vec) SignBit() Reg { return v.Bits(1 << (8*v.Size - 1)) }

// Abs returns |x|. It takes SignBit as an argument so that the caller can hoist that out of a loop.
func (v Vec) Abs(x Op, signBit Reg) Reg { return v.binary(VANDNPS, VANDNPD, signBit, x) }

// Sqrt returns √x.
func (v Vec) Sqrt(x Op) Reg {
	r := v.New()
	BySize(v, VSQRTPS, VSQRTPD)(x, r)
	return r
}

// MulAdd does acc += a·b with one rounding.
func (v Vec) MulAdd(acc, a Reg, b Op) { BySize(v, VFMADD231PS, VFMADD231PD)(b, a, acc) }

// MulSub does acc −= a·b with one rounding.
func (v Vec) MulSub(acc, a Reg, b Op) { BySize(v, VFNMADD231PS, VFNMADD231PD)(b, a, acc) }

// Horner does x = x·a + b with one rounding.
func (v Vec) Horner(x, a Reg, b Op) { BySize(v, VFMADD213PS, VFMADD213PD)(b, a, x) }
