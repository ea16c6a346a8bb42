package vm

import "errors"

// vmError is the wrapper of Gorgonia's VMs, which errors.As cannot see through.
type vmError interface {
	error
	Err() error
}

// Cause returns the error that an op gave to a VM.
func Cause(err error) error {
	if e, ok := errors.AsType[vmError](err); ok {
		err = e.Err()
	}
	for {
		e, ok := err.(interface{ Cause() error }) // peels github.com/pkg/errors one layer at a time
		if !ok {
			return err
		}
		err = e.Cause()
	}
}
