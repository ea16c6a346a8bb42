//go:build !(amd64 || arm64) || noasm

package kernel

// Sets returns the sets that this CPU can run, best first.
func Sets() []Set { return []Set{Portable} }
