//go:build !race

package ref

func watch([]byte) {}
