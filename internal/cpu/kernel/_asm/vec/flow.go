package vec

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// Int is a general register, which holds an integer or an address.
type Int = reg.GPVirtual

// Arg loads the integer or pointer parameter of the given name.
func Arg(name string) Int {
	r := GP64()
	Load(Param(name), r)
	return r
}

// Copy returns a new register that holds x.
func Copy(x Op) Int {
	r := GP64()
	MOVQ(x, r)
	return r
}

// Address returns a new register that holds m's address.
func Address(m Mem) Int {
	r := GP64()
	LEAQ(m, r)
	return r
}

// At is the memory that p points to.
func At(p reg.Register) Mem { return Mem{Base: p} }

// Strided returns a function that gives the address p + i·stride, for i < n. It uses one base register
// for every four addresses. x86 cannot scale an index by 3, so the caller passes stride3 = Triple(stride).
func Strided(p, stride, stride3 Int, n int) func(i int) Mem {
	bases := []Int{p}
	for 4*len(bases) < n {
		bases = append(bases, Address(At(bases[len(bases)-1]).Idx(stride, 4)))
	}
	return func(i int) Mem {
		m := At(bases[i/4])
		return [...]Mem{m, m.Idx(stride, 1), m.Idx(stride, 2), m.Idx(stride3, 1)}[i%4]
	}
}

// Triple returns 3·x.
func Triple(x Int) Int { return Address(At(x).Idx(x, 2)) }

var labels int

// NewLabel returns a unique label.
func NewLabel(name string) LabelRef {
	labels++
	return LabelRef(fmt.Sprint(name, labels))
}

// Repeat emits a loop that runs body n ≥ 1 times. It does not change n.
func Repeat(n Op, body func()) { countDown(Copy(n), body) }

// RepeatAny is Repeat for an n that may be 0.
func RepeatAny(n Op, body func()) {
	left := Copy(n)
	TESTQ(left, left)
	Unless(JLE, func() { countDown(left, body) })
}

func countDown(left Int, body func()) {
	loop := NewLabel("loop")
	Label(string(loop))
	body()
	DECQ(left)
	JNZ(loop)
}

// Chunks emits the loop: for ; left ≥ size; left −= size { body }.
func Chunks(left Op, size int, body func()) {
	CMPQ(left, Imm(uint64(size)))
	Unless(JLT, func() {
		loop := NewLabel("chunk")
		Label(string(loop))
		body()
		SUBQ(Imm(uint64(size)), left)
		CMPQ(left, Imm(uint64(size)))
		JGE(loop)
	})
}

// Unless emits a conditional jump, such as JEQ, over body. So body runs only if the condition is false.
func Unless(jump func(Op), body func()) {
	skip := NewLabel("skip")
	jump(skip)
	body()
	Label(string(skip))
}

// Either emits yes for when the conditional jump would be taken, and no for when it would not.
func Either(jump func(Op), yes, no func()) {
	done := NewLabel("done")
	Unless(jump, func() {
		no()
		JMP(done)
	})
	yes()
	Label(string(done))
}

// Leave returns from a kernel. VZEROUPPER spares the SSE code that follows a state-transition penalty.
func Leave() {
	VZEROUPPER()
	RET()
}
