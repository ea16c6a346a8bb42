// Command grids generates the kernels that kernel.Grids describes.
package main

import (
	"fmt"
	"go/format"
	"log"
	"strings"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"

	"github.com/backsolve/backsolve/internal/cpu/kernel/_asm/vec"
)

const tileCols = 4 // kernel.TileCols

const tableHead = `//go:build %s && !noasm

package kernel

import "github.com/backsolve/backsolve/internal/backend"

func init() {
`

func main() {
	tables := map[string][]byte{}
	for _, architecture := range vec.Architectures {
		tables["../grids_table_"+architecture+".go"] = table(architecture)
	}
	vec.Emit("..", "kernel", "grids")
	for path, text := range tables {
		vec.Write(path, text)
	}
}

// table builds an architecture's kernels, and returns the source that lists them.
func table(architecture string) []byte {
	var table strings.Builder
	for _, v := range vec.Of(architecture) {
		fmt.Fprintf(&table, "grids[%s][backend.Float%d] = &Grids{%s, [][TileCols]func(*GridArgs){\n", v.Set(), 8*v.Size, move(v))
		for rows := range vec.BySet(v, 2, 4) { // The sums take half of the registers.
			table.WriteString("{")
			for cols := range tileCols {
				table.WriteString(multiply(v, rows+1, cols+1) + ", ")
			}
			table.WriteString("},\n")
		}
		table.WriteString("}}\n")
	}
	text, err := format.Source([]byte(fmt.Sprintf(tableHead, architecture) + table.String() + "}\n"))
	if err != nil {
		log.Fatal(err)
	}
	return append([]byte("\n"), text...)
}

// A grid holds the addresses of a kernel.Grid's fields.
type grid struct{ at, down, right, next Mem }

// begin declares a kernel, and returns what finds its arguments.
func begin(name string) (field func(string) Mem, y, x, m grid) {
	args := vec.StructText(name, "GridArgs")
	field = func(name string) Mem { return vec.Field(args, "GridArgs", name) }
	of := func(at Mem) grid { return grid{at, at.Offset(8), at.Offset(16), at.Offset(24)} }
	return field, of(field("Y")), of(field("X")), of(field("M"))
}

func move(v vec.Vec) string {
	name := v.Name("gridsMove")
	field, y, x, _ := begin(name)
	loop := func(count Op, to, from vec.Int, toStep, fromStep Op, body func(to, from vec.Int)) {
		to, from = vec.Copy(to), vec.Copy(from)
		vec.Repeat(count, func() {
			body(to, from)
			ADDQ(toStep, to)
			ADDQ(fromStep, from)
		})
	}
	toNext, fromNext := vec.Copy(y.next), vec.Copy(x.next)
	loop(field("Rows"), vec.Copy(y.at), vec.Copy(x.at), y.down, x.down, func(to, from vec.Int) {
		loop(field("Cols"), to, from, y.right, x.right, func(to, from vec.Int) {
			loop(field("Blocks"), to, from, toNext, fromNext, func(to, from vec.Int) { v.Store(vec.At(to), v.Load(vec.At(from))) })
		})
	})
	vec.Leave()
	return name
}

// A stride is a distance in bytes, with three times that if there are four cells to reach.
type stride struct {
	once, thrice vec.Int
	cells        int
}

func newStride(bytes Mem, cells int) stride {
	s := stride{cells: cells}
	if cells > 1 {
		s.once = vec.Copy(bytes)
	}
	if cells > 3 {
		s.thrice = vec.Triple(s.once)
	}
	return s
}

func (s stride) from(p vec.Int) func(int) Mem {
	return func(i int) Mem {
		if i == 0 {
			return vec.At(p)
		}
		return vec.Strided(p, s.once, s.thrice, s.cells)(i)
	}
}

func multiply(v vec.Vec, rows, cols int) string {
	name := v.Name(fmt.Sprintf("gridsMultiply%dx%d", rows, cols))
	field, y, x, m := begin(name)
	scale := v.Scalar(field("Scale"))
	yBlock, xBlock, mBlock := vec.Copy(y.at), vec.Copy(x.at), vec.Copy(m.at)
	down, right := newStride(x.down, rows), newStride(m.right, cols)
	vec.Repeat(field("Blocks"), func() {
		sums := make([]vec.Reg, rows*cols)
		for i := range sums {
			sums[i] = v.Zero()
		}
		xp, mp := vec.Copy(xBlock), vec.Copy(mBlock)
		vec.Repeat(field("Depth"), func() {
			row := make([]vec.Reg, cols)
			for j := range row {
				row[j] = v.Load(right.from(mp)(j))
			}
			for i := range rows {
				factor := v.Load(down.from(xp)(i))
				for j := range row {
					v.MulAdd(sums[i*cols+j], factor, row[j])
				}
			}
			ADDQ(x.right, xp)
			ADDQ(m.down, mp)
		})
		eachCell := func(body func(sum vec.Reg, cell Mem)) {
			row := vec.Copy(yBlock)
			for i := range rows {
				cell := vec.Copy(row)
				for j := range cols {
					body(sums[i*cols+j], vec.At(cell))
					ADDQ(y.right, cell)
				}
				ADDQ(y.down, row)
			}
		}
		CMPB(field("Add"), U8(0))
		vec.Either(JEQ, func() {
			eachCell(func(sum vec.Reg, cell Mem) { v.Store(cell, v.Mul(sum, scale)) })
		}, func() {
			eachCell(func(sum vec.Reg, cell Mem) {
				v.Horner(sum, scale, cell)
				v.Store(cell, sum)
			})
		})
		ADDQ(y.next, yBlock)
		ADDQ(x.next, xBlock)
		ADDQ(m.next, mBlock)
	})
	vec.Leave()
	return name
}
