package vec

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/backsolve/backsolve/internal/cpu/kernel/_asm/neon"
)

// A Mask picks lanes. Under AVX2 and NEON it takes up a vector register.
type Mask struct {
	reg.Register
	length reg.Register // in bytes, of a mask from First under NEON
}

func (v Vec) newMask() Mask {
	if v.AVX512() {
		return Mask{Register: K()}
	}
	return Mask{Register: YMM()}
}

// A Predicate compares floating-point numbers.
type Predicate uint8

// The predicates. Those named Not or NaN hold where an operand is NaN; the others do not.
const (
	Equal       Predicate = 0x00
	NotEqual    Predicate = 0x04
	EqualOrNaN  Predicate = 0x08
	Less        Predicate = 0x11
	LessOrEqual Predicate = 0x12
	NotLess     Predicate = 0x15
	NotGreater  Predicate = 0x1a
)

// Compare picks the lanes where p holds between a and b.
func (v Vec) Compare(a Reg, p Predicate, b Op) Mask {
	m := v.newMask()
	BySize(v, VCMPPS, VCMPPD)(U8(p), b, a, m.Register)
	return m
}

// EqualInt picks the lanes where the integers a and b are equal.
func (v Vec) EqualInt(a Reg, b Op) Mask {
	m := v.newMask()
	BySize(v, VPCMPEQD, VPCMPEQQ)(b, a, m.Register)
	return m
}

// GreaterInt picks the lanes where a > b as signed integers. That also orders
// absolute values, with NaN above infinity.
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

// MaskBits returns an integer whose bit i says whether m picks lane i.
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

// First picks the first n lanes: none if n ≤ 0, and all if n ≥ Lanes. |n| is below 2³¹.
func (v Vec) First(n reg.Register) Mask {
	m := v.GreaterInt(v.BroadcastInt(n), v.Iota())
	if v.NEON {
		m.length = neon.FirstBytes(n, v.Size)
	}
	return m
}

// LoadIf returns src in the lanes of m and zero in the others, whose memory it does not touch.
// Here and in StoreIf, m comes from First.
func (v Vec) LoadIf(m Mask, src Mem) Reg {
	r := v.New()
	if v.NEON {
		neon.LoadFirst(r, m.length, v.Size, src)
		return r
	}
	BySet(v, BySize(v, VMASKMOVPS, VMASKMOVPD), BySize(v, VMOVUPS_Z, VMOVUPD_Z))(src, m.Register, r)
	return r
}

// StoreIf writes the lanes of m alone. On AMD before Zen 4 it costs about ten plain stores.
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
