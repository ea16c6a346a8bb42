package backend

// Limits on a Program, which let a back end keep one in registers or in the first cache.
const (
	MaxOperands = 8
	MaxSteps    = 32
)

// A Program is an element-wise formula, evaluated at every index of Over and then
// summed over the axes along which Shape would have to be broadcast to match Over.
// A sum's error grows no faster than a blocked or pairwise sum's.
type Program struct {
	Type  Type
	Steps []Step // the last is the result
	Over  []int
	Shape []int
}

// A Step applies Fn to the results of earlier steps.
type Step struct {
	Fn    Fn
	Args  [3]int  // the first Fn.Arity() are step numbers; under Load, Args[0] is an operand's number
	Value float64 // under Const
}

// Fn is an element-wise function. Special values and branch cuts are those of
// Go's math and math/cmplx.
type Fn uint8

// The functions, in order of arity.
const (
	Load Fn = iota
	Const

	Neg
	Conj
	Abs // of the program's type, with imaginary part 0
	Exp
	Log
	Sqrt
	Sin
	Cos

	Add
	Sub
	Mul
	Div
	Pow

	IfZero // IfZero(c, x, y) is x where c is 0 and y elsewhere
)

// Arity is the number of earlier steps that f takes.
func (f Fn) Arity() int {
	switch {
	case f < Neg:
		return 0
	case f < Add:
		return 1
	case f < IfZero:
		return 2
	}
	return 3
}

func (f Fn) String() string {
	return [...]string{
		"Load", "Const", "Neg", "Conj", "Abs", "Exp", "Log", "Sqrt", "Sin", "Cos",
		"Add", "Sub", "Mul", "Div", "Pow", "IfZero",
	}[f]
}

// Costly reports whether f takes longer than loading its result from memory would.
func (f Fn) Costly() bool { return f >= Exp && f <= Cos || f == Pow }
