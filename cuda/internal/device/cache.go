package device

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"os"
	"path/filepath"
)

// A cache is a folder of compiled kernels. A file is named by the hash of what
// made it, appears whole or not at all, and ends with the hash of its contents.
// Anything that goes wrong with it only costs a compilation.
type cache string

func newCache(dir string) cache {
	if dir != "" {
		return cache(dir)
	}
	user, err := os.UserCacheDir()
	if err != nil {
		return ""
	}
	return cache(filepath.Join(user, "backsolve", "cuda"))
}

func (c cache) get(key string, build func() ([]byte, error)) ([]byte, error) {
	if c == "" {
		return build()
	}
	name := sha256.Sum256([]byte(key))
	path := filepath.Join(string(c), hex.EncodeToString(name[:]))
	if data, err := os.ReadFile(path); err == nil && len(data) > sha256.Size {
		if image := data[:len(data)-sha256.Size]; bytes.Equal(data, seal(image)) {
			return image, nil
		}
	}
	image, err := build()
	if err == nil {
		c.put(path, seal(image))
	}
	return image, err
}

func seal(image []byte) []byte {
	sum := sha256.Sum256(image)
	return append(bytes.Clone(image), sum[:]...)
}

func (c cache) put(path string, data []byte) {
	if os.MkdirAll(string(c), 0o700) != nil {
		return
	}
	f, err := os.CreateTemp(string(c), "partial-")
	if err != nil {
		return
	}
	_, err = f.Write(data)
	if f.Close() != nil || err != nil || os.Rename(f.Name(), path) != nil {
		_ = os.Remove(f.Name())
	}
}
