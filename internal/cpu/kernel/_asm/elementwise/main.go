// Command elementwise generates the vector kernels of package elementwise.
package main

import (
	"bytes"
	"fmt"
	"go/format"
	"math"
	"strings"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"

	"github.com/backsolve/backsolve/internal/cpu/kernel/_asm/vec"
)

type reg = vec.Reg

// A function is an element-wise function of vectors. Its results outside its domain, if it has one, are arbitrary.
type function struct {
	name   string
	arity  int
	apply  func(v vec.Vec, x []reg) reg
	domain func(v vec.Vec) (lo, hi float64) // lo ≤ x < hi; it must include 1, which pads the last vector
}

func unary(name string, f func(v vec.Vec, x reg) reg) function {
	return function{name: name, arity: 1, apply: func(v vec.Vec, x []reg) reg { return f(v, x[0]) }}
}

func binary[Y Op](name string, f func(v vec.Vec, x reg, y Y) reg) function {
	return function{name: name, arity: 2, apply: func(v vec.Vec, x []reg) reg { return f(v, x[0], x[1].(Y)) }}
}

func (f function) within(domain func(v vec.Vec) (lo, hi float64)) function {
	f.domain = domain
	return f
}

var functions = []function{
	unary("neg", neg),
	unary("abs", abs),
	unary("sign", sign),
	unary("sqrt", func(v vec.Vec, x reg) reg { return v.Sqrt(x) }),
	unary("exp", exp),
	unary("expm1", expm1).within(expm1Domain),
	unary("log", log).within(logDomain),
	unary("log1p", log1p).within(log1pDomain),
	unary("sin", sin).within(sinDomain),
	unary("cos", cos).within(sinDomain),
	unary("tanh", tanh),
	unary("sech2", sech2),
	unary("sigmoid", sigmoid),
	unary("softplus", softplus),
	unary("lgamma", lgamma).within(logDomain),
	unary("digamma", digamma).within(logDomain),
	unary("trigamma", trigamma).within(logDomain),
	unary("erf", erf),
	unary("erfc", erfc),
	unary("gaussian", func(v vec.Vec, x reg) reg { return gaussian(v, abs(v, x), 1) }),
	unary("logNormalCDF", logNormalCDF),
	unary("inverseMills", inverseMills),
	unary("inverseMillsSlope", inverseMillsSlope),
	binary("atan2", atan2),
	binary("atan2Slope", atan2Slope),
	binary("add", vec.Vec.Add),
	binary("sub", vec.Vec.Sub),
	binary("mul", vec.Vec.Mul),
	binary("div", vec.Vec.Div),
	binary("maximum", maximum),
	binary("minimum", minimum),
	binary("less", func(v vec.Vec, x, y reg) reg { return v.Select(v.Compare(x, vec.Less, y), v.Const(1), v.Zero()) }),
	binary("chain", func(v vec.Vec, x, y reg) reg { return unlessZero(v, x, v.Mul(x, y)) }),
	binary("chainDiv", func(v vec.Vec, x, y reg) reg { return unlessZero(v, x, v.Div(x, y)) }),
	binary("chainBoth", func(v vec.Vec, x, y reg) reg { return unlessZero(v, x, unlessZero(v, y, v.Mul(x, y))) }),
	{name: "where", arity: 3, apply: func(v vec.Vec, x []reg) reg { return v.Select(isZero(v, x[0]), x[2], x[1]) }},
}

// weigh is exp(x − y), the unnormalized weight of a softmax.
var weigh = function{name: "weigh", arity: 2, apply: func(v vec.Vec, x []reg) reg { return exp(v, v.Sub(x[0], x[1])) }}

func neg(v vec.Vec, x reg) reg { return v.Xor(x, v.SignBit()) }

func abs(v vec.Vec, x reg) reg { return v.Abs(x, v.SignBit()) }

// withSignOf is copysign(y, x), for a y whose sign bit is clear or already that of x.
func withSignOf(v vec.Vec, y, x reg) reg { return v.Or(y, v.And(x, v.SignBit())) }

func sign(v vec.Vec, x reg) reg {
	return v.Select(v.Compare(x, vec.EqualOrNaN, v.Zero()), x, withSignOf(v, v.Const(1), x))
}

// choose is v.Select for a kernel that is short of registers. avo takes the result
// of an AVX-512 blend for an input too, and would keep it alive throughout the loop.
func choose(v vec.Vec, m vec.Mask, yes, no reg) reg {
	if !v.AVX512() {
		return v.Select(m, yes, no)
	}
	r := v.Load(no)
	v.MoveIf(r, m, yes)
	return r
}

func isZero(v vec.Vec, x reg) vec.Mask { return v.Compare(x, vec.Equal, v.Zero()) }

func unlessZero(v vec.Vec, c, x reg) reg { return v.Select(isZero(v, c), v.Zero(), x) }

// minimum is Go's min. Min(x, y) and Min(y, x) differ only for a NaN or for zeros of opposite
// signs, and their bitwise OR is then NaN or −0, as Go requires.
func minimum(v vec.Vec, x, y reg) reg { return v.Or(v.Min(x, y), v.Min(y, x)) }

