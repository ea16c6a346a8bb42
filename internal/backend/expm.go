package backend

// Exponentials is the optional part of a back end that finds matrix exponentials.
// It keeps the promises of Backend.
type Exponentials interface {
	// Expm returns exp(A), given one square operand. Given also an E of the same shape, it
	// returns the Fréchet derivative: the limit of (exp(A + h·E) − exp(A))/h.
	// With check, an A that is not finite is a *MemberError; without, its result is NaN.
	Expm(operands []Array, check bool) (Array, error)
}
