package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/backsolve/backsolve/internal/cpu/kernel"
)

func TestRecordAppendsUnderThePublishedHeadings(t *testing.T) {
	b := &bench{tsv: filepath.Join(t.TempDir(), "rows.tsv"), limits: &machine{set: kernel.AVX2}}
	r := result{
		row:  row{"cpu", "core", "shared", "solve", "f64", 1, 4096, 64, 2},
		ours: times{forward: 0.5, step: 20}, floor: times{step: 8},
		torch: times{forward: 3, step: 500}, jax: times{forward: 4, step: 300},
	}
	for range 2 {
		if err := b.record(r); err != nil {
			t.Fatal(err)
		}
	}
	got, err := os.ReadFile(b.tsv)
	if err != nil {
		t.Fatal(err)
	}
	published, err := os.ReadFile("../docs/performance.tsv")
	if err != nil {
		t.Fatal(err)
	}
	headings, _, _ := strings.Cut(string(published), "\n")
	const line = "cpu\tcore\tshared\tsolve\tf64\t1\t4096\t64\t2\tavx2\t0.50\t20.0\t\t3.00\t300\t6.00\t15.0\t2.50\n"
	if want := headings + "\n" + line + line; string(got) != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}
