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
	// Greatest takes the maximum of real terms in place of their sum. It is NaN if a term is.
	Greatest bool
}

// A Step applies Fn to the results of earlier steps.
type Step struct {
	Fn    Fn
	Args  [3]int  // the first Fn.Arity() are step numbers; under Load, Args[0] is an operand's number
	Value float64 // under Const
}
