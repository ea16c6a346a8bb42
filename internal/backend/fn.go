package backend

// Fn is an element-wise function. Special values and branch cuts are those of
// Go's math and math/cmplx. Every result has the program's type.
type Fn uint8

// The functions.
const (
	Load Fn = iota
	Const

	Neg
	Conj
	Abs
	Sign // x/|x|, and 0 at 0
	Sqrt
	Exp
	Expm1
	Log
	Log1p
	Sin
	Cos
	Tanh
	Sech2 // 1/cosh² x, the slope of Tanh, which 1 − tanh² x would round to 0
	Sigmoid
	Softplus

	// The special functions, each followed by those that its derivatives need. Φ is the
	// standard normal distribution function, and φ its density.
	Lgamma // log |Γ(x)|, and +Inf at −Inf
	Digamma
	Trigamma
	Zeta // Zeta(x, s) is Hurwitz's Σ (x + k)⁻ˢ over k ≥ 0, for a whole s from 2 to MaxOrder
	Erf
	Erfc
	Gaussian // exp(−x²), without the error of rounding x²
	LogNormalCDF
	InverseMills // φ(x)/Φ(x)
	InverseMillsSlope
	MomentRatio // MomentRatio(x, n) is E[Yⁿ]/E[Yⁿ⁻¹] for Y ~ N(x, 1) given Y > 0, and a whole n from 1 to MaxOrder
	Atan2
	Atan2Slope // x/(x² + y²), and 0 at the origin and at infinity

	Add
	Sub
	Mul
	Div
	Pow
	Maximum // NaN if either is
	Minimum
	Less  // 1 or 0
	Where // Where(c, x, y) is x where c is not 0, and y elsewhere

	// Derivative rules multiply a cotangent by a slope with these, so that a value that
	// nothing uses adds nothing to a gradient, even if its slope is infinite or NaN.
	Chain     // x·y, and 0 where x is 0
	ChainDiv  // x/y, and 0 where x is 0
	ChainBoth // x·y, and 0 where either is 0

	NumFns
)

// MaxOrder bounds the second argument of Zeta and MomentRatio, and so their work. Beyond it they are NaN.
const MaxOrder = 1000

var fns = [NumFns]struct {
	name             string
	arity            int
	costly, realOnly bool
}{
	Load:      {name: "Load"},
	Const:     {name: "Const"},
	Neg:       {name: "Neg", arity: 1},
	Conj:      {name: "Conj", arity: 1},
	Abs:       {name: "Abs", arity: 1},
	Sign:      {name: "Sign", arity: 1},
	Sqrt:      {name: "Sqrt", arity: 1, costly: true},
	Exp:       {name: "Exp", arity: 1, costly: true},
	Expm1:     {name: "Expm1", arity: 1, costly: true},
	Log:       {name: "Log", arity: 1, costly: true},
	Log1p:     {name: "Log1p", arity: 1, costly: true},
	Sin:       {name: "Sin", arity: 1, costly: true},
	Cos:       {name: "Cos", arity: 1, costly: true},
	Tanh:      {name: "Tanh", arity: 1, costly: true},
	Sech2:     {name: "Sech2", arity: 1, costly: true},
	Sigmoid:   {name: "Sigmoid", arity: 1, costly: true},
	Softplus:  {name: "Softplus", arity: 1, costly: true, realOnly: true},
	Add:       {name: "Add", arity: 2},
	Sub:       {name: "Sub", arity: 2},
	Mul:       {name: "Mul", arity: 2},
	Div:       {name: "Div", arity: 2},
	Pow:       {name: "Pow", arity: 2, costly: true},
	Maximum:   {name: "Maximum", arity: 2, realOnly: true},
	Minimum:   {name: "Minimum", arity: 2, realOnly: true},
	Less:      {name: "Less", arity: 2, realOnly: true},
	Where:     {name: "Where", arity: 3},
	Chain:     {name: "Chain", arity: 2},
	ChainDiv:  {name: "ChainDiv", arity: 2},
	ChainBoth: {name: "ChainBoth", arity: 2},

	Lgamma:            {name: "Lgamma", arity: 1, costly: true, realOnly: true},
	Digamma:           {name: "Digamma", arity: 1, costly: true, realOnly: true},
	Trigamma:          {name: "Trigamma", arity: 1, costly: true, realOnly: true},
	Zeta:              {name: "Zeta", arity: 2, costly: true, realOnly: true},
	Erf:               {name: "Erf", arity: 1, costly: true, realOnly: true},
	Erfc:              {name: "Erfc", arity: 1, costly: true, realOnly: true},
	Gaussian:          {name: "Gaussian", arity: 1, costly: true, realOnly: true},
	LogNormalCDF:      {name: "LogNormalCDF", arity: 1, costly: true, realOnly: true},
	InverseMills:      {name: "InverseMills", arity: 1, costly: true, realOnly: true},
	InverseMillsSlope: {name: "InverseMillsSlope", arity: 1, costly: true, realOnly: true},
	MomentRatio:       {name: "MomentRatio", arity: 2, costly: true, realOnly: true},
	Atan2:             {name: "Atan2", arity: 2, costly: true, realOnly: true},
	Atan2Slope:        {name: "Atan2Slope", arity: 2, costly: true, realOnly: true},
}

func (f Fn) String() string { return fns[f].name }

// Arity is the number of earlier steps that f takes.
func (f Fn) Arity() int { return fns[f].arity }

// Costly reports whether f takes longer than loading its result from memory would.
func (f Fn) Costly() bool { return fns[f].costly }

// Takes reports whether f has a meaning in type t.
func (f Fn) Takes(t Type) bool { return !fns[f].realOnly || !t.IsComplex() }

// Functions lists those that take arguments of type t.
func Functions(t Type) (all []Fn) {
	for f := range NumFns {
		if f.Arity() > 0 && f.Takes(t) {
			all = append(all, f)
		}
	}
	return all
}
