package ops_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/program"
	"github.com/backsolve/backsolve/internal/shape"
	"github.com/backsolve/backsolve/ops"
)

// einsumOf writes an Einsum of inputs with the given shapes.
func einsumOf(spec string, shapes ...[]int) (in []*ops.Expr, out *ops.Expr, err error) {
	defer formula.Catch("Test", &err)
	for _, s := range shapes {
		in = append(in, formula.Input[ops.Expr](formula.Spec{Type: backend.Float64, Shape: s}))
	}
	return in, ops.Einsum(spec, in...), nil
}

// plainEinsum visits every value of every label. Each term has a byte for each axis.
func plainEinsum(terms []string, output string, xs []backend.Array) (sums []float64, s []int) {
	var labels []byte
	var lengths []int
	for i, term := range terms {
		for axis, l := range []byte(term) {
			if k := slices.Index(labels, l); k < 0 {
				labels, lengths = append(labels, l), append(lengths, xs[i].Shape[axis])
			} else if lengths[k] == 1 {
				lengths[k] = xs[i].Shape[axis]
			}
		}
	}
	offset := func(term string, s, at []int) (position int) {
		for axis, l := range []byte(term) {
			position = position*s[axis] + at[slices.Index(labels, l)]%s[axis]
		}
		return position
	}
	for _, l := range []byte(output) {
		s = append(s, lengths[slices.Index(labels, l)])
	}
	sums = make([]float64, shape.Size(s))
	for position := range shape.Size(lengths) {
		at, product := shape.Unravel(position, lengths), 1.0
		for i, x := range xs {
			product *= backend.Slice[float64](x)[offset(terms[i], x.Shape, at)]
		}
		sums[offset(output, s, at)] += product
	}
	return sums, s
}

// randomEinsum draws a call on small integers, so that every order of work is exact. Digits are the axes of "...".
func randomEinsum(r *rand.Rand) (spec string, terms []string, output string, xs []backend.Array) {
	const letters = "AZabc"
	length, dots := map[rune]int{}, ""
	for _, l := range letters + "01" {
		length[l] = []int{1, 2, 2, 3, 3, 4}[r.IntN(6)] * min(1, r.IntN(60))
	}
	var written []string
	for range []int{1, 2, 2, 2, 3, 3, 4, 5, 11}[r.IntN(9)] {
		term := ""
		for range r.IntN(4) {
			term += string(letters[r.IntN(len(letters))])
		}
		text := term
		if at, own := r.IntN(len(term)+1), "01"[r.IntN(3):]; r.IntN(3) == 0 {
			text, term = term[:at]+"..."+term[at:], term[:at]+own+term[at:]
			dots = "01"[2-max(len(dots), len(own)):]
		}
		var s []int
		broadcast := rune((letters + "01xxx")[r.IntN(10)])
		for _, l := range term {
			if s = append(s, length[l]); l == broadcast {
				s[len(s)-1] = 1
			}
		}
		data := make([]float64, shape.Size(s))
		for i := range data {
			data[i] = []float64{-2, -1, 1, 2, 3}[r.IntN(5)]
		}
		written, terms, xs = append(written, text), append(terms, term), append(xs, backend.FromSlice(data, s))
	}
	spec = strings.Join(written, ", ")
	if r.IntN(3) == 0 {
		for _, l := range letters {
			if strings.Count(spec, string(l)) == 1 {
				output += string(l)
			}
		}
		return spec, terms, dots + output, xs
	}
	for _, i := range r.Perm(len(letters)) {
		if strings.Contains(spec, letters[i:i+1]) && r.IntN(2) == 0 {
			output += letters[i : i+1]
		}
	}
	at := r.IntN(len(output) + 1)
	return spec + " -> " + output[:at] + "..." + output[at:], terms, output[:at] + dots + output[at:], xs
}

