//go:build !(amd64 || arm64) || noasm

package kernel

import "github.com/backsolve/backsolve/internal/backend"

func vectorPasses[T backend.Number](*Passes[T], Set) {}

func vectorSecular(*Secular, Set) {}
