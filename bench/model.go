package main

import (
	"encoding/csv"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/graphs"
	"github.com/backsolve/backsolve/internal/dataset"
)

const learningRate = 1e-3

// A problem is a Gaussian process's data and starting parameters, which the peers get too.
type problem struct {
	X, Y, Params []float64
	Free         []array // parameters of any sign
	LearningRate float64
	loss         float64 // at Params, by which to tell that the peers' model is ours
}

// A prior builds a Gaussian process, asking for its parameters in the order that peers.py has them.
type prior func(g *G.ExprGraph, param func(start ...float64) *G.Node) graphs.GP

// co2Prior has the parameters of Rasmussen and Williams, §5.4.3.
func co2Prior(g *G.ExprGraph, param func(...float64) *G.Node) graphs.GP {
	year := G.Must(backsolve.Constant(g, tensor.Float64, 1))
	trend := graphs.RBF(param(67)).Scaled(param(66))
	season := graphs.RBF(param(90)).Times(graphs.Periodic(param(1.3), year)).Scaled(param(2.4))
	medium := graphs.RationalQuadratic(param(1.2), param(0.78)).Scaled(param(0.66))
	short := graphs.RBF(param(0.134)).Scaled(param(0.18))
	return graphs.GP{Kernel: trend.Plus(season).Plus(medium).Plus(short), Noise: param(0.19)}
}

func newProblem(r row) (*problem, prior, error) {
	p := &problem{LearningRate: learningRate}
	if r.Op != "co2" {
		p.X = draw("f64", []int{r.N, r.K}, gaussian).Float64s()
		for x := range slices.Chunk(p.X, r.K) {
			p.Y = append(p.Y, math.Sin(floats.Sum(x)))
		}
		return p, func(_ *G.ExprGraph, param func(...float64) *G.Node) graphs.GP {
			return graphs.GP{Kernel: graphs.RBF(param(slices.Repeat([]float64{1}, r.K)...)).Scaled(param(1)), Noise: param(0.1)}
		}, nil
	}
	records, err := csv.NewReader(strings.NewReader(dataset.CO2)).ReadAll()
	if err != nil {
		return nil, nil, err
	}
	for _, record := range records[1:] {
		x, xErr := strconv.ParseFloat(record[0], 64)
		y, yErr := strconv.ParseFloat(record[1], 64)
		p.X, p.Y, err = append(p.X, x), append(p.Y, y), errors.Join(err, xErr, yErr)
	}
	floats.AddConst(-stat.Mean(p.Y, nil), p.Y)
	return p, co2Prior, err
}

// timeModel times a training step: the kernel matrix, the marginal likelihood, its
// gradient in the logarithms of the parameters, and Adam's update of them.
func (b *bench) timeModel(r row) (micros float64, p *problem, err error) {
	p, prior, err := newProblem(r)
	if err != nil {
		return 0, nil, err
	}
	prog := b.newProgram()
	gp := prior(prog.graph, func(start ...float64) *G.Node {
		var logs []float64
		for _, v := range start {
			p.Params, logs = append(p.Params, v), append(logs, math.Log(v))
		}
		var value any = logs[0]
		if len(logs) > 1 {
			value = tensor.New(tensor.WithBacking(logs))
		}
		param := G.NodeFromAny(prog.graph, value, G.WithName(fmt.Sprint("log parameter ", len(prog.params))))
		prog.params = append(prog.params, param)
		return G.Must(backsolve.Exp(param))
	})
	x := prog.input("x", tensor.New(tensor.WithShape(r.N, r.K), tensor.WithBacking(p.X)))
	y := prog.input("y", tensor.New(tensor.WithBacking(p.Y)))
	objective := gp.LogLikelihood
	if r.isSparse() {
		objective = sparseBound(r, prog, p, gp)
	}
	loss := G.Must(backsolve.Neg(G.Must(objective(x, y))))
	grads, err := backsolve.Grad(loss, prog.params...)
	if err != nil {
		return 0, nil, err
	}
	if err := backsolve.BindGrads(prog.params, grads); err != nil {
		return 0, nil, err
	}
	var value G.Value
	G.Read(loss, &value)
	micros, err = prog.measure(func(run func() error) (float64, error) {
		if err := run(); err != nil {
			return 0, err
		}
		p.loss = value.Data().(float64)
		return b.median(run)
	})
	return micros, p, err
}
