package graphs_test

import (
	"encoding/json"
	"fmt"
	"log"
	"math"
	"slices"
	"strings"
	"sync"
	"testing"

	"gonum.org/v1/gonum/mat"
	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/graphs"
)

// predicted returns the means at the rows, followed by the variances.
func predicted(t *testing.T, at [][]float64) func(*graphs.Posterior, error) []float64 {
	return func(p *graphs.Posterior, err error) []float64 {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		mean, variance, err := p.Predict(at)
		if err != nil {
			t.Fatal(err)
		}
		return append(mean, variance...)
	}
}

func TestPosteriorsAgreeWithTheGraph(t *testing.T) {
	s, at := newSurvey(30), [][]float64{{0, 0}, {1, -2}, {2.5, 0.3}}
	for name, k := range s.kernels() {
		gp := graphs.GP{Kernel: k, Noise: G.Must(backsolve.Exp(s.scalar(-1.5)))}
		nodes := len(s.g.AllNodes())
		exact := predicted(t, at)(gp.Posterior(s.x, s.y))
		sparse := predicted(t, at)(graphs.SparseGP{Kernel: k, Noise: gp.Noise, Inducing: s.x}.Posterior(s.x, s.y))
		if now := len(s.g.AllNodes()); now != nodes {
			t.Errorf("the graph grew from %d nodes to %d", nodes, now)
		}
		mean, variance, err := gp.Predict(s.x, s.y, variable(s.g, slices.Concat(at...), len(at), d))
		if err != nil {
			t.Fatal(err)
		}
		want := slices.Concat(valueOf(mean), valueOf(variance))
		expect(t, name+", exact", exact, want, 1e-12)
		expect(t, name+", sparse with the inducing points at the data", sparse, want, 1e-7)
	}
}

// At the best q, which gonum works out here, the minibatch bound and its posterior are the collapsed
// ones. There are rows enough for several blocks.
func TestBestVariationalDistribution(t *testing.T) {
	const count, noise = 9000, 0.2
	s, z := newSurvey(count), []float64{-2, 0, 2, 0, 0, 1, 1, -2}
	k := covariance(func(a, b []float64) float64 { return rbf(a, b, []float64{1.5}) })
	lower := func(a []float64) *mat.Dense {
		var c mat.Cholesky
		var l mat.TriDense
		c.Factorize(symmetric(a, m))
		c.LTo(&l)
		return mat.DenseCopyOf(&l)
	}
	var v, precision, cov mat.Dense
	var mean mat.Dense
	if err := v.Solve(lower(k.noisy(rows(z), 1e-5)), mat.NewDense(m, count, k.matrix(rows(z), s.points))); err != nil {
		t.Fatal(err)
	}
	v.Scale(1/noise, &v)
	precision.Mul(&v, v.T())
	precision.Add(&precision, mat.NewDiagDense(m, []float64{1, 1, 1, 1}))
	if err := cov.Inverse(&precision); err != nil {
		t.Fatal(err)
	}
	mean.Product(&cov, &v, mat.NewVecDense(count, s.targets))
	mean.Scale(1/noise, &mean)

	gp := graphs.SparseGP{Kernel: graphs.RBF(s.scalar(1.5)), Noise: s.scalar(noise), Inducing: variable(s.g, z, m, d)}
	q := graphs.Variational{Mean: variable(s.g, mean.RawMatrix().Data, m), Factor: variable(s.g, lower(cov.RawMatrix().Data).RawMatrix().Data, m, m)}
	expect(t, "the bound", valueOf(G.Must(gp.MinibatchBound(s.x, s.y, q, count))), valueOf(G.Must(gp.LowerBound(s.x, s.y))), 1e-12)
	got, want := predicted(t, s.points)(gp.Posterior(s.x, s.y)), predicted(t, s.points)(gp.VariationalPosterior(q))
	expect(t, "the posterior", got, want, 1e-11)

	last := s.points[count-1:]
	var u, spread mat.Dense
	l, a := lower(k.noisy(rows(z), 1e-5)), k.nystrom(last, rows(z), 1e-10)
	u.Product(a, l, &mean)
	spread.Product(a, l, &cov, l.T(), a.T())
	variance := 1 - mat.Dot(a.RowView(0), mat.NewVecDense(m, k.matrix(last, rows(z)))) + spread.At(0, 0)
	expect(t, "the last row", []float64{got[count-1], got[2*count-1]}, []float64{u.At(0, 0), variance}, 1e-11)
}

