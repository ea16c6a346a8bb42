package main

import (
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
)

//go:embed peers.py
var peerScript string

// A peer is a Python process that times PyTorch and JAX, one request at a time.
type peer struct {
	process  *exec.Cmd
	requests io.WriteCloser
	replies  *json.Decoder
}

type peers []peer

type request struct {
	row
	Seconds float64
	Model   *problem `json:",omitempty"`
}

type timing struct {
	Times times
	Loss  float64 // of a model, before any update
}

// startPeers returns once every process is idle. The caller stops them, even after an error.
func (b *bench) startPeers() (peers, error) {
	var started peers
	for _, python := range b.pythons {
		process := exec.Command(python, "-c", peerScript, string(b.device))
		process.Stderr = os.Stderr
		in, inErr := process.StdinPipe()
		out, outErr := process.StdoutPipe()
		if err := errors.Join(inErr, outErr, process.Start()); err != nil {
			return started, err
		}
		started = append(started, peer{process, in, json.NewDecoder(out)})
	}
	for _, p := range started {
		var versions string
		if err := p.replies.Decode(&versions); err != nil {
			return started, fmt.Errorf("%s could not start PyTorch and JAX: %w", p.process.Path, err)
		}
		fmt.Fprintln(b.out, versions)
	}
	return started, nil
}

// time returns each library's best times among the peers.
func (ps peers) time(ask request) (torch, jax times, err error) {
	for _, p := range ps {
		var reply struct{ Torch, JAX timing }
		if err = json.NewEncoder(p.requests).Encode(ask); err == nil {
			err = p.replies.Decode(&reply)
		}
		if err != nil {
			return torch, jax, fmt.Errorf("%s gave no timing: %w", p.process.Path, err)
		}
		for _, loss := range []float64{reply.Torch.Loss, reply.JAX.Loss} {
			if m := ask.Model; m != nil && math.Abs(loss-m.loss) > 1e-6*math.Abs(m.loss) {
				return torch, jax, fmt.Errorf("the models differ: a peer's loss is %v and ours %v", loss, m.loss)
			}
		}
		for i := range torch {
			torch[i], jax[i] = faster(torch[i], reply.Torch.Times[i]), faster(jax[i], reply.JAX.Times[i])
		}
	}
	return torch, jax, nil
}

func (ps peers) stop() (err error) {
	for _, p := range ps {
		err = errors.Join(err, p.requests.Close(), p.process.Wait())
	}
	return err
}
