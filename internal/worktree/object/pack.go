package object

import (
	"bytes"
	"compress/zlib"
	"crypto/sha1"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sort"
	"strings"
)

// The formats are those of gitformat-pack(5), version 2.
const (
	packHeader  = "PACK\x00\x00\x00\x02\x00\x00\x00\x00" // ends with the count
	indexHeader = "\xfftOc\x00\x00\x00\x02"
	indexIDs    = len(indexHeader) + 256*4
	blobType    = 3

	looseBlobs = 32       // a batch no longer than this makes no pack
	packBytes  = 16 << 20 // a pack is built in memory
)

// Batch stores many blobs for one goroutine. They are there after Flush.
type Batch struct {
	store  *Store
	loose  int
	pack   bytes.Buffer
	places map[ID]place
	frame  *zlib.Writer
}

type place struct{ offset, crc uint32 }

// Batch starts a batch.
func (s *Store) Batch() *Batch { return &Batch{store: s} }

// Put adds a blob.
func (b *Batch) Put(data []byte) (ID, error) {
	id := Hash(data)
	if _, queued := b.places[id]; queued || b.store.packed(id) {
		return id, nil
	}
	if b.loose < looseBlobs {
		if b.store.isLoose(id) {
			return id, nil
		}
		b.loose++
		return id, b.store.writeLoose(id, "blob", data)
	}
	if b.frame == nil {
		// Compressing would take most of a first snapshot's time.
		b.frame, _ = zlib.NewWriterLevel(nil, zlib.NoCompression) // the level is valid
	}
	if len(b.places) == 0 {
		b.places = map[ID]place{}
		b.pack.WriteString(packHeader)
	}
	offset := b.pack.Len()
	if first, rest := byte(blobType<<4|len(data)&15), uint64(len(data)>>4); rest == 0 {
		b.pack.WriteByte(first)
	} else {
		b.pack.Write(binary.AppendUvarint([]byte{first | 0x80}, rest))
	}
	deflate(b.frame, &b.pack, data)
	b.places[id] = place{uint32(offset), crc32.ChecksumIEEE(b.pack.Bytes()[offset:])}
	if b.pack.Len() >= packBytes {
		return id, b.Flush()
	}
	return id, nil
}

// Flush writes what the batch holds.
func (b *Batch) Flush() error {
	if len(b.places) == 0 {
		return nil
	}
	defer func() {
		b.pack.Reset()
		b.places = nil
	}()
	_, err := b.write()
	return err
}

// write returns the pack's path, less the extension.
func (b *Batch) write() (name string, err error) {
	binary.BigEndian.PutUint32(b.pack.Bytes()[len(packHeader)-4:], uint32(len(b.places)))
	sum := sha1.Sum(b.pack.Bytes())
	b.pack.Write(sum[:])
	name = filepath.Join(b.store.dir, "pack", fmt.Sprintf("pack-%x", sum))
	if err := WriteFile(name+".pack", b.pack.Bytes()); err != nil {
		return name, err
	}
	return name, WriteFile(name+".idx", b.index(sum[:]))
}

func (b *Batch) index(packSum []byte) []byte {
	var counts [256]uint32
	var ids, crcs, offsets []byte
	for _, id := range slices.Sorted(maps.Keys(b.places)) {
		raw := id.raw()
		counts[raw[0]]++
		ids = append(ids, raw...)
		crcs = binary.BigEndian.AppendUint32(crcs, b.places[id].crc)
		offsets = binary.BigEndian.AppendUint32(offsets, b.places[id].offset)
	}
	index, total := []byte(indexHeader), uint32(0)
	for _, count := range counts {
		total += count
		index = binary.BigEndian.AppendUint32(index, total)
	}
	index = slices.Concat(index, ids, crcs, offsets, packSum)
	sum := sha1.Sum(index)
	return append(index, sum[:]...)
}

// packIndex is a pack's raw IDs, sorted, end to end.
type packIndex []byte

// Refresh learns of new packs, so that what they hold is not stored again. One
// that it cannot read costs only space.
func (s *Store) Refresh() {
	files, _ := os.ReadDir(filepath.Join(s.dir, "pack"))
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, file := range files {
		if !strings.HasSuffix(file.Name(), ".idx") || s.packs[file.Name()] != nil {
			continue
		}
		data, err := os.ReadFile(filepath.Join(s.dir, "pack", file.Name()))
		if err != nil || len(data) < indexIDs {
			continue
		}
		if end := indexIDs + sha1.Size*int(binary.BigEndian.Uint32(data[indexIDs-4:])); end <= len(data) {
			s.packs[file.Name()] = bytes.Clone(data[indexIDs:end])
		}
	}
}

func (s *Store) packed(id ID) bool {
	raw := id.raw()
	s.mu.RLock()
	defer s.mu.RUnlock()
	for _, ids := range s.packs {
		if _, found := sort.Find(len(ids)/sha1.Size, func(i int) int { return bytes.Compare(raw, ids[i*sha1.Size:][:sha1.Size]) }); found {
			return true
		}
	}
	return false
}
