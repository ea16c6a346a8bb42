// Package vec lets an avo program write a kernel once for every vector instruction
// set and precision. Each family of kernels is a command beside this package:
//
//	func main() {
//		for _, v := range vec.All {
//			TEXT(v.Name("scale"), NOSPLIT, "func(x *"+v.Type()+", ...)")
//			...
//			vec.Leave()
//		}
//		vec.Emit("..", "kernel", "scale")
//	}
//
// Methods take operands in the order of the formula and return a new virtual register,
// unless they have a destination, which comes first. An operand of type Op may be in memory.
package vec

import (
	"fmt"
	"math"
	"slices"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// A Vec is a vector type: an instruction set and a precision.
type Vec struct {
	Bytes int  // in a vector: 32 for AVX2 and NEON, 64 for AVX-512
	Size  int  // bytes in an element: 4 or 8
	NEON  bool // the kernel is written as for AVX2, and package neon translates it
}

// All lists every vector type.
var All = []Vec{{32, 4, false}, {32, 8, false}, {64, 4, false}, {64, 8, false}, {32, 4, true}, {32, 8, true}}

// Architectures lists the values of GOARCH that have kernels.
var Architectures = []string{"amd64", "arm64"}

// Of lists the vector types of one architecture.
func Of(architecture string) []Vec {
	return slices.DeleteFunc(slices.Clone(All), func(v Vec) bool { return v.NEON != (architecture == "arm64") })
}

// Reg is a vector register.
type Reg = reg.VecVirtual

// AVX512 reports whether v uses AVX-512 (F, DQ, BW and VL) rather than AVX2 and FMA.
func (v Vec) AVX512() bool { return v.Bytes == 64 }

// Lanes is the number of elements in a vector.
func (v Vec) Lanes() int { return v.Bytes / v.Size }

// Regs is the number of vector registers.
func (v Vec) Regs() int { return v.Bytes / 2 }

// Set is the name of v's kernel.Set.
func (v Vec) Set() string {
	if v.NEON {
		return "NEON"
	}
	return BySet(v, "AVX2", "AVX512")
}

// Type is the Go type of an element.
func (v Vec) Type() string { return BySize(v, "float32", "float64") }

// Name is the name of v's version of a kernel, such as gemmAVX2F64.
func (v Vec) Name(kernel string) string { return fmt.Sprintf("%s%sF%d", kernel, v.Set(), 8*v.Size) }

// BySize chooses by precision, as in BySize(v, VADDPS, VADDPD).
func BySize[T any](v Vec, single, double T) T {
	if v.Size == 4 {
		return single
	}
	return double
}

// BySet chooses by instruction set. NEON takes the AVX2 choice, since it is translated from AVX2.
func BySet[T any](v Vec, avx2, avx512 T) T {
	if v.AVX512() {
		return avx512
	}
	return avx2
}

// New returns a register with no value yet.
func (v Vec) New() Reg { return BySet(v, YMM, ZMM)() }

// Zero returns a vector of zeros.
func (v Vec) Zero() Reg {
	r := v.New()
	VXORPS(r, r, r)
	return r
}

// Move copies src to dst.
func (v Vec) Move(dst, src Op) { VMOVUPS(src, dst) }

// Load returns a copy of src, which need not be aligned.
func (v Vec) Load(src Op) Reg {
	r := v.New()
	v.Move(r, src)
	return r
}

// Store writes x to dst, which need not be aligned.
func (v Vec) Store(dst Mem, x Reg) { v.Move(dst, x) }

// Broadcast returns one element, from memory or lane 0 of an X register, in every lane.
func (v Vec) Broadcast(element Op) Reg {
	r := v.New()
	BySize(v, VBROADCASTSS, VBROADCASTSD)(element, r)
	return r
}

// Scalar returns a float64 from memory in every lane.
func (v Vec) Scalar(float Mem) Reg {
	if v.Size == 8 {
		return v.Broadcast(float)
	}
	x := XMM()
	VXORPS(x, x, x)
	VCVTSD2SS(float, x, x)
	return v.Broadcast(x)
}

// Const returns x in every lane.
func (v Vec) Const(x float64) Reg {
	return v.Bits(BySize(v, uint64(math.Float32bits(float32(x))), math.Float64bits(x)))
}

// Bits returns a bit pattern, or an integer, in every lane.
func (v Vec) Bits(x uint64) Reg { return v.Broadcast(v.table(fmt.Sprintf("bits%x", x), x)) }

// Iota returns the integers 0, 1, 2 and so on.
func (v Vec) Iota() Reg {
	x := make([]uint64, 64/v.Size)
	for i := range x {
		x[i] = uint64(i)
	}
	return v.Load(v.table("iota", x...))
}

var tables = map[string]Mem{}

// table returns the address of read-only elements, declaring them on first use.
func (v Vec) table(name string, elements ...uint64) Mem {
	name = fmt.Sprintf("%s_%d", name, 8*v.Size)
	if _, ok := tables[name]; !ok {
		tables[name] = GLOBL(name, RODATA|NOPTR)
		for i, x := range elements {
			DATA(i*v.Size, BySize[Constant](v, U32(x), U64(x)))
		}
	}
	return tables[name]
}
