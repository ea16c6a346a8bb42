package ops

import (
	"maps"
	"slices"
	"strings"
)

// A label names an axis under Einsum. It is a letter, or for an axis that "..." stands for, a negative count from the last of those.
type label rune

func (l label) String() string {
	if l < 0 {
		return `an axis of "..."`
	}
	return "label " + string(l)
}

// parseSubscripts returns the labels of each operand's axes and of the result's.
func parseSubscripts(spec string, xs []*Expr) (inputs [][]label, output []label) {
	left, right, explicit := strings.Cut(strings.Join(strings.Fields(spec), ""), "->")
	terms := strings.Split(left, ",")
	if len(terms) != len(xs) {
		Failf("%q has subscripts for %d operands; got %d", spec, len(terms), len(xs))
	}
	uses, widest := map[label]int{}, 0
	for i, term := range terms {
		letters, dots := lettersOf(term)
		spare := xs[i].Rank() - len(letters)
		if spare < 0 || spare > 0 && dots < 0 {
			Failf("%q names %d axes, but operand %d has shape %v", term, len(letters), i+1, xs[i])
		}
		for _, l := range letters {
			uses[l]++
		}
		inputs, widest = append(inputs, withDots(letters, dots, spare)), max(widest, spare)
	}
	if !explicit {
		once := slices.DeleteFunc(slices.Sorted(maps.Keys(uses)), func(l label) bool { return uses[l] > 1 })
		return inputs, withDots(once, 0, widest)
	}
	letters, dots := lettersOf(right)
	for i, l := range letters {
		if uses[l] == 0 || slices.Contains(letters[:i], l) {
			Failf("the result's labels must be distinct, and each on an operand; got %v in %q", l, spec)
		}
	}
	if dots < 0 && widest > 0 {
		Failf(`"..." stands for %d axes in %q, so the result needs it too`, widest, spec)
	}
	return inputs, withDots(letters, dots, widest)
}

// lettersOf returns the letters of a term, and the position of its "..." among them, or −1.
func lettersOf(term string) (letters []label, dots int) {
	for _, r := range strings.Replace(term, "...", "", 1) {
		if (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') {
			Failf(`subscripts are letters from a to z and A to Z, with one "..." at most; got %q in %q`, r, term)
		}
		letters = append(letters, label(r))
	}
	return letters, strings.Index(term, "...")
}

// withDots inserts the labels of count axes at the position of "...".
func withDots(letters []label, dots, count int) []label {
	for i := range count {
		letters = slices.Insert(letters, dots, label(-1-i))
	}
	return letters
}
