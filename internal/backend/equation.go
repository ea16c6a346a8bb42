package backend

// Equations is the optional part of a back end that solves matrix equations. It keeps the promises of Backend.
//
// With check, a method returns a *MemberError for the first member of the result that
// has a Fault; without, it fills each such member with NaN.
type Equations interface {
	// Schur returns a Handle in which LinearEquation keeps the Schur forms of a's members. Each is found at first need.
	Schur(a Array) (Array, error)
	// LinearEquation returns X. The operands are A and its Schur, for Sylvester's equation also B and its Schur, and then C.
	LinearEquation(e Linear, operands []Array, check bool) (Array, error)
	// Riccati returns the stabilizing solution, which is exactly Hermitian. The operands are A, B, Q and R.
	// Only the Hermitian parts of Q and R count.
	Riccati(discrete bool, operands []Array, check bool) (Array, error)
}

// Linear describes a linear matrix equation.
type Linear struct {
	Kind LinearKind
	// Adjoint puts Aᴴ and Bᴴ in place of A and B.
	Adjoint bool
	// Cotangent makes it no fault if C or X is not finite.
	Cotangent bool
}

// A LinearKind is the form of a linear equation.
type LinearKind uint8

// The kinds. Lyapunov's have an exactly Hermitian X wherever C is so.
const (
	Sylvester        LinearKind = iota // A·X + X·B = C
	Lyapunov                           // A·X + X·Aᴴ + C = 0
	DiscreteLyapunov                   // X = A·X·Aᴴ + C
)

func (k LinearKind) String() string {
	return [...]string{"Sylvester", "Lyapunov", "DiscreteLyapunov"}[k]
}