func maximum(v vec.Vec, x, y reg) reg { return neg(v, minimum(v, neg(v, x), neg(v, y))) }

func main() {
	for _, v := range vec.All {
		for _, f := range functions {
			f.emit(v)
		}
		weigh.emit(v)
		fold(v, "sum", 0, func(x reg) reg { return x }, func(x, y reg) reg { return v.Add(x, y) })
		fold(v, "greatest", math.Inf(1), func(x reg) reg { return neg(v, x) }, func(x, y reg) reg { return minimum(v, x, y) })
		repeat(v)
		list(v)
	}
	vec.Emit(dir, "elementwise", "kernels")
	for _, architecture := range vec.Architectures {
		vec.Write(dir+"/kernels_table_"+architecture+".go", table(architecture))
	}
}

const dir = "../../elementwise"

// table returns the source of the variables that list the kernels of each vector type.
func table(architecture string) []byte {
	text := bytes.NewBufferString("//go:build " + architecture + " && !noasm\n\npackage elementwise\n\nimport \"github.com/backsolve/backsolve/internal/backend\"\n")
	for _, v := range vec.Of(architecture) {
		fmt.Fprintf(text, "\nvar %s = vectorKernels[%s]{\nsum: %s,\ngreatest: %s,\nrepeat: %s,\nweigh: %s,\nlist: %s,\nfn: map[backend.Fn]vectorKernel[%[2]s]{\n",
			v.Name("kernels"), v.Type(), v.Name("sum"), v.Name("greatest"), v.Name("repeat"), v.Name("weigh"), v.Name("list"))
		for _, f := range functions {
			fmt.Fprintf(text, "backend.%s: {run: %s", f.exported(), v.Name(f.name))
			if f.domain != nil {
				lo, hi := f.domain(v)
				fmt.Fprintf(text, ", lo: %x, hi: %x", lo, hi)
			}
			text.WriteString("},\n")
		}
		text.WriteString("},\nlisted: []backend.Fn{")
		for _, f := range listed() {
			fmt.Fprintf(text, "backend.%s, ", f.exported())
		}
		text.WriteString("},\n}\n")
	}
	source, err := format.Source(text.Bytes())
	if err != nil {
		panic(err)
	}
	return append([]byte("\n"), source...)
}

// exported is the name of f's backend.Fn.
func (f function) exported() string { return strings.ToUpper(f.name[:1]) + f.name[1:] }

// emit generates the kernel for n elements. The remainder after the last whole vector goes through the
// same instructions under a mask, so that an element's result does not depend on its position.
func (f function) emit(v vec.Vec) {
	TEXT(v.Name(f.name), NOSPLIT, fmt.Sprintf("func(dst, x, y, z *%s, n int) (outside uint64)", v.Type()))
	Pragma("noescape")
	withConstants(v, func() { f.loop(v) })
}

func (f function) loop(v vec.Vec) {
	dst, left, offset, outside := vec.Arg("dst"), vec.Arg("n"), vec.Copy(U32(0)), vec.Copy(U32(0))
	var sources []vec.Int
	for _, name := range []string{"x", "y", "z"}[:f.arity] {
		sources = append(sources, vec.Arg(name))
	}
	at := func(p vec.Int) Mem { return vec.At(p).Idx(offset, 1) }
	next := vec.Arg("z") // A function that does not read z prefetches it, for the caller's next step.
	x := make([]reg, f.arity)
	for i := range x {
		x[i] = v.New()
	}
	whole, compute, rest := vec.NewLabel("whole"), vec.NewLabel("compute"), vec.NewLabel("rest")
	last, done, lanes := vec.NewLabel("last"), vec.NewLabel("done"), Imm(uint64(v.Lanes()))

	CMPQ(left, lanes)
	JLT(rest)
	Label(string(whole))
	if f.arity < 3 {
		PREFETCHT0(at(next))
	}
	for i, p := range sources {
		v.Move(x[i], at(p))
	}
	Label(string(compute))
	if f.domain != nil {
		lo, hi := f.domain(v)
		ORQ(v.MaskBits(v.Compare(x[0], vec.Less, v.Const(lo))), outside)
		ORQ(v.MaskBits(v.Compare(x[0], vec.NotLess, v.Const(hi))), outside)
	}
	y := f.apply(v, x)
	CMPQ(left, lanes)
	JLT(last)
	v.Store(at(dst), y)
	SUBQ(lanes, left)
	ADDQ(Imm(uint64(v.Bytes)), offset)
	CMPQ(left, lanes)
	JGE(whole)

	Label(string(rest))
	TESTQ(left, left)
	JEQ(done)
	tail := v.First(left)
	for i, p := range sources {
		v.Move(x[i], v.Const(1))
		v.MoveIf(x[i], tail, v.LoadIf(tail, at(p)))
	}
	JMP(compute)
	Label(string(last))
	v.StoreIf(at(dst), v.First(left), y)
	Label(string(done))
	Store(outside, Return("outside"))
	vec.Leave()
}
