package backend

// A Chainer is a back end that can take a few members of a batch through many steps while they are in its cache.
type Chainer interface {
	// Suits reports whether a link may be in a chain of the given type and number of members.
	Suits(t Type, members int, l Link) bool
	// Chain returns the function for c, or nil if that would need too much memory, or be slower than the steps on their own.
	Chain(c *ChainSpec) ChainFunc
}

// A ChainFunc computes a chain's outputs from its inputs. It answers errors.ErrUnsupported if it meets a fault,
// such as a bad pivot under a check. Only the steps on their own can then report or mend that.
type ChainFunc func(env *Env, in []Array) ([]Array, error)

// A ChainSpec describes a chain: a list of steps on real arrays in which the members of one batch do not meet,
// except that an output may be a sum over them.
type ChainSpec struct {
	Type            Type
	Members         int
	Inputs, Outputs []Value
	Links           []Link
}

// A Value is an array in a chain, as one step reads or writes it.
type Value struct {
	ID    int
	Shape []int
	// Inner is the distance in elements from one member to the next, and 0 if all share the array. So the batch
	// need not be the first axis: element i belongs to member i/Inner mod Members.
	Inner int
	// Summed marks a sum over the members. Its Inner is 0, and within the chain it can only be added to other such sums.
	Summed bool
}

// A Link is a step of a chain.
type Link struct {
	Routine Routine
	In, Out []Value
	// Inner is as in a [Value], for what the link iterates over: a [Program]'s Over, a [View]'s Shape, or the batch axes of matrices.
	Inner int
}

// A Routine is what a link computes. Most are calls of a [Backend], and take its operands in its order, but for [Scattering].
type Routine interface{ routine() }

type (
	// Listing has the given elements.
	Listing struct{ Host []byte }
	// Copying copies its first operand, and reads no other.
	Copying struct{}
	// Gathering is [Structure.Gather].
	Gathering struct{ View }
	// Scattering is [Structure.Scatter], with the base last if there is one.
	Scattering struct{ View }
	// Banding is [Structure.Band].
	Banding struct{ Lo, Hi int }
	// Joining is [Indexer.Concat].
	Joining struct{ Axis int }
	// Factoring is [Solvers.LU].
	Factoring struct{}
	// Solving is [Solvers.Solve].
	Solving struct{ Op Op }
	// Substituting is [Solvers.TriangularSolve].
	Substituting struct {
		Triangle Triangle
		Op       Op
		Check    bool
	}
	// Rooting is [Solvers.Cholesky].
	Rooting struct{ Upper, Check bool }
	// RootGrad is [Solvers.CholeskyGrad].
	RootGrad struct{ Upper bool }
	// Looping is a scan. Its operands and its body's inputs are the carries, the sequences and then the captured values.
	// Its results and its body's outputs are the carries and then the ys. Any that is not needed has no Shape and the ID [Unused].
	Looping struct {
		Body                      *ChainSpec
		Steps, Carries, Sequences int
		Backwards                 bool
	}
)

// Unused is the ID of an operand or a result that nothing reads.
const Unused = -1

func (*Program) routine()     {}
func (Product) routine()      {}
func (Listing) routine()      {}
func (Copying) routine()      {}
func (Gathering) routine()    {}
func (Scattering) routine()   {}
func (Banding) routine()      {}
func (Joining) routine()      {}
func (Factoring) routine()    {}
func (Solving) routine()      {}
func (Substituting) routine() {}
func (Rooting) routine()      {}
func (RootGrad) routine()     {}
func (Looping) routine()      {}
