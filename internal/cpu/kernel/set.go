// Package kernel holds the vector micro-kernels and chooses among them at run time.
//
// The assembly is written by the commands in _asm, one for each family of kernels.
// Run them all with go generate, or one with go run -C _asm ./FAMILY.
package kernel

// A Set is a family of kernels written for one instruction set.
type Set uint8

// The sets.
const (
	Portable Set = iota // pure Go
	AVX2                // AVX2 and FMA
	AVX512              // AVX2, FMA, and AVX-512 F, DQ, BW and VL
	NEON                // arm64, with two registers for a vector
)

func (s Set) String() string {
	return [...]string{"portable", "avx2", "avx512", "neon"}[s]
}

// VectorBytes is the size of the set's vectors, and 0 for Portable.
func (s Set) VectorBytes() int { return [...]int{0, 32, 64, 32}[s] }
