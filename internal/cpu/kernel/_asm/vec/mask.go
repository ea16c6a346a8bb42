package vec

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/backsolve/backsolve/internal/cpu/kernel/_asm/neon"
)

// A Mask selects lanes. It is a mask register under AVX-512, and a vector register under AVX2 and NEON.
type Mask struct {
	reg.Register
	length reg.Register // set by First under NEON: the number of bytes selected
}

func (v Vec) newMask() Mask {
	if v.AVX512() {
		return Mask{Register: K()}
	}
	return Mask{Register: YMM()}
}

// A Predicate compares floating-point numbers.
type Predicate uint8

// The values are VCMPPS's immediates. Those with Not or NaN in their names hold if an operand is NaN; the others do not.
const (
	Equal       Predicate = 0x00
	NotEqual    Predicate = 0x04
	EqualOrNaN  Predicate = 0x08
	Less        Predicate = 0x11
	LessOrEqual Predicate = 0x12
	NotLess     Predicate = 0x15
	NotGreater  Predicate = 0x1a
)

// Compare selects the lanes where p holds between a and b.
func (v Vec) Compare(a Reg, p Predicate, b Op) Mask {
	m := v.newMask()
	BySize(v, VCMPPS, VCMPPD)(U8(p), b, a, m.Register)
	return m
}

// EqualInt selects the lanes where the integers a and b are equal.
func (v Vec) EqualInt(a Reg, b Op) Mask {
	m := v.newMask()
	BySize(v, VPCMPEQD, VPCMPEQQ)(b, a, m.Register)
	return m
}

// GreaterInt selects the lanes where a > b as signed integers. The bit patterns of
// non-negative floats have the same order as their values, with NaN above infinity.
func (v Vec) GreaterInt(a Reg, b Op) Mask {
	m := v.newMask()
	BySize(v, VPCMPGTD, VPCMPGTQ)(b, a, m.Register)
	return m
}

// Select returns yes in the lanes of m and no in the others.
func (v Vec) Select(m Mask, yes Op, no Reg) Reg {
	r := v.New()
	v.blend(r, m, yes, no)
	return r
}

// MoveIf copies src to dst in the lanes of m.
func (v Vec) MoveIf(dst Reg, m Mask, src Op) { v.blend(dst, m, src, dst) }

func (v Vec) blend(dst Reg, m Mask, yes Op, no Reg) {
	if v.AVX512() {
		BySize(v, VBLENDMPS, VBLENDMPD)(yes, no, m.Register, dst)
	} else {
		BySize(v, VBLENDVPS, VBLENDVPD)(m.Register, yes, no, dst)
	}
}

// MaskBits returns an integer whose bit i says whether m selects lane i.
func (v Vec) MaskBits(m Mask) reg.GPVirtual {
	r := GP64()
	BySet(v, BySize(v, VMOVMSKPS, VMOVMSKPD), KMOVW)(m.Register, r.As32())
	return r
}

// BroadcastInt returns the integer n in every lane.
func (v Vec) BroadcastInt(n reg.Register) Reg {
	x := XMM()
	VMOVQ(n, x)
	return v.Broadcast(x)
}

// First selects the first n lanes: none if n ≤ 0, and all if n ≥ Lanes. It requires |n| < 2³¹.
func (v Vec) First(n reg.Register) Mask {
	m := v.GreaterInt(v.BroadcastInt(n), v.Iota())
	if v.NEON {
		m.length = neon.FirstBytes(n, v.Size)
	}
	return m
}

// LoadIf is a masked load. It zeroes the lanes outside m, and does not touch their memory.
// The mask must come from First, since NEON can move only a prefix of a vector.
func (v Vec) LoadIf(m Mask, src Mem) Reg {
	r := v.New()
	if v.NEON {
		neon.LoadFirst(r, m.length, v.Size, src)
		return r
	}
	BySet(v, BySize(v, VMASKMOVPS, VMASKMOVPD), BySize(v, VMOVUPS_Z, VMOVUPD_Z))(src, m.Register, r)
	return r
}

// StoreIf is a masked store, with a mask from First. On AMD before Zen 4 it costs about ten plain stores.
func (v Vec) StoreIf(dst Mem, m Mask, x Reg) {
	switch {
	case v.NEON:
		neon.StoreFirst(dst, m.length, v.Size, x)
	case v.AVX512():
		BySize(v, VMOVUPS, VMOVUPD)(x, m.Register, dst)
	default:
		BySize(v, VMASKMOVPS, VMASKMOVPD)(x, m.Register, dst)
	}
}
