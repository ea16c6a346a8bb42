// Command network trains a network of Gorgonia's own layers under a Gaussian process, by the marginal likelihood: deep
// kernel learning. The data have a steep step, which suits no stationary kernel, so the network learns features that do.
//
// It saves the network and the posterior, and runs itself again with -load to predict from those files alone.
package main

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	G "gorgonia.org/gorgonia"

	bs "github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/dataio"
	"github.com/backsolve/backsolve/graphs"
)

const hidden, features, steps = 16, 2, 150

func main() {
	dir := flag.String("load", "", "predict from the model in this `folder`")
	flag.Parse()
	var err error
	if *dir != "" {
		err = load(os.Stdout, *dir)
	} else {
		err = run(os.Stdout)
	}
	if err != nil {
		log.Fatal(err)
	}
}

// A network is a graph from the rows x to their features.
type network struct {
	dataio.Model
	features *G.Node
}

func newNetwork(x mat.Matrix) (*network, error) {
	g, n, random := G.NewGraph(), &network{}, rand.New(rand.NewPCG(1, 2))
	param := func(name string, mean, spread float64, rows, columns int) *G.Node {
		data := make([]float64, rows*columns)
		for i := range data {
			data[i] = mean + spread*random.NormFloat64()
		}
		p := G.Must(bs.Input(g, name, data, rows, columns))
		n.Params = append(n.Params, p)
		return p
	}
	h := G.Must(G.Mul(G.Must(dataio.Input(g, "x", x)), param("hidden.weight", 0, 1, inputs, hidden)))
	h, _, _, norm, err := G.BatchNorm(h, param("norm.weight", 1, 0, 1, hidden), param("norm.bias", 0, 0, 1, hidden), 0.5, 1e-5)
	if err != nil {
		return nil, err
	}
	h = G.Must(G.Dropout(G.Must(G.Tanh(h)), 0.05))
	n.features, n.Layers = G.Must(G.Mul(h, param("output.weight", 0, 0.2, hidden, features))), map[string]*G.BatchNormOp{"norm": norm}
	return n, nil
}

// train fits the network and the head's parameters together, and returns the head.
func (n *network) train(targets mat.Vector) (*graphs.Posterior, error) {
	g := n.features.Graph()
	y, logLength, logNoise := G.Must(dataio.Input(g, "y", targets)), G.Must(bs.Scalar(g, "log length", 0.0)), G.Must(bs.Scalar(g, "log noise", -1.0))
	gp := graphs.GP{Kernel: graphs.RBF(G.Must(G.Exp(logLength))), Noise: G.Must(G.Exp(logNoise))}
	loss, params := G.Must(G.Neg(G.Must(gp.LogLikelihood(n.features, y)))), append(G.Nodes{logLength, logNoise}, n.Params...)
	grads, err := bs.Grad(loss, params...)
	if err = errors.Join(err, bs.BindGrads(params, grads)); err != nil {
		return nil, err
	}
	vm, err := bs.NewMachine(g, bs.MachineConfig{Params: params})
	if err != nil {
		return nil, err
	}
	solver := G.NewAdamSolver(G.WithLearnRate(0.02))
	for range steps {
		if err := vm.RunAll(); err != nil {
			return nil, err
		}
		if err := solver.Step(G.NodesToValueGrads(params)); err != nil {
			return nil, err
		}
	}
	return gp.Posterior(n.features, y) // It reads the features in evaluation mode.
}

// evaluate predicts the network's own rows, without Dropout and by BatchNorm's running moments, and scores that against y.
func (n *network) evaluate(w io.Writer, title string, head *graphs.Posterior, y *mat.VecDense) error {
	vm, err := bs.NewMachine(n.features.Graph(), bs.MachineConfig{Outputs: G.Nodes{n.features}, Evaluation: true})
	if err != nil {
		return err
	}
	if err := vm.RunAll(); err != nil {
		return err
	}
	mean, _, err := head.Predict(slices.Collect(slices.Chunk(n.features.Value().Data().([]float64), features)))
	if err != nil {
		return err
	}
	fmt.Fprintf(w, "%-18s error %.6f\n", title+":", floats.Distance(mean, y.RawVector().Data, 2)/math.Sqrt(float64(y.Len())))
	return nil
}

func run(w io.Writer) (err error) {
	x, y := sample(200, 1)
	n, err := newNetwork(x)
	if err != nil {
		return err
	}
	head, err := n.train(y)
	if err != nil {
		return err
	}
	if err := n.evaluate(w, "as trained", head, y); err != nil {
		return err
	}

	dir, err := os.MkdirTemp("", "network")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	text, err := json.Marshal(head)
	if err := errors.Join(err, n.Save(filepath.Join(dir, "network.npz")), os.WriteFile(filepath.Join(dir, "head.json"), text, 0o666)); err != nil {
		return err
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	second := exec.Command(self, "-load", dir)
	second.Stdout, second.Stderr = w, os.Stderr
	return second.Run()
}

// load scores the saved model on the rows that it was trained on, and on new ones.
func load(w io.Writer, dir string) error {
	text, err := os.ReadFile(filepath.Join(dir, "head.json"))
	if err != nil {
		return err
	}
	var head graphs.Posterior
	if err := json.Unmarshal(text, &head); err != nil {
		return err
	}
	score := func(title string, rows int, seed uint64) error {
		x, y := sample(rows, seed)
		n, err := newNetwork(x)
		if err != nil {
			return err
		}
		if err := n.Restore(filepath.Join(dir, "network.npz")); err != nil {
			return err
		}
		return n.evaluate(w, title, &head, y)
	}
	return errors.Join(score("loaded", 200, 1), score("loaded, new rows", 1000, 2))
}