func TestPosteriorSurvivesJSON(t *testing.T) {
	s := newSurvey(40)
	for name, k := range s.kernels() {
		noise, z := s.scalar(0.2), variable(s.g, slices.Concat(s.points[:7]...), 7, d)
		for _, fit := range []func(x, y *G.Node) (*graphs.Posterior, error){
			graphs.GP{Kernel: k, Noise: noise}.Posterior, graphs.SparseGP{Kernel: k, Noise: noise, Inducing: z}.Posterior,
		} {
			p, err := fit(s.x, s.y)
			want := predicted(t, s.points)(p, err)
			text, err := json.Marshal(*p)
			var loaded graphs.Posterior
			if err == nil {
				err = json.Unmarshal(text, &loaded)
			}
			got := predicted(t, s.points)(&loaded, err)
			if again, _ := json.Marshal(loaded); !slices.Equal(got, want) || !slices.Equal(again, text) || loaded.Noise() != 0.2 || loaded.Features() != d {
				t.Errorf("%s: %s became %s, and predicts %v for %v", name, text, again, got, want)
			}
		}
	}
}

func TestPosteriorServesGoroutines(t *testing.T) {
	s := newSurvey(40)
	p, err := graphs.GP{Kernel: s.kernels()["RBF"], Noise: s.scalar(0.2)}.Posterior(s.x, s.y)
	want := predicted(t, s.points)(p, err)
	clear(s.targets) // The posterior has copies of its own.
	clear(s.x.Value().Data().([]float64))
	var group sync.WaitGroup
	for count := range 40 {
		group.Go(func() {
			mean, variance, err := p.Predict(newSurvey(40).points[:count])
			if err != nil || len(mean) != count {
				t.Errorf("%d rows gave %d, %v", count, len(mean), err)
			} else if count > 0 {
				expect(t, fmt.Sprint(count, " rows"), append(mean, variance...), slices.Concat(want[:count], want[40:40+count]), 1e-12)
			}
		})
	}
	group.Wait()
}

func TestPosteriorOfFloat32(t *testing.T) {
	g := G.NewGraph()
	x, y, one := variable(g, []float32{0}, 1, 1), variable(g, []float32{3}, 1), variable(g, []float32{1})
	at := [][]float64{{0}}
	expect(t, "exact", predicted(t, at)(graphs.GP{Kernel: graphs.RBF(one), Noise: one}.Posterior(x, y)), []float64{1.5, 0.5}, 1e-15)
	expect(t, "sparse", predicted(t, at)(graphs.SparseGP{Kernel: graphs.RBF(one), Noise: one, Inducing: x}.Posterior(x, y)), []float64{1.5, 0.5}, 1e-4)
}

// Rounding elsewhere may have let this matrix of ones pass for positive definite.
func TestPosteriorOnTheEdgeOpens(t *testing.T) {
	var p graphs.Posterior
	err := json.Unmarshal([]byte(`{"version":1,"kernel":{"kind":"rbf","params":{"length":[1]}},"noise":0,"diagonal":0,"points":[[0],[1e-9]],"weights":[1,1]}`), &p)
	expect(t, "the moments", predicted(t, [][]float64{{0}})(&p, err), []float64{2, 0}, 1e-14)
}

