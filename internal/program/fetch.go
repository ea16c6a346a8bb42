package program

import "github.com/backsolve/backsolve/internal/backend"

// Fetch is Run for a whole program, as opposed to a loop's body. It returns copies in Go memory of the
// listed outputs, which must be on a device. On a backend.Deferrer it waits only once, at the end.
func (x *Instance) Fetch(inputs []backend.Array, outputs []int) (host []backend.Array, err error) {
	if d, ok := x.env.Backend.(backend.Deferrer); ok && x.deferred == nil {
		x.deferred = d.Deferring()
	}
	if x.deferred == nil {
		err = x.Run(inputs)
		for i := 0; i < len(outputs) && err == nil; i++ {
			host = append(host, backend.Array{})
			host[i], err = x.env.Backend.Download(x.Output(outputs[i]))
		}
		return host, err
	}
	defer x.use(x.deferred)()
	return x.deferred.Together(func() ([]backend.Array, error) {
		if err := x.Run(inputs); err != nil {
			return nil, err
		}
		results := make([]backend.Array, len(outputs))
		for i, output := range outputs {
			results[i] = x.Output(output)
		}
		return results, nil
	})
}

// use has the steps run on another view of the back end, until restore is called.
func (x *Instance) use(b backend.Backend) (restore func()) {
	earlier := x.env.Backend
	x.env.Backend = b
	return func() { x.env.Backend = earlier }
}

// OnDevice reports whether an output will be an array in a device's memory.
func (x *Instance) OnDevice(output int) bool {
	s := x.slots[x.outputs[output]]
	return x.env.Backend.OnDevice() && !s.opaque && s.Type != backend.Int && s.Bytes() > 0
}
