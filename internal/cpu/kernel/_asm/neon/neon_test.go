package neon

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// translate returns the assembly of a kernel with one pointer argument, or the message of the translator's panic.
func translate(t *testing.T, body func(c *build.Context, p operand.Mem)) (text string) {
	t.Helper()
	c := build.NewContext()
	c.Function("f")
	c.SignatureExpr("func(p *float32)")
	body(c, operand.Mem{Base: c.Load(c.Param("p"), c.GP64())})
	c.RET()
	file, err := c.Result()
	if err != nil {
		t.Fatal(err)
	}
	defer func() {
		if reason := recover(); reason != nil {
			text = fmt.Sprint(reason)
		}
	}()
	return string(Translate(file.Functions(), nil))
}

// keepLive loads n values before it stores any, so that all are live at once.
func keepLive(n int, vectors bool) func(*build.Context, operand.Mem) {
	return func(c *build.Context, p operand.Mem) {
		values, move := make([]reg.Register, n), c.MOVQ
		for i := range values {
			if values[i] = c.GP64(); vectors {
				values[i], move = c.YMM(), func(from, to operand.Op) { c.VMOVUPS(from, to) }
			}
			move(p, values[i])
		}
		for _, x := range values {
			move(x, p)
		}
	}
}

func TestRefusals(t *testing.T) {
	for want, body := range map[string]func(*build.Context, operand.Mem){
		"the instruction is unknown":         func(c *build.Context, p operand.Mem) { c.VRCPPS(p, c.YMM()) },
		"the predicate is unknown":           func(c *build.Context, p operand.Mem) { c.VCMPPS(operand.U8(3), p, c.YMM(), c.YMM()) },
		"the permutation is unknown":         func(c *build.Context, p operand.Mem) { c.VPERMILPS(operand.U8(0), p, c.YMM()) },
		"this immediate is not supported":    func(c *build.Context, p operand.Mem) { c.VBLENDPS(operand.U8(1), p, c.YMM(), c.YMM()) },
		"is not a virtual register":          func(c *build.Context, p operand.Mem) { c.VMOVUPS(p, c.ZMM()) },
		"reads a register before writing it": func(c *build.Context, p operand.Mem) { c.VMOVUPS(c.YMM(), p) },
		"needs more vector registers":        keepLive(17, true),
		"needs more general registers":       keepLive(26, false),
		"the flags must come from a comparison": func(c *build.Context, p operand.Mem) {
			c.CMPQ(p, operand.U8(0))
			c.ADDQ(operand.U8(8), p.Base)
			c.CMOVQEQ(p.Base, p.Base)
		},
	} {
		if got := translate(t, body); !strings.Contains(got, want) {
			t.Errorf("got %q, want a panic with %q", got, want)
		}
	}
}

// An emulator of Linux would not notice the use of R18, which macOS may clear at any time.
func TestAllRegistersButTheReserved(t *testing.T) {
	text := translate(t, keepLive(25, false)) + translate(t, keepLive(16, true))
	for n := range 32 {
		reserved := n == 18 || n >= 27
		if strings.Contains(text, fmt.Sprintf("R%d\n", n)) == reserved || !strings.Contains(text, fmt.Sprintf("ldur q%d,", n)) {
			t.Fatalf("register %d is used wrongly in\n%s", n, text)
		}
	}
}
