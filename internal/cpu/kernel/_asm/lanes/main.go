// Command lanes generates the kernels that kernel.Lanes describes.
package main

import (
	"fmt"
	"go/format"
	"log"
	"strings"

	. "github.com/mmcloughlin/avo/build"

	"github.com/backsolve/backsolve/internal/cpu/kernel/_asm/vec"
)

type kernel struct {
	field, argsType string
	body            func(gen)
	untyped         bool // the real version serves complex numbers too
	narrow          bool // the AVX2 version serves AVX-512 too
}

var kernels = []kernel{
	{field: "Pack", argsType: "LaneArgs", body: gen.pack, untyped: true},
	{field: "Unpack", argsType: "LaneArgs", body: gen.unpack, untyped: true},
	{field: "Copy", argsType: "LaneArgs", body: gen.copy},
	{field: "Dot", argsType: "LaneArgs", body: gen.dot},
	{field: "Substitute", argsType: "LaneArgs", body: gen.substitute},
	{field: "Pivot", argsType: "LaneArgs", body: gen.pivot},
	{field: "Swap", argsType: "LaneArgs", body: gen.swap, untyped: true},
	{field: "Eliminate", argsType: "LaneArgs", body: gen.eliminate},
	{field: "Divide", argsType: "LaneArgs", body: gen.divide},
	{field: "Root", argsType: "LaneArgs", body: gen.root},
	{field: "Check", argsType: "LaneArgs", body: gen.check},
	{field: "Peaks", argsType: "LaneArgs", body: gen.peaks},
	{field: "Raise", argsType: "LaneArgs", body: gen.raise},
	{field: "Screen", argsType: "LaneArgs", body: gen.screen},
	{field: "Det", argsType: "LaneArgs", body: gen.det},
	{field: "Householder", argsType: "LaneArgs", body: gen.householder},
	{field: "Reflect", argsType: "LaneArgs", body: gen.reflect},
	{field: "Normalize", argsType: "LaneArgs", body: gen.normalize},
	{field: "Scale", argsType: "LaneArgs", body: gen.scaleColumns},
	{field: "Phase", argsType: "LaneArgs", body: gen.phase},
	{field: "Deflate", argsType: "LaneArgs", body: band{}.deflate, untyped: true},
	{field: "Chase", argsType: "LaneArgs", body: band{}.chase, untyped: true},
	{field: "DeflateBidiagonal", argsType: "LaneArgs", body: band{bidiagonal: true}.deflate, untyped: true},
	{field: "ChaseBidiagonal", argsType: "LaneArgs", body: band{bidiagonal: true}.chase, untyped: true},
	{field: "Rotate", argsType: "LaneArgs", body: gen.rotate, untyped: true},
	{field: "Gaps", argsType: "LaneArgs", body: gen.gaps},
	{field: "Order", argsType: "LaneArgs", body: gen.order, untyped: true},
	{field: "Exchange", argsType: "LaneArgs", body: gen.exchange},
	{field: "Fill", argsType: "LaneArgs", body: gen.fill, untyped: true},
	{field: "FactorTridiagonal", argsType: "LaneArgs", body: tridiagonal{}.factor, untyped: true},
	{field: "FactorLoneTridiagonal", argsType: "LaneArgs", body: tridiagonal{lone: true}.factor, untyped: true, narrow: true},
	{field: "SolveTridiagonal", argsType: "LaneArgs", body: gen.solveTridiagonal, untyped: true},
	{field: "SolveTridiagonalTransposed", argsType: "LaneArgs", body: gen.solveTridiagonalTransposed, untyped: true},
	{field: "Stream", argsType: "LaneArgs", body: gen.stream, untyped: true, narrow: true},
	{field: "Fence", argsType: "LaneArgs", body: func(gen) { SFENCE() }, untyped: true, narrow: true},
	{field: "LowerVector", argsType: "VectorArgs", body: vectorSolver{}.write, narrow: true},
	{field: "UpperVector", argsType: "VectorArgs", body: vectorSolver{upper: true}.write, narrow: true},
	{field: "LowerTransposedVector", argsType: "VectorArgs", body: vectorSolver{transposed: true}.write, narrow: true},
	{field: "UpperTransposedVector", argsType: "VectorArgs", body: vectorSolver{upper: true, transposed: true}.write, narrow: true},
	{field: "Outer", argsType: "OuterArgs", body: gen.outer, narrow: true},
}

var built = map[string]bool{}

// build returns the name of the function that serves v and numbers of the given parts.
func (k kernel) build(v vec.Vec, parts int) string {
	if k.untyped {
		parts = 1
	}
	if k.narrow {
		v.Bytes = 32
	}
	name := v.Name("lanes"+k.field) + []string{1: "", 2: "Complex"}[parts]
	if !built[name] {
		built[name] = true
		g := gen{Vec: v, parts: parts, args: vec.StructText(name, k.argsType), argsType: k.argsType}
		if k.argsType == "LaneArgs" {
			g.ahead = vec.Copy(g.field("Ahead"))
		}
		k.body(g)
		g.leave()
	}
	return name
}

const tableHead = `//go:build %s && !noasm

package kernel

import "github.com/backsolve/backsolve/internal/backend"

func init() {
`

func main() {
	tables := map[string][]byte{}
	for _, architecture := range vec.Architectures {
		tables["../lanes_table_"+architecture+".go"] = table(architecture)
	}
	vec.Emit("..", "kernel", "lanes")
	for path, text := range tables {
		vec.Write(path, text)
	}
}

// table builds an architecture's kernels, and returns the source that lists them.
func table(architecture string) []byte {
	var table strings.Builder
	for _, v := range vec.Of(architecture) {
		for i, kind := range []string{"Float", "Complex"} {
			parts := i + 1
			fmt.Fprintf(&table, "lanes[%s][backend.%s%d] = &Lanes{\n", v.Set(), kind, 8*v.Size*parts)
			for _, k := range kernels {
				fmt.Fprintf(&table, "%s: %s,\n", k.field, k.build(v, parts))
			}
			table.WriteString("}\n")
		}
	}
	text, err := format.Source([]byte(fmt.Sprintf(tableHead, architecture) + table.String() + "}\n"))
	if err != nil {
		log.Fatal(err)
	}
	return append([]byte("\n"), text...)
}
