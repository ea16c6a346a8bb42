package formulas

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
)

// A Group is a grouping factor. Each of its levels has k random effects: an intercept, and then a slope on each column of Slopes.
// They are normal with mean 0, and may be correlated in any way within a level. Levels, and groups, are independent.
type Group struct {
	Name        string      // stands in errors, and may be empty
	Levels      []int       // each row's level, counted from 0, as from [Levels]; a level may have no rows
	Slopes      [][]float64 // columns, with a value for each row
	NoIntercept bool        // leaves the intercept out; two groups on the same levels give effects that are not correlated
}

// Levels numbers the rows' distinct labels from 0, in the order of their first appearance. Given several columns it numbers
// their combinations, so Levels(school, class) is classes nested in schools. It returns nil if the columns differ in length.
// Labels are compared by ==, so each NaN is a level of its own.
func Levels[T comparable](columns ...[]T) []int {
	type key struct {
		outer int
		label T
	}
	var levels []int
	for i, labels := range columns {
		if i == 0 {
			levels = make([]int, len(labels))
		} else if len(labels) != len(levels) {
			return nil
		}
		numbers := map[key]int{}
		for row, label := range labels {
			k := key{levels[row], label}
			number, seen := numbers[k]
			if !seen {
				number = len(numbers)
				numbers[k] = number
			}
			levels[row] = number
		}
	}
	return levels
}

// A group is a [Group] that has been checked. Its effects are written on an orthogonal basis of its columns, so that the units
// and origins of slopes do not matter. There they are Λ·u, for a standard normal u and a lower triangular Λ (Bates, Mächler, Bolker
// and Walker, "Fitting linear mixed-effects models using lme4", 2015). No formula inverts Λ, so a variance may be 0.
type group struct {
	name       string
	levels     []int
	count      int       // of levels
	used       int       // are those that have rows
	k          int       // effects for each level
	basis      []float64 // (n, k), with a mean square of 1 in each column
	r          []float64 // (k, k); the columns are basis·r
	start      []float64 // is each effect's t where the parameters are 0; see factors
	first      int       // is the place of its effects in u
	firstParam int       // and that of its parameters among the model's
}

// groups is the random part of a model.
type groups []group

func newGroups(given []Group) (groups, error) {
	if len(given) == 0 {
		return nil, errors.New("need at least one group")
	}
	var all groups
	for i, source := range given {
		name := fmt.Sprint("group ", i)
		if source.Name != "" {
			name = fmt.Sprintf("group %q", source.Name)
		}
		g, err := newGroup(source, len(given[0].Levels))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		for j, h := range all {
			if g.splitsAs(h) && shareAnEffect(source, given[j]) {
				return nil, fmt.Errorf("%s: it splits the rows just as %s does, and shares an effect with it, so their variances cannot be told apart", name, h.name)
			}
		}
		g.name, g.first, g.firstParam = name, all.size(), all.params()
		g.start = slices.Repeat([]float64{math.Asinh(leastStart * math.Sqrt(g.rowsPerLevel()))}, g.k)
		all = append(all, g)
	}
	return all, nil
}

// splitsAs reports whether g and h differ only in how they number their levels.
func (g group) splitsAs(h group) bool {
	return g.used == h.used && slices.Max(Levels(g.levels, h.levels)) < g.used
}

// shareAnEffect reports whether the columns of two groups are collinear.
func shareAnEffect(g, h Group) bool {
	_, _, err := orthogonalize(slices.Concat(g.columns(), h.columns()), len(g.Levels), strconv.Itoa)
	return err != nil
}

// columns returns what each effect multiplies.
func (g Group) columns() [][]float64 {
	if g.NoIntercept {
		return g.Slopes
	}
	return slices.Concat([][]float64{slices.Repeat([]float64{1}, len(g.Levels))}, g.Slopes)
}

func newGroup(given Group, n int) (group, error) {
	levels := given.Levels
	switch {
	case len(levels) == 0:
		return group{}, errors.New("it has no rows, or its columns of labels differ in length")
	case len(levels) != n:
		return group{}, fmt.Errorf("it has %d rows, and the first group has %d", len(levels), n)
	case slices.Min(levels) < 0 || slices.Max(levels) > 1000+10*n:
		return group{}, fmt.Errorf("its levels must count from 0, but go from %d to %d; number them with Levels", slices.Min(levels), slices.Max(levels))
	case slices.Min(levels) == slices.Max(levels):
		return group{}, errors.New("all rows have one level, so nothing shows how levels vary")
	case given.NoIntercept && len(given.Slopes) == 0:
		return group{}, errors.New("it has neither an intercept nor a slope")
	}
	columns := given.columns()
	g := group{levels: slices.Clone(levels), count: slices.Max(levels) + 1, k: len(columns)}
	seen := make([]bool, g.count)
	for _, level := range levels {
		if !seen[level] {
			seen[level], g.used = true, g.used+1
		}
	}
	if len(given.Slopes) == 0 {
		g.basis, g.r = columns[0], []float64{1}
		return g, nil
	}
	var err error
	g.basis, g.r, err = orthogonalize(columns, n, func(j int) string { return fmt.Sprint("slope ", j+len(given.Slopes)-g.k) })
	return g, err
}

func (all groups) rows() int { return len(all[0].levels) }

// size is the length of u.
func (all groups) size() (q int) {
	for _, g := range all {
		q += g.k * g.count
	}
	return q
}

func (all groups) params() (count int) {
	for _, g := range all {
		count += g.k * (g.k + 1) / 2
	}
	return count
}

// place is that of one level's effect in u.
func (g group) place(effect, level int) int { return g.first + effect*g.count + level }
