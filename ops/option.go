package ops

import "fmt"

// Option changes what a solver computes.
type Option uint8

// The options. The root package describes them.
const (
	Upper Option = iota + 1
	UnitDiagonal
	Transpose
	Adjoint
	Right
	Vector
	Matrix
	NoCheck
	MinNorm
)

func (o Option) String() string {
	if o < Upper || o > MinNorm {
		return fmt.Sprintf("Option(%d)", uint8(o))
	}
	return [...]string{"Upper", "UnitDiagonal", "Transpose", "Adjoint", "Right", "Vector", "Matrix", "NoCheck", "MinNorm"}[o-Upper]
}
