//go:build !amd64 || noasm

package kernel

import "github.com/backsolve/backsolve/internal/backend"

func vectorDots[T backend.Number](*Dots[T], Set) {}

func vectorSecular(*Secular, Set) {}
