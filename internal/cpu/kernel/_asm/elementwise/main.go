// Command elementwise generates the vector kernels of package elementwise.
package main

import (
	"bytes"
	"fmt"
	"go/format"
	"strings"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"

	"github.com/backsolve/backsolve/internal/cpu/kernel/_asm/vec"
)

type reg = vec.Reg

// A function maps vectors. If it has a domain, its results for other arguments are arbitrary.
type function struct {
	name    string
	arity   int
	apply   func(v vec.Vec, x []reg) reg
	outside func(v vec.Vec, x reg) []vec.Mask
}

var functions = []function{
	{"neg", 1, func(v vec.Vec, x []reg) reg { return v.Xor(x[0], v.SignBit()) }, nil},
	{"abs", 1, func(v vec.Vec, x []reg) reg { return v.Abs(x[0], v.SignBit()) }, nil},
	{"sqrt", 1, func(v vec.Vec, x []reg) reg { return v.Sqrt(x[0]) }, nil},
	{"exp", 1, func(v vec.Vec, x []reg) reg { return exp(v, x[0]) }, nil},
	{"log", 1, func(v vec.Vec, x []reg) reg { return log(v, x[0]) }, outsideLog},
	{"sin", 1, func(v vec.Vec, x []reg) reg { return sin(v, x[0], 0) }, outsideSin},
	{"cos", 1, func(v vec.Vec, x []reg) reg { return sin(v, x[0], 1) }, outsideSin},
	{"add", 2, func(v vec.Vec, x []reg) reg { return v.Add(x[0], x[1]) }, nil},
	{"sub", 2, func(v vec.Vec, x []reg) reg { return v.Sub(x[0], x[1]) }, nil},
	{"mul", 2, func(v vec.Vec, x []reg) reg { return v.Mul(x[0], x[1]) }, nil},
	{"div", 2, func(v vec.Vec, x []reg) reg { return v.Div(x[0], x[1]) }, nil},
	{"ifZero", 3, func(v vec.Vec, x []reg) reg { return v.Select(v.Compare(x[0], vec.Equal, v.Zero()), x[1], x[2]) }, nil},
}

func main() {
	for _, v := range vec.All {
		for _, f := range functions {
			f.emit(v)
		}
		sum(v)
	}
	vec.Emit(dir, "elementwise", "kernels")
	vec.Write(dir+"/kernels_table_amd64.go", table())
}

const dir = "../../elementwise"

// table returns the source of the variables that list each kind of vector's kernels.
func table() []byte {
	text := bytes.NewBufferString("//go:build amd64 && !noasm\n\npackage elementwise\n\nimport \"github.com/backsolve/backsolve/internal/backend\"\n")
	for _, v := range vec.All {
		fmt.Fprintf(text, "\nvar %s = vectorKernels[%s]{\nlanes: %d,\nsum: %s,\nfn: map[backend.Fn]vectorFunc[%[2]s]{\n",
			v.Name("kernels"), v.Type(), v.Lanes(), v.Name("sum"))
		for _, f := range functions {
			fmt.Fprintf(text, "backend.%s: %s,\n", strings.ToUpper(f.name[:1])+f.name[1:], v.Name(f.name))
		}
		text.WriteString("},\n}\n")
	}
	source, err := format.Source(text.Bytes())
	if err != nil {
		panic(err)
	}
	return append([]byte("\n"), source...)
}

// emit writes a kernel for a whole number of vectors, one at least.
func (f function) emit(v vec.Vec) {
	TEXT(v.Name(f.name), NOSPLIT, fmt.Sprintf("func(dst, x, y, z *%s, vectors int) (outside uint64)", v.Type()))
	Pragma("noescape")
	dst, offset, outside := vec.Arg("dst"), vec.Copy(U32(0)), vec.Copy(U32(0))
	var sources []vec.Int
	for _, name := range []string{"x", "y", "z"}[:f.arity] {
		sources = append(sources, vec.Arg(name))
	}
	vec.Repeat(vec.Arg("vectors"), func() {
		var x []reg
		for _, p := range sources {
			x = append(x, v.Load(vec.At(p).Idx(offset, 1)))
		}
		if f.outside != nil {
			for _, m := range f.outside(v, x[0]) {
				ORQ(v.MaskBits(m), outside)
			}
		}
		v.Store(vec.At(dst).Idx(offset, 1), f.apply(v, x))
		ADDQ(Imm(uint64(v.Bytes)), offset)
	})
	Store(outside, Return("outside"))
	vec.Leave()
}

// sum writes a kernel that adds groups of four vectors, one group at least, into one vector.
func sum(v vec.Vec) {
	TEXT(v.Name("sum"), NOSPLIT, fmt.Sprintf("func(dst, x *%s, groups int)", v.Type()))
	Pragma("noescape")
	x, parts := vec.Arg("x"), []reg{v.Zero(), v.Zero(), v.Zero(), v.Zero()}
	vec.Repeat(vec.Arg("groups"), func() {
		for i, part := range parts {
			vec.BySize(v, VADDPS, VADDPD)(vec.At(x).Offset(i*v.Bytes), part, part)
		}
		ADDQ(U32(4*v.Bytes), x)
	})
	v.Store(vec.At(vec.Arg("dst")), v.Add(v.Add(parts[0], parts[1]), v.Add(parts[2], parts[3])))
	vec.Leave()
}
