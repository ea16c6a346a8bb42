//go:build !noasm

package kernel

// Sets returns the sets that this CPU can run, best first. Go requires NEON of every arm64 CPU.
func Sets() []Set { return []Set{NEON, Portable} }
