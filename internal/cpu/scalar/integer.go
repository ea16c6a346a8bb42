package scalar

// CeilDiv returns n/d rounded up, for n ≥ 0.
func CeilDiv(n, d int) int { return (n + d - 1) / d }

// RoundUp returns the least multiple of d that is at least n ≥ 0.
func RoundUp(n, d int) int { return CeilDiv(n, d) * d }
