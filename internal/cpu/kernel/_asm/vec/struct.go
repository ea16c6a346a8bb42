package vec

import (
	"strings"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

// structTypes lists pairs of a placeholder signature and the real one, which Emit substitutes. avo gets
// the placeholder because it can resolve a named type only by compiling the package that it is generating.
var structTypes []string

// StructText declares the kernel func name(args *structType), for a struct type of the
// kernel's package, and returns the register that holds args.
func StructText(name, structType string) Int {
	TEXT(name, NOSPLIT, "func(args *struct{})")
	structTypes = append(structTypes, name+"(args *struct{})", name+"(args *"+structType+")")
	return Arg("args")
}

func nameStructs(text []byte) []byte {
	return []byte(strings.NewReplacer(structTypes...).Replace(string(text)))
}

// Field returns the address of a field of *args. The offset comes from go_asm.h.
func Field(args Int, structType, name string) Mem {
	return Mem{Base: args, Symbol: Symbol{Name: structType + "_" + name}}
}
