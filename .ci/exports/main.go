// Command exports prints what a module's old tree exports and its new tree does not, and fails if
// there is any such thing.
//
//	go run .ci/exports/main.go OLD NEW
//
// It knows a type by its public name, so a type may move between packages behind aliases.
// A function may gain a variadic parameter, or a term in a constraint, which leaves every call valid.
package main

import (
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"log"
	"os"
	"os/exec"
	"slices"
	"strings"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 3 {
		log.Fatal("usage: exports OLD NEW")
	}
	before, after := load(os.Args[1]), load(os.Args[2])
	kept := describe(before, after)
	lost := slices.DeleteFunc(describe(before, before), func(line string) bool { return slices.Contains(kept, line) })
	if len(lost) > 0 {
		log.Fatalf("released programs may use these, which are gone or changed:\n\t%s", strings.Join(lost, "\n\t"))
	}
}

// An export is an exported object of a package that other modules can import.
type export struct {
	name string // has the package's path in the module
	types.Object
}

// load returns the exports of the module in dir, in a fixed order.
func load(dir string) (exports []export) {
	list := exec.Command("go", "list", "-export", "-f", `{{if and (ne .Name "main") .GoFiles}}{{.Module.Path}} {{.ImportPath}} {{.Export}}{{end}}`, "./...")
	list.Dir, list.Stderr = dir, os.Stderr
	out, err := list.Output()
	if err != nil {
		log.Fatal(err)
	}
	var file string
	packages := importer.ForCompiler(token.NewFileSet(), "gc", func(string) (io.ReadCloser, error) { return os.Open(file) })
	for line := range strings.Lines(string(out)) {
		fields := strings.SplitN(strings.TrimSpace(line), " ", 3)
		module, path := fields[0], fields[1]
		if file = fields[2]; slices.Contains(strings.Split(path, "/"), "internal") {
			continue
		}
		p, err := packages.Import(path)
		if err != nil {
			log.Fatal(err)
		}
		for _, name := range p.Scope().Names() {
			if token.IsExported(name) {
				exports = append(exports, export{strings.TrimLeft(strings.TrimPrefix(path, module)+"."+name, "/."), p.Scope().Lookup(name)})
			}
		}
	}
	if len(exports) == 0 {
		log.Fatalf("%s exports nothing", dir)
	}
	return exports
}

// A description has a line for each thing that a program can rely on.
type description struct {
	names map[*types.TypeName]string // holds the first public name of each type
	lines []string
}

// describe returns the lines for those of exports whose names are among the released ones.
func describe(released, exports []export) []string {
	exports = slices.DeleteFunc(slices.Clone(exports), func(e export) bool {
		return !slices.ContainsFunc(released, func(r export) bool { return r.name == e.name })
	})
	d := description{names: map[*types.TypeName]string{}}
	for _, e := range slices.Backward(exports) {
		if _, isType := e.Object.(*types.TypeName); isType {
			if t, ok := types.Unalias(e.Type()).(*types.Named); ok {
				d.names[t.Obj()] = e.name
			}
		}
	}
	for _, e := range exports {
		switch e.Object.(type) {
		case *types.Const:
			d.addf("const %s %s", e.name, d.text(e.Type()))
		case *types.Var:
			d.addf("var %s %s", e.name, d.text(e.Type()))
		case *types.Func:
			d.function(e.name, e.Type())
		case *types.TypeName:
			d.definition(e.name, types.Unalias(e.Type()))
		default:
			log.Fatalf("%s is a %T", e.name, e.Object)
		}
	}
	return d.lines
}

func (d *description) addf(format string, args ...any) {
	d.lines = append(d.lines, fmt.Sprintf(format, args...))
}

// function adds a line for each form of call, and for each term of a constraint.
func (d *description) function(name string, t types.Type) {
	s := t.(*types.Signature)
	for p := range s.TypeParams().TypeParams() {
		constraint := p.Constraint()
		if i, ok := constraint.(*types.Interface); ok && i.IsImplicit() {
			constraint = i.EmbeddedType(0)
		}
		terms := []string{d.text(constraint)}
		if _, ok := constraint.(*types.Union); ok {
			terms = strings.Split(terms[0], " | ")
		}
		for _, term := range terms {
			d.addf("func %s takes %s for %s", name, term, d.text(p))
		}
	}
	d.addf("func %s%s", name, d.signature(s, s.Params().Len()))
	if s.Variadic() {
		d.addf("func %s%s", name, d.signature(s, s.Params().Len()-1))
	}
}

