package backend

// SoftmaxPart selects a function of eˣ and its sum s along some axes. Each is computed from
// x − m, where m is the greatest element, so nothing overflows, and log s is m + log1p of the other
// elements' weights. One element of +Inf takes all the weight. With several, or with nothing but
// −Inf, log s is m and every other result is NaN.
type SoftmaxPart uint8

// The parts.
const (
	Softmax          SoftmaxPart = iota // eˣ/s
	LogSoftmax                          // x − log s
	LogSumExp                           // log s
	LogSumAndSoftmax                    // log s, and as a second result its gradient, eˣ/s
)

func (p SoftmaxPart) String() string {
	return [...]string{"Softmax", "LogSoftmax", "LogSumExp", "LogSumExp"}[p]
}

// A RowNormalizer has a faster way to a SoftmaxPart than three calls of Map.
type RowNormalizer interface {
	// NormalizeRows returns a part for each row of a real matrix.
	NormalizeRows(x Array, part SoftmaxPart) ([]Array, error)
}
