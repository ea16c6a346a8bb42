package main

import (
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
)

func TestModesRun(t *testing.T) {
	picture := filepath.Join(t.TempDir(), "sweep.svg")
	for args, want := range map[string]string{
		"single solve,cholesky":                                     `single cholesky f64 +1 × 8 +k=0 +(\| +[\d.]+ ){5}\|`,
		"-mode memory -batches 2 shared trsm":                       `1:8192 × 64`,
		"-tape -gonum=false single solve":                           `step tape`,
		"-mode lengths -mb 0 shared trsm":                           `shared trsm .* at n=2 \|`,
		"-mode memory single trsm":                                  `\| +0.64 \|`,
		"-mode scaling -time 0 shared trsm":                         `shared trsm .*(\| +[\d.]+ ){4}\|`,
		"-mode sweep -from 15 -to 16 -k 1 -plot FILE core trsm f64": `trsm f64 k=1 .* at n=15`,
	} {
		if testing.Short() && regexp.MustCompile("scaling|sweep").MatchString(args) {
			continue
		}
		words := strings.Fields("-time 1ms " + args)
		for i := range words {
			words[i] = strings.ReplaceAll(words[i], "FILE", picture)
		}
		var out strings.Builder
		if err := run(words, &out); err != nil || !regexp.MustCompile(want).MatchString(out.String()) {
			t.Errorf("%s: got %v and%s\nwant %s", args, err, &out, want)
		}
		if _, err := os.Stat(picture); err != nil && strings.Contains(args, "FILE") {
			t.Error(err)
		}
	}
}

// Every op's step builds and runs in every type that it has rows for, and gonum's side computes the same thing.
func TestRowsInMiniature(t *testing.T) {
	rows, err := selectRows([]string{"cpu", "core,more,structured,reduce,special,indexing,loop,equations,complex"})
	if err != nil {
		t.Fatal(err)
	}
	gaps, err := selectRows([]string{"gaps"})
	if err != nil {
		t.Fatal(err)
	}
	b := &bench{device: cpu}
	for _, r := range append(rows, gaps...) {
		r.BatchA, r.BatchB, r.N, r.K = min(r.BatchA, 3), min(r.BatchB, 3), 5, min(r.K, 2)
		in := r.inputs()
		prog, err := b.newOpProgram(r, step, in)
		if err == nil {
			_, err = prog.measure(b.median)
		}
		if err != nil {
			t.Fatalf("%v: %v", r, err)
		}
		if r.Dtype != "f64" || ops[r.Op].gonum == nil {
			continue
		}
		// The last member's first element is in the same place in every layout.
		theirs, rhs := runGonum(r, in)
		if rhs != nil {
			theirs = rhs
		}
		ours, ok := prog.results[0].Value().Data().([]float64)
		if !ok {
			ours = []float64{prog.results[0].Value().Data().(float64)}
		}
		got, want := ours[len(ours)/r.BatchB*(r.BatchB-1)], theirs[len(theirs)/r.BatchB*(r.BatchB-1)]
		if !(math.Abs(got-want) < 1e-10*floats.Norm(ours, math.Inf(1))) {
			t.Errorf("%v: backsolve gives %v and gonum %v", r, got, want)
		}
	}
}

func TestCO2ModelIsTheBooks(t *testing.T) {
	rows, err := selectRows([]string{"cpu", "co2"})
	if err != nil {
		t.Fatal(err)
	}
	_, p, err := (&bench{device: cpu}).timeModel(rows[0])
	if err != nil {
		t.Fatal(err)
	}
	if !(math.Abs(p.loss-117.0226) < 1e-4) {
		t.Errorf("the loss is %v, want 117.0226", p.loss)
	}
}

func TestWordsThatMatchNothing(t *testing.T) {
	if _, err := selectRows([]string{"small", "large"}); err == nil {
		t.Error("no row is both small and large")
	}
}

func TestDefiniteInputsHaveNoOutliers(t *testing.T) {
	for i, x := range draw("f64", []int{1 << 20, 1, 1}, definite).Float64s() {
		if x <= 0 {
			t.Fatalf("member %d is %v", i, x)
		}
	}
}
