package backsolve_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func contents(t *testing.T, pattern string) (text string) {
	t.Helper()
	names, err := filepath.Glob(pattern)
	if err != nil || len(names) == 0 {
		t.Fatal("nothing matches", pattern, err)
	}
	for _, name := range names {
		data, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		text += string(data)
	}
	return text
}

// TestReadmeShowsTheExample ties the README's code to the Examples, which are compiled and run.
func TestReadmeShowsTheExample(t *testing.T) {
	words := func(s string) string { return strings.Join(strings.Fields(s), " ") }
	rest := contents(t, "README.md")
	for _, file := range []string{"example_test.go", "fit/example_test.go"} {
		var block string
		_, rest, _ = strings.Cut(rest, "```go")
		block, rest, _ = strings.Cut(rest, "```")
		if !strings.Contains(words(contents(t, file)), "func Example() { "+words(block)+" }") {
			t.Errorf("the README's code is not that of Example in %s:\n%s", file, block)
		}
	}
}

// TestFormulasPageShowsTheExamples does the same for the custom op and the loop.
func TestFormulasPageShowsTheExamples(t *testing.T) {
	examples := strings.Join(strings.Fields(contents(t, "ops/example_test.go")), " ")
	for _, start := range []string{"func bessel", "_, levels :="} {
		_, block, found := strings.Cut(contents(t, "docs/formulas.md"), start)
		block, _, _ = strings.Cut(block, "```")
		if !found || !strings.Contains(examples, strings.Join(strings.Fields(start+block), " ")) {
			t.Errorf("the block that begins with %q is no example's:\n%s", start, block)
		}
	}
}

func TestModelsPageShowsTheExample(t *testing.T) {
	_, block, found := strings.Cut(contents(t, "docs/models.md"), "train := ")
	block, _, _ = strings.Cut(block, "```")
	if !found || !strings.Contains(strings.ReplaceAll(contents(t, "graphs/formulas/example_test.go"), "\n\t", "\n"), block) {
		t.Errorf("the page's formula is not the example's:\n%s", block)
	}
}

func TestSparsePageShowsTheExample(t *testing.T) {
	_, block, _ := strings.Cut(contents(t, "docs/sparse-matrices.md"), "```go")
	block, _, _ = strings.Cut(block, "```")
	if !strings.Contains(strings.ReplaceAll(contents(t, "ops/sparse/example_test.go"), "\n\t", "\n"), block) {
		t.Errorf("the page's code is not the example's:\n%s", block)
	}
}

func TestEveryFunctionHasAnExample(t *testing.T) {
	for name, dir := range map[string]string{"backsolve": ".", "graphs": "graphs"} {
		examples := contents(t, dir+"/example*_test.go")
		for _, f := range regexp.MustCompile(`(?m)^func ([A-Z]\w*)\(`).FindAllStringSubmatch(contents(t, dir+"/*.go"), -1) {
			isTest := regexp.MustCompile(`^(Test|Example|Benchmark)`).MatchString(f[1])
			if !isTest && !strings.Contains(examples, name+"."+f[1]+"(") {
				t.Errorf("no example calls %s.%s", name, f[1])
			}
		}
	}
}
