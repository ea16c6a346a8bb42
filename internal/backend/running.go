package backend

// An Accumulator computes running totals along one axis.
type Accumulator interface {
	// RunningSum returns yᵢ = Σ xⱼ over j ≤ i, or backwards over j ≥ i. It adds in double precision.
	//
	// Levels is a zero Array, or is like a real x, without NaN, and never falls along the axis. Then each
	// term has the weight exp(−|levelsᵢ − levelsⱼ|), which is 1 for equal levels even if they are infinite.
	RunningSum(x, levels Array, axis int, backwards bool) (Array, error)
	// EarlierMax returns the greatest xⱼ over j < i that is not NaN, or −Inf if there is none, for a real x.
	EarlierMax(x Array, axis int) (Array, error)
}