func TestPosteriorRefusals(t *testing.T) {
	s := newSurvey(5)
	k, noise := s.kernels()["RBF"], s.scalar(0.2)
	gp, sparse := graphs.GP{Kernel: k, Noise: noise}, graphs.SparseGP{Kernel: k, Noise: noise, Inducing: s.x}
	p, _ := gp.Posterior(s.x, s.y)
	text, _ := json.Marshal(p)
	failure := func(_ any, err error) error { return err }
	predict := func(p graphs.Posterior, row ...float64) error {
		_, _, err := p.Predict([][]float64{row})
		return err
	}
	edited := func(old, replacement string) error {
		return json.Unmarshal([]byte(strings.Replace(string(text), old, replacement, 1)), new(graphs.Posterior))
	}
	stacked, square := variable(s.g, make([]float64, 10), 2, 5), variable(s.g, make([]float64, 25), 5, 5)
	for i, c := range []struct {
		err  error
		want string
	}{
		{predict(*p, 1), "row 0 must be 2 finite numbers"},
		{predict(*p, 1, math.NaN()), "row 0 must be 2 finite numbers"},
		{predict(graphs.Posterior{}, 1), "is empty"},
		{failure(json.Marshal(graphs.Posterior{})), "is empty"},
		{failure(gp.Posterior(s.x, nil)), "is nil"},
		{failure(gp.Posterior(s.x, s.pair(1, 2))), "y must have shape (5)"},
		{failure(gp.Posterior(s.x, stacked)), "batch axes"},
		{failure(gp.Posterior(s.y, s.y)), "a matrix of points"},
		{failure(gp.Posterior(s.x, variable(s.g, make([]float32, 5), 5))), "all float32 or all float64"},
		{failure(gp.Posterior(s.x, variable(s.g, []float64{1, 2, math.NaN(), 4, 5}, 5))), "not finite"},
		{failure(graphs.GP{Noise: noise}.Posterior(s.x, s.y)), "the kernel is not set"},
		{failure(graphs.GP{Kernel: k.Scaled(s.pair(1, 2)), Noise: noise}.Posterior(s.x, s.y)), "the amplitude has the batch shape"},
		{failure(sparse.Posterior(s.x, stacked)), "(n, d) and (n)"},
		{failure(sparse.Posterior(square, s.y)), "one number of features"},
		{failure(sparse.VariationalPosterior(graphs.Variational{Mean: s.y, Factor: s.x})), "must have shape (5, 5)"},
		{failure(sparse.MinibatchBound(s.x, s.y, graphs.Variational{Mean: s.y, Factor: square}, 4)), "at least the minibatch's 5 rows"},
		{failure(graphs.SparseGP{Kernel: k, Noise: noise, Inducing: s.x, Jitter: -1}.LowerBound(s.x, s.y)), "the jitter must be"},
		{edited(`"version":1`, `"version":2`), "has version 2"},
		{edited(`"version":1,`, ""), `no "version"`},
		{edited(`"rbf"`, `"sum"`), "must have 2 terms"},
		{edited(`"rbf"`, `"matern"`), "nu must be"},
		{edited(`"length"`, `"width"`), "0 values for its length"},
		{edited(`"length":[`, `"length":[1,`), "one for each feature"},
		{edited(`"points":[[`, `"points":[[1,`), "all of one length"},
		{edited(`"weights":[`, `"weights":[1,`), "a finite weight"},
	} {
		if c.err == nil || !strings.Contains(c.err.Error(), c.want) {
			t.Errorf("case %d: got %v, want an error with %q", i, c.err, c.want)
		}
	}
}

// Fit a process, keep it as JSON, and predict from it with no graph.
func ExamplePosterior() {
	g := G.NewGraph()
	x, y := variable(g, []float64{0, 1, 2, 3, 4}, 5, 1), variable(g, []float64{0, 0.8, 0.9, 0.1, -0.8}, 5)
	gp := graphs.SparseGP{
		Kernel:   graphs.RBF(variable(g, []float64{1.5})),
		Noise:    variable(g, []float64{0.1}),
		Inducing: variable(g, []float64{0, 2, 4}, 3, 1),
	}
	fitted, err := gp.Posterior(x, y)
	if err != nil {
		log.Fatal(err)
	}
	text, err := json.Marshal(fitted)
	if err != nil {
		log.Fatal(err)
	}

	var posterior graphs.Posterior
	if err := json.Unmarshal(text, &posterior); err != nil {
		log.Fatal(err)
	}
	mean, variance, err := posterior.Predict([][]float64{{2}, {6}})
	fmt.Printf("%.2f %.2f %v\n", mean, variance, err)
	// Output: [0.91 -0.58] [0.01 0.81] <nil>
}
