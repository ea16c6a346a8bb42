//go:build !unix

package guard

import "testing"

// fenced returns plain memory: the tests run on this platform too, but without guard pages.
func fenced(_ testing.TB, size int) []byte { return make([]byte, size) }
