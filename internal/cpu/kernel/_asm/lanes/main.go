// Command lanes generates the kernels that kernel.Lanes describes.
package main

import (
	"fmt"
	"go/format"
	"log"
	"strings"

	"github.com/backsolve/backsolve/internal/cpu/kernel/_asm/vec"
)

var kernels = []struct {
	name string
	body func(gen)
	// typed says that complex numbers need a version of their own.
	typed bool
}{
	{"Pack", gen.pack, false},
	{"Unpack", gen.unpack, false},
	{"Copy", gen.copy, true},
	{"Dot", gen.dot, true},
	{"Pivot", gen.pivot, true},
	{"Swap", gen.swap, false},
	{"Divide", gen.divide, true},
	{"Root", gen.root, true},
	{"Check", gen.check, true},
	{"Householder", gen.householder, true},
	{"Reflect", gen.reflect, true},
}

func main() {
	var table strings.Builder
	table.WriteString("\n//go:build amd64 && !noasm\n\npackage kernel\n\n")
	table.WriteString("import \"github.com/backsolve/backsolve/internal/backend\"\n\nfunc init() {\n")
	for _, v := range vec.All {
		for parts := 1; parts <= 2; parts++ {
			goType := fmt.Sprint([]string{1: "Float", 2: "Complex"}[parts], 8*v.Size*parts)
			fmt.Fprintf(&table, "lanes[%s][backend.%s] = &Lanes{\n", v.Set(), goType)
			for _, k := range kernels {
				name := v.Name("lanes" + k.name)
				if k.typed && parts == 2 {
					name += "Complex"
				}
				fmt.Fprintf(&table, "%s: %s,\n", k.name, name)
				if k.typed || parts == 1 {
					k.body(gen{Vec: v, parts: parts, args: vec.StructText(name, "LaneArgs")})
					vec.Leave()
				}
			}
			table.WriteString("}\n")
		}
	}
	table.WriteString("}\n")
	text, err := format.Source([]byte(table.String()))
	if err != nil {
		log.Fatal(err)
	}
	vec.Emit("..", "kernel", "lanes")
	vec.Write("../lanes_table_amd64.go", append([]byte("\n"), text...))
}
