package backend

import (
	"encoding/binary"
	"math"
	"strconv"

	"github.com/backsolve/backsolve/internal/shape"
)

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

// Append adds an encoding of p to a key.
func (p *Program) Append(key []byte) []byte {
	key = strconv.AppendBool(shape.Append(shape.Append(append(key, byte(p.Type)), p.Over), p.Shape), p.Greatest)
	for _, s := range p.Steps {
		if key = append(key, byte(s.Fn), byte(s.Args[0]), byte(s.Args[1]), byte(s.Args[2])); s.Fn == Const {
			key = binary.LittleEndian.AppendUint64(key, math.Float64bits(s.Value))
		}
	}
	return key
}
