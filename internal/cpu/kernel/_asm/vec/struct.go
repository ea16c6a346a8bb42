package vec

import (
	"strings"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

// structTypes pairs each signature that StructText gave avo with the one that Emit
// writes. To know a named type, avo would have to compile the package that it is writing.
var structTypes []string

// StructText begins the kernel func name(args *T), for the struct type of the given
// name in the kernel's package, and returns args.
func StructText(name, structType string) Int {
	TEXT(name, NOSPLIT, "func(args *struct{})")
	structTypes = append(structTypes, name+"(args *struct{})", name+"(args *"+structType+")")
	return Arg("args")
}

func nameStructs(text []byte) []byte {
	return []byte(strings.NewReplacer(structTypes...).Replace(string(text)))
}

// Field is a field of the struct that args points to. The compiler supplies its offset.
func Field(args Int, structType, name string) Mem {
	return Mem{Base: args, Symbol: Symbol{Name: structType + "_" + name}}
}
