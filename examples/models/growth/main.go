// Command growth fits a mixed model to made-up test scores. Each pupil has their own level and rate of growth,
// which are correlated, and pupils are nested in schools and crossed with examiners. In R's lme4 it is
//
//	lmer(score ~ year + (year | school:pupil) + (1 | school) + (1 | examiner))
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"math"
	"math/rand/v2"
	"os"
	"slices"

	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve/fit"
	"github.com/backsolve/backsolve/graphs"
)

func main() {
	if err := run(os.Stdout); err != nil {
		log.Fatal(err)
	}
}

// The values that the scores are drawn with.
const (
	level, rate                   = 50.0, 4.0
	levelSD, rateSD, correlation  = 8.0, 1.5, 0.4
	schoolSD, examinerSD, noiseSD = 4.0, 2.0, 3.0
)

// A table has a row for each test. Each school numbers its pupils from 0.
type table struct {
	school, pupil, examiner []int
	year, score             []float64
}

func simulate() (t table) {
	random := rand.New(rand.NewPCG(1, 2))
	leniency := make([]float64, 60)
	for i := range leniency {
		leniency[i] = examinerSD * random.NormFloat64()
	}
	for school := range 80 {
		mean := level + schoolSD*random.NormFloat64()
		for pupil := range 25 {
			a, b := random.NormFloat64(), random.NormFloat64()
			own, growth := mean+levelSD*a, rate+rateSD*(correlation*a+math.Sqrt(1-correlation*correlation)*b)
			for year := range 3 + random.IntN(4) {
				examiner := random.IntN(len(leniency))
				t.school, t.pupil, t.examiner = append(t.school, school), append(t.pupil, pupil), append(t.examiner, examiner)
				t.year = append(t.year, float64(year))
				t.score = append(t.score, own+growth*float64(year)+leniency[examiner]+noiseSD*random.NormFloat64())
			}
		}
	}
	return t
}

func run(w io.Writer) error {
	t := simulate()
	model, err := graphs.NewLinearMixed(t.score, [][]float64{slices.Repeat([]float64{1}, len(t.score)), t.year},
		graphs.Group{Levels: graphs.Levels(t.school, t.pupil), Slopes: [][]float64{t.year}},
		graphs.Group{Levels: t.school},
		graphs.Group{Levels: t.examiner})
	if err != nil {
		return err
	}
	g := G.NewGraph()
	params := G.NewVector(g, G.Float64, G.WithShape(model.Params()), G.WithName("params"), G.WithInit(G.Zeroes()))
	reml, err := model.REML(params)
	if err != nil {
		return err
	}
	result, err := fit.Minimize(context.Background(), reml.Loss, G.Nodes{params}, fit.Config{})
	if err != nil {
		return err
	}

	pupils, schools, examiners := reml.Groups[0], reml.Groups[1], reml.Groups[2]
	fmt.Fprintf(w, "%d scores, REML criterion %.1f\n", len(t.score), 2*result.Loss)
	for _, row := range []struct {
		name    string
		node    *G.Node
		element int
		truth   float64
	}{
		{"level", reml.Coefficients, 0, level},
		{"rate", reml.Coefficients, 1, rate},
		{"SD of pupils' levels", pupils.Deviations, 0, levelSD},
		{"SD of pupils' rates", pupils.Deviations, 1, rateSD},
		{"their correlation", pupils.Correlations, 1, correlation},
		{"SD of schools", schools.Deviations, 0, schoolSD},
		{"SD of examiners", examiners.Deviations, 0, examinerSD},
		{"SD of the noise", reml.Noise, 0, noiseSD},
	} {
		estimates, err := result.Estimates(row.node)
		if err != nil {
			return err
		}
		errs, err := result.StandardErrors(row.node)
		if err != nil {
			return err
		}
		fmt.Fprintf(w, "%-21s %6.2f ± %.2f (drawn with %g)\n", row.name, estimates[row.element], errs[row.element], row.truth)
	}
	modes, err := result.Estimates(pupils.Modes)
	if err != nil {
		return err
	}
	variances, err := result.Estimates(pupils.Variances)
	if err != nil {
		return err
	}
	fmt.Fprintf(w, "the first pupil's rate is %+.2f ± %.2f from the mean\n", modes[1], math.Sqrt(variances[1]))
	return nil
}
