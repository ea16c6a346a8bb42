// Command francis generates the kernels that kernel.Francis describes.
package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"

	"github.com/backsolve/backsolve/internal/cpu/kernel/_asm/vec"
)

const tableFormat = `
//go:build %s && !noasm

package kernel

import "github.com/backsolve/backsolve/internal/backend"

func init() {
%s}
`

func main() {
	rows := map[string]string{}
	for _, architecture := range vec.Architectures {
		for _, v := range vec.Of(architecture) {
			rows[architecture] += fmt.Sprintf("\tfrancis[%s][backend.Float%d] = &Francis{%s, %s, %s}\n",
				v.Set(), 8*v.Size, write(v, "francisDeflate", gen.deflate), write(v, "francisSweep", gen.sweep), reflectRows(v))
		}
	}
	vec.Emit("..", "kernel", "francis")
	for architecture, text := range rows {
		vec.Write("../francis_table_"+architecture+".go", fmt.Appendf(nil, tableFormat, architecture, text))
	}
}

// A gen writes one kernel for one kind of vector.
type gen struct {
	vec.Vec
	args, down vec.Int
}

// write returns the name of the kernel that body has written.
func write(v vec.Vec, name string, body func(gen)) string {
	g := gen{Vec: v, args: vec.StructText(v.Name(name), "FrancisArgs")}
	g.down = vec.Copy(g.field("Down"))
	body(g)
	vec.Leave()
	return v.Name(name)
}

func (g gen) field(name string) Mem { return vec.Field(g.args, "FrancisArgs", name) }

// cell is element (i, j), for an i of 0, 1 or 2, counted from the one at p.
func (g gen) cell(p vec.Int, i, j int) Mem {
	if i == 0 {
		return vec.At(p).Offset(j * g.Bytes)
	}
	return vec.At(p).Idx(g.down, uint8(i)).Offset(j * g.Bytes)
}

// downDiagonal moves p to the next row and column.
func (g gen) downDiagonal(p vec.Int) { LEAQ(g.cell(p, 1, 1), p) }

// blocks runs body on each block, given the offset of its matrices and the address of its state.
func (g gen) blocks(body func(offset, state vec.Int)) {
	const stateVectors = 4 // kernel.FrancisState
	offset, state := vec.Copy(U32(0)), vec.Copy(g.field("State"))
	vec.Repeat(g.field("Blocks"), func() {
		body(offset, state)
		ADDQ(g.field("Next"), offset)
		ADDQ(U32(stateVectors*g.Bytes), state)
	})
}

func sum(first Op, rest ...Op) vec.Int {
	r := vec.Copy(first)
	for _, x := range rest {
		ADDQ(x, r)
	}
	return r
}

func difference(x, y Op) vec.Int {
	r := vec.Copy(x)
	SUBQ(y, r)
	return r
}
