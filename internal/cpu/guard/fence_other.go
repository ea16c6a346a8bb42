//go:build !unix

package guard

import "testing"

// fenced returns plain memory: tests still run here, without the fence.
func fenced(_ testing.TB, size int) []byte { return make([]byte, size) }
