// Package kernel holds the vector micro-kernels and chooses among them at run time.
//
// The assembly is written by the commands in _asm, one for each family of kernels.
// Run them all with go generate, or one with go run -C _asm ./FAMILY.
package kernel

// A Set is a family of kernels written for one instruction set.
type Set uint8

// The sets, from the most widely usable to the fastest.
const (
	Portable Set = iota // Go alone
	AVX2                // AVX2 and FMA
	AVX512              // those, and AVX-512 F, DQ, BW and VL
)

func (s Set) String() string {
	return [...]string{"portable", "avx2", "avx512"}[s]
}

// VectorBytes is the size of the set's vector registers, and 0 for Portable.
func (s Set) VectorBytes() int { return [...]int{0, 32, 64}[s] }
