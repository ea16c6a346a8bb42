//go:build !(linux && (amd64 || arm64))

package nvidia

func keepSignals() (restore func()) { return func() {} }