func TestEinsumAgreesWithAPlainLoop(t *testing.T) {
	r, host := rand.New(rand.NewPCG(1, 2)), cpu.New(kernel.Sets()[0])
	for range 1500 {
		spec, terms, output, xs := randomEinsum(r)
		var shapes [][]int
		for _, x := range xs {
			shapes = append(shapes, x.Shape)
		}
		in, out, err := einsumOf(spec, shapes...)
		if err != nil {
			t.Fatal(spec, shapes, err)
		}
		run := program.Compile(in, []*ops.Expr{out}).On(&backend.Env{Backend: host, Host: host})
		if err := run.Run(xs); err != nil {
			t.Fatal(spec, shapes, err)
		}
		want, s := plainEinsum(terms, output, xs)
		if got := backend.Slice[float64](run.Output(0)); !slices.Equal(got, want) || !slices.Equal(out.Shape(), s) {
			t.Fatalf("%q of %v is %v %v, want %v %v", spec, shapes, out, got, s, want)
		}
	}
}

// TestEinsumTakesACheapOrder gives calls that need an array of n² elements or more if taken from left to right.
func TestEinsumTakesACheapOrder(t *testing.T) {
	const n = 10_000
	tall, wide, square, vector := []int{n, 2}, []int{2, n}, []int{n, n}, []int{n}
	for spec, shapes := range map[string][][]int{
		"ij,jk,kl->il":                    {tall, wide, tall},
		"i,j,ij":                          {vector, vector, square},
		"ij,jk,kl,l":                      {square, square, square, vector},
		"ij,ij->i":                        {square, square},
		"ji,kj,k":                         {square, square, vector},
		"i,j,k,l->":                       {vector, vector, vector, vector},
		"ab,bc,cd,de,ef,fg,gh,hi,ij,jk,k": append(slices.Repeat([][]int{tall, wide}, 5), vector),
	} {
		in, out, err := einsumOf(spec, shapes...)
		if err != nil {
			t.Fatal(err)
		}
		if bytes := program.Compile(in, []*ops.Expr{out}).Workspace(); bytes > 8*8*n {
			t.Errorf("%q holds %v bytes", spec, bytes)
		}
	}
}

func TestEinsumRefuses(t *testing.T) {
	for spec, words := range map[string]string{
		"ij":           "for 1 operands; got 2",
		"i,j":          `"i" names 1 axes, but operand 1 has shape (2, 3)`,
		"ij,...kl":     "operand 2 has shape (3)",
		"ij,i":         "label i has lengths 2 and 3",
		"ii,j":         "lengths 2 and 3 in operand 1",
		"...j,...":     `an axis of "..." has lengths 2 and 3`,
		"ij,j->k":      "label k",
		"ij,j->ii":     "distinct",
		"...j,j->":     "the result needs it too",
		"ij,j->i->i":   "'-'",
		"ij,j->i,j":    "','",
		"i..,j":        "'.'",
		"...i...,j":    "at most",
		"iα,α":         "'α'",
		"ij,j\xff->ij": "letters",
	} {
		if _, _, err := einsumOf(spec, []int{2, 3}, []int{3}); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("%q: got %v, want %q", spec, err, words)
		}
	}
}

// FuzzEinsum wants a refusal or a result, and never a bug. Each byte of axes is a length, or ends a shape.
// A result has the shape that the same call has with its operands in the other order.
func FuzzEinsum(f *testing.F) {
	f.Add("ij,jk->ik", []byte{2, 3, 4, 3, 2})
	f.Add("...ii, ...i", []byte{0, 2, 2, 4, 3, 1, 2})
	f.Add("a...b,,B->...Bb", []byte{1, 2, 3, 4, 4, 2})
	f.Fuzz(func(t *testing.T, spec string, axes []byte) {
		shapes := [][]int{nil}
		for _, b := range axes[:min(len(axes), 60)] {
			if last := len(shapes) - 1; b%5 < 4 {
				shapes[last] = append(shapes[last], int(b%5))
			} else {
				shapes = append(shapes, nil)
			}
		}
		_, out, err := einsumOf(spec, shapes...)
		if err != nil {
			if strings.Contains(err.Error(), "\n") { // Only a bug comes with a stack.
				t.Fatal(err)
			}
			return
		}
		left, right, explicit := strings.Cut(strings.Join(strings.Fields(spec), ""), "->")
		terms := strings.Split(left, ",")
		slices.Reverse(terms)
		slices.Reverse(shapes)
		if spec = strings.Join(terms, ","); explicit {
			spec += "->" + right
		}
		if _, other, err := einsumOf(spec, shapes...); err != nil || fmt.Sprint(other) != fmt.Sprint(out) {
			t.Fatalf("%q of %v gives %v and %v, and in the other order %v", spec, shapes, other, err, out)
		}
	})
}
