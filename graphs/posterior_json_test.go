package graphs_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/backsolve/backsolve/graphs"
)

func TestPosteriorTakesNoGapForZero(t *testing.T) {
	const whole = `{"version":1,"kernel":{"kind":"scaled","params":{"amplitude":[3]},"terms":[{"kind":"rbf","params":{"length":[1]}}]},` +
		`"noise":0.5,"diagonal":1e-6,"points":[[4],[5]],"weights":[6,7],"root":[[8,0],[0,9]],"remark":null}`
	if err := json.Unmarshal([]byte(whole), new(graphs.Posterior)); err != nil {
		t.Fatal(err)
	}
	for _, c := range [][3]string{
		{`"noise":0.5,`, "", `lacks "noise"`},
		{`"diagonal":1e-6,`, "", `lacks "diagonal"`},
		{`"root":[[8,0],[0,9]],`, "", `lacks "root"`},
		{"0.5", "null", `"noise" holds null`},
		{"1e-6", "null", `"diagonal" holds null`},
		{"[3]", "[null]", `"kernel" holds null`},
		{"[4]", "[null]", `"points" holds null`},
		{"[6,7]", "[6,null]", `"weights" holds null`},
		{"[0,9]", "[0,null]", `"root" holds null`},
		{"[[8,0],[0,9]]", "null", `"root" holds null`},
	} {
		err := json.Unmarshal([]byte(strings.Replace(whole, c[0], c[1], 1)), new(graphs.Posterior))
		if err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%s as %q: got %v, want an error with %s", c[0], c[1], err, c[2])
		}
	}
}
