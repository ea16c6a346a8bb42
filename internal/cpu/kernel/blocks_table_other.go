//go:build !(amd64 || arm64) || noasm

package kernel

import "github.com/backsolve/backsolve/internal/backend"

func vectorize[T backend.Number](*Blocks[T], Set) {}