func (d *description) definition(name string, t types.Type) {
	if same := d.text(t); same != name {
		d.addf("type %s = %s", name, same)
		return
	}
	header := name + d.typeParams(t.(*types.Named).TypeParams())
	if s, ok := t.Underlying().(*types.Struct); ok {
		d.addf("type %s struct", header)
		for f := range s.Fields() {
			if f.Exported() {
				d.addf("field %s.%s %s", name, f.Name(), d.text(f.Type()))
			}
		}
	} else {
		d.addf("type %s %s", header, d.text(t.Underlying()))
	}
	if types.Comparable(t) {
		d.addf("type %s is comparable", name)
	}
	for _, receiver := range []types.Type{t, types.NewPointer(t)} {
		for m := range types.NewMethodSet(receiver).Methods() {
			if m.Obj().Exported() {
				d.function("("+d.text(receiver)+")."+m.Obj().Name(), m.Type())
			}
		}
	}
}

// text spells t without aliases, and without the names of parameters.
func (d *description) text(t types.Type) string {
	switch t := types.Unalias(t).(type) {
	case *types.Basic:
		return t.Name()
	case *types.Named:
		name, ok := d.names[t.Obj()]
		if !ok {
			name, _, _ = strings.Cut(t.String(), "[")
			if strings.Contains(name, "/internal/") { // No program can name it, so its package does not matter.
				name = t.Obj().Name()
			}
		}
		return name + bracketed(t.TypeArgs().Len(), func(i int) string { return d.text(t.TypeArgs().At(i)) })
	case *types.TypeParam:
		return fmt.Sprint("T", t.Index())
	case *types.Pointer:
		return "*" + d.text(t.Elem())
	case *types.Slice:
		return "[]" + d.text(t.Elem())
	case *types.Array:
		return fmt.Sprintf("[%d]%s", t.Len(), d.text(t.Elem()))
	case *types.Map:
		return fmt.Sprintf("map[%s]%s", d.text(t.Key()), d.text(t.Elem()))
	case *types.Signature:
		return "func" + d.signature(t, t.Params().Len())
	case *types.Union:
		return joined(t.Len(), " | ", func(i int) string {
			if t.Term(i).Tilde() {
				return "~" + d.text(t.Term(i).Type())
			}
			return d.text(t.Term(i).Type())
		})
	case *types.Interface:
		return "interface{" + joined(t.NumEmbeddeds()+t.NumExplicitMethods(), "; ", func(i int) string {
			if i < t.NumEmbeddeds() {
				return d.text(t.EmbeddedType(i))
			}
			m := t.ExplicitMethod(i - t.NumEmbeddeds())
			return m.Name() + " " + d.text(m.Type())
		}) + "}"
	case *types.Struct, *types.Chan:
		return t.String()
	}
	panic(fmt.Sprintf("no text for %v, a %T", t, t))
}

// signature spells s with its first n parameters.
func (d *description) signature(s *types.Signature, n int) string {
	params := joined(n, ", ", func(i int) string {
		text := d.text(s.Params().At(i).Type())
		if s.Variadic() && i == s.Params().Len()-1 {
			return "..." + strings.TrimPrefix(text, "[]")
		}
		return text
	})
	results := joined(s.Results().Len(), ", ", func(i int) string { return d.text(s.Results().At(i).Type()) })
	return fmt.Sprintf("%s(%s) (%s)", bracketed(s.TypeParams().Len(), func(i int) string { return d.text(s.TypeParams().At(i)) }), params, results)
}

func (d *description) typeParams(list *types.TypeParamList) string {
	return bracketed(list.Len(), func(i int) string { return d.text(list.At(i).Constraint()) })
}

func bracketed(n int, part func(i int) string) string {
	if n == 0 {
		return ""
	}
	return "[" + joined(n, ", ", part) + "]"
}

func joined(n int, separator string, part func(i int) string) string {
	parts := make([]string, n)
	for i := range parts {
		parts[i] = part(i)
	}
	return strings.Join(parts, separator)
}
