package main

import (
	"strings"
	"testing"
)

func TestRowsRun(t *testing.T) {
	var out strings.Builder
	if err := run(&out, []string{"grid5", "cube3", "flow4"}, "", 1, 0); err != nil || strings.Count(out.String(), "\n") != 5 {
		t.Errorf("got %v and the table\n%s", err, &out)
	}
	if err := run(&out, []string{"ball3"}, "", 1, 0); err == nil {
		t.Error("a row that does not exist was run")
	}
}
