package device

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cudatest"
	"github.com/backsolve/backsolve/internal/nvidia"
)

func open(t *testing.T, target cudatest.Target, o Options) *Device {
	t.Helper()
	o.LibraryDir, o.CacheDir = target.LibraryDir, target.CacheDir
	d, err := Open(o)
	must(t, err)
	t.Cleanup(func() { _ = d.Close() })
	return d
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func upload(d *Device, data []byte) (b *Buffer, err error) {
	err = d.Do(func(s *Session) {
		var at nvidia.Ptr
		b, at = s.Alloc(len(data))
		s.Upload(at, data)
	})
	return b, err
}

func download(d *Device, b *Buffer) ([]byte, error) {
	data := make([]byte, b.Bytes())
	return data, d.Do(func(s *Session) { s.Download(data, b) })
}

func noise(seed byte, n int) []byte {
	data := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data)
	return data
}

func TestTransfersOutlastTheStagingRing(t *testing.T) {
	d := open(t, cudatest.Find(t), Options{Unpooled: true})
	sizes := []int{4, copierBytes + 4, slotBytes, 8, (slots+1)*slotBytes + 12, 12, 16, 20, 24}
	var buffers []*Buffer
	total := 0
	for i, n := range sizes {
		data := noise(byte(i), n)
		b, err := upload(d, data)
		must(t, err)
		clear(data)
		buffers, total = append(buffers, b), total+n
	}
	for i, b := range buffers {
		got, err := download(d, b)
		if must(t, err); !bytes.Equal(got, noise(byte(i), sizes[i])) {
			t.Errorf("%d bytes came back changed", sizes[i])
		}
	}
	all := make([]Transfer, len(buffers))
	for i, b := range buffers {
		all[i] = Transfer{To: make([]byte, b.Bytes()), From: b}
	}
	must(t, d.Do(func(s *Session) { s.DownloadAll(all) }))
	for i, got := range all {
		if !bytes.Equal(got.To, noise(byte(i), sizes[i])) {
			t.Errorf("%d bytes came back changed among others", sizes[i])
		}
	}
	n, got := int64(total), d.Stats()
	if want := (Stats{BytesUp: n, BytesDown: 2 * n, Waits: got.Waits, LiveBytes: n, HeldBytes: n}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	runtime.KeepAlive(buffers)
	must(t, d.Close())
}

func TestReadRacingWithFreeGetsItsOwnDataOrAnError(t *testing.T) {
	d := open(t, cudatest.Find(t), Options{})
	for i := range 200 {
		want := noise(byte(i), 64)
		b, err := upload(d, want)
		must(t, err)
		var others sync.WaitGroup
		for range 2 {
			others.Go(func() {
				d.Free(b)
				if reused, err := upload(d, make([]byte, 64)); err == nil {
					d.Free(reused)
				}
			})
		}
		if got, err := download(d, b); !errors.Is(err, backend.ErrReleased) && (err != nil || !bytes.Equal(got, want)) {
			t.Fatalf("got %v, %v", got, err)
		}
		others.Wait()
		if _, err := download(d, b); !errors.Is(err, backend.ErrReleased) {
			t.Fatalf("after Free: %v", err)
		}
	}
	if s := d.Stats(); s.LiveBytes != 0 || s.HeldBytes > 3*512 {
		t.Errorf("got %+v", s)
	}
}

func TestUnreachableBuffersMakeRoom(t *testing.T) {
	d := open(t, cudatest.Find(t), Options{MemoryLimit: 1 << 20})
	kept, err := upload(d, noise(1, 1000))
	must(t, err)
	for i := range 40 {
		must(t, d.Do(func(s *Session) { s.Alloc(300_000 + 17_000*i) }))
	}
	if got, err := download(d, kept); err != nil || !bytes.Equal(got, noise(1, 1000)) {
		t.Errorf("a reachable buffer changed: %v", err)
	}
	runtime.GC()
	if s := d.Stats(); s.LiveBytes != 0 || s.HeldBytes > 1<<20 {
		t.Errorf("got %+v", s)
	}
}

func TestOutOfMemoryLeavesTheDeviceWorking(t *testing.T) {
	d := open(t, cudatest.Find(t), Options{})
	for _, size := range []int{d.Limits.Memory - 4096, 2 * d.Limits.Memory} { // refused by the driver, and by the pool
		err := d.Do(func(s *Session) {
			s.Alloc(100)
			s.Alloc(size)
		})
		if !errors.Is(err, ErrOutOfMemory) || d.Stats().LiveBytes != 0 {
			t.Fatalf("got %v and %+v", err, d.Stats())
		}
		b, err := upload(d, noise(1, 100))
		must(t, err)
		if got, err := download(d, b); err != nil || !bytes.Equal(got, noise(1, 100)) {
			t.Errorf("afterwards: %v", err)
		}
		d.Free(b)
	}
}

func TestClosedAndForeignDevicesRefuse(t *testing.T) {
	d, other := open(t, cudatest.Find(t), Options{}), open(t, cudatest.Find(t), Options{})
	b, err := upload(d, noise(1, 8))
	must(t, err)
	other.Free(b)
	if _, err := download(other, b); err == nil || !strings.Contains(err.Error(), "another engine") {
		t.Errorf("on another device: %v", err)
	}
	_, err = download(d, b)
	must(t, errors.Join(err, d.Close(), d.Close()))
	d.Free(b)
	if _, err := download(d, b); !errors.Is(err, ErrClosed) || d.Stats().HeldBytes != 0 {
		t.Errorf("after Close: %v, %+v", err, d.Stats())
	}
}

func TestOpenSaysWhatIsWrong(t *testing.T) {
	emulator := cudatest.Emulator(t).LibraryDir
	for want, o := range map[string]Options{
		"there is no device 9":        {Ordinal: 9},
		"there is no device -1":       {Ordinal: -1},
		"6.1; 7.5 or later is needed": {Ordinal: cudatest.Ancient},
		"must not be negative":        {MemoryLimit: -1},
	} {
		o.LibraryDir = emulator
		if _, err := Open(o); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestCacheSurvivesDamageAndCrowds(t *testing.T) {
	c, builds := cache(filepath.Join(t.TempDir(), "kernels")), 0
	get := func(key string, wantBuilds int) {
		t.Helper()
		got, err := c.get(key, func() ([]byte, error) { builds++; return []byte("image of " + key), nil })
		if err != nil || string(got) != "image of "+key || builds != wantBuilds {
			t.Fatalf("got %q, %v after %d builds", got, err, builds)
		}
	}
	get("a", 1)
	get("a", 1)
	files, _ := filepath.Glob(filepath.Join(string(c), "*"))
	get("b", 2)
	must(t, os.Truncate(files[0], 40))
	get("a", 3)
	get("a", 3)
	must(t, os.RemoveAll(string(c)))
	get("a", 4)

	var crowd sync.WaitGroup
	want := noise(1, 1<<16)
	for range 8 {
		crowd.Go(func() {
			for range 10 {
				if got, err := c.get("c", func() ([]byte, error) { return want, nil }); err != nil || !bytes.Equal(got, want) {
					t.Errorf("got %d bytes, %v", len(got), err)
				}
				_ = os.RemoveAll(string(c))
			}
		})
	}
	crowd.Wait()
}
