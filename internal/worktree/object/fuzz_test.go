package object

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
)

// FuzzSweep checks that a damaged index or pack is either refused, or swept with its wanted object intact.
func FuzzSweep(f *testing.F) {
	f.Add(uint16(0), byte(0), true)
	f.Add(uint16(indexIDs+2*indexEntry-1), byte(1), true)
	f.Add(uint16(20), byte(1), false)
	f.Fuzz(func(t *testing.T, at uint16, flip byte, inIndex bool) {
		dir, content := t.TempDir(), []byte("the wanted content")
		b := &Batch{store: NewStore(dir), loose: looseBlobs}
		id, _ := b.Put(content)
		_, _ = b.Put([]byte("garbage"))
		name, err := b.write()
		file := name + map[bool]string{true: ".idx", false: ".pack"}[inIndex]
		data, _ := os.ReadFile(file)
		if data[int(at)%len(data)] ^= flip; err != nil || os.WriteFile(file, data, 0o600) != nil {
			t.Fatal("cannot make a pack:", err)
		}
		before, _ := os.ReadFile(name + ".pack")
		_, err = b.store.Sweep(map[ID]bool{id: true}, false)
		packs, _ := filepath.Glob(dir + "/pack/*.pack")
		if len(packs) != 1 || flip == 0 && err != nil {
			t.Fatalf("the packs are %v: %v", packs, err)
		}
		if after, _ := os.ReadFile(packs[0]); err == nil && !bytes.Contains(after, content) || err != nil && !bytes.Equal(after, before) {
			t.Errorf("the pack is %q: %v", after, err)
		}
	})
}
