package graphs

import (
	"slices"

	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve/graphs/formulas"
	"github.com/backsolve/backsolve/ops"
)

// A Kernel is a stationary covariance function k(a, b). Those that this package's functions return have
// k(a, a) = 1, and their methods scale and combine them. A fault in its parameters is reported by the call that uses it.
//
// Below, r² = Σⱼ ((aⱼ − bⱼ)/ℓⱼ)², and the length ℓ is a scalar or one for each feature.
type Kernel struct {
	form   kernelForm
	params []*G.Node // Those of the form's terms come before its own.
}

// RBF returns the squared-exponential kernel, exp(−r²/2).
func RBF(length *G.Node) Kernel { return Kernel{kernelForm{Kind: "rbf"}, []*G.Node{length}} }

// Matern returns the Matérn kernel of smoothness nu, which is 0.5, 1.5 or 2.5.
func Matern(nu float64, length *G.Node) Kernel {
	return Kernel{kernelForm{Kind: "matern", Nu: nu}, []*G.Node{length}}
}

// RationalQuadratic returns (1 + r²/(2α))^−α, a mixture of RBF kernels of many lengths.
func RationalQuadratic(length, alpha *G.Node) Kernel {
	return Kernel{kernelForm{Kind: "rational-quadratic"}, []*G.Node{length, alpha}}
}

// Periodic returns exp(−2·Σⱼ sin²(π·(aⱼ − bⱼ)/periodⱼ)/ℓⱼ²).
func Periodic(length, period *G.Node) Kernel {
	return Kernel{kernelForm{Kind: "periodic"}, []*G.Node{length, period}}
}

// Scaled returns amplitude²·k, the kernel of a process with that standard deviation.
func (k Kernel) Scaled(amplitude *G.Node) Kernel {
	return Kernel{kernelForm{Kind: "scaled", Terms: []kernelForm{k.form}}, append(slices.Clip(k.params), amplitude)}
}

// Plus returns k + other, the kernel of a sum of independent processes.
func (k Kernel) Plus(other Kernel) Kernel { return k.combine("sum", other) }

// Times returns k·other.
func (k Kernel) Times(other Kernel) Kernel { return k.combine("product", other) }

func (k Kernel) combine(kind string, other Kernel) Kernel {
	return Kernel{kernelForm{Kind: kind, Terms: []kernelForm{k.form, other.form}}, slices.Concat(k.params, other.params)}
}

// Matrix returns k for each row of a with each row of b.
// Shapes (..., n, d) and (..., m, d) give (..., n, m).
func (k Kernel) Matrix(a, b *G.Node) (*G.Node, error) {
	return ops.Build("Kernel.Matrix", func(in []*ops.Expr) *ops.Expr {
		return k.twin(in[2:]).Matrix(in[0], in[1])
	}, k.after(a, b)...)
}

// after returns the given operands, followed by k's parameters.
func (k Kernel) after(operands ...*G.Node) []*G.Node { return slices.Concat(operands, k.params) }

// twin returns k on the formulas of its parameters.
func (k Kernel) twin(params []*ops.Expr) formulas.Kernel {
	twin, _ := k.form.on(params)
	return twin
}
