package object

import (
	"cmp"
	"crypto/sha1"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Forget drops what the store remembers of its packs, which a Sweep may have removed.
func (s *Store) Forget() {
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.packs)
}

// Sweep removes every object but the wanted ones, and what crashes left half
// written. Nobody else may be using the store, unless this is a dry run. Cut off
// at any point, it leaves each wanted object in place.
func (s *Store) Sweep(wanted map[ID]bool, dry bool) (freed int64, err error) {
	files, err := fs.Glob(os.DirFS(s.dir), "*/*")
	if err != nil {
		return 0, err
	}
	var packs []string
	for _, file := range files {
		path := filepath.Join(s.dir, file)
		info, err := os.Lstat(path)
		if err != nil { // a dry run beside a writer
			continue
		}
		switch name, kind, _ := strings.Cut(file, "."); {
		case kind == "idx":
			packs = append(packs, filepath.Join(s.dir, name))
		case kind == "pack" && slices.Contains(packs, filepath.Join(s.dir, name)): // the index sorts first
		case wanted[ID(strings.Replace(file, "/", "", 1))]:
		case dry:
			freed += info.Size()
		default:
			if err := os.Remove(path); err != nil {
				return freed, err
			}
			if freed += info.Size(); !strings.HasPrefix(file, "pack/") {
				_ = os.Remove(filepath.Dir(path)) // if it is empty
			}
		}
	}
	for _, pack := range packs { // last, since this needs room
		n, failure := s.thin(pack, wanted, dry)
		if err = errors.Join(err, failure); failure == nil {
			freed += n
		}
	}
	return freed, err
}

// packed is an object's bytes in a pack.
type packed struct {
	id ID
	place
	end uint32
}

// thin replaces a pack with one of only its wanted objects.
func (s *Store) thin(name string, wanted map[ID]bool, dry bool) (freed int64, err error) {
	index, err := os.ReadFile(name + ".idx")
	if err != nil {
		return 0, err
	}
	info, err := os.Stat(name + ".pack")
	if err != nil {
		return 0, err
	}
	all, ok := parseIndex(index, info.Size())
	if !ok {
		return 0, fmt.Errorf("%s.idx is damaged; delete it to go on without what it holds", name)
	}
	kept := slices.DeleteFunc(slices.Clone(all), func(p packed) bool { return !wanted[p.id] })
	if freed = info.Size() + int64(len(index)); len(kept) == len(all) {
		return 0, nil
	}
	for _, p := range kept {
		freed -= int64(p.end-p.offset) + indexEntry
	}
	if dry {
		return freed, nil
	}
	if err := s.repack(name+".pack", kept); err != nil {
		return 0, err
	}
	if err := os.Remove(name + ".idx"); err != nil {
		return 0, err
	}
	return freed, os.Remove(name + ".pack")
}

// repack copies objects into a new pack, and waits until that is on the disk.
func (s *Store) repack(from string, kept []packed) error {
	if len(kept) == 0 {
		return nil
	}
	old, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	b := &Batch{store: s, places: map[ID]place{}}
	b.pack.WriteString(packHeader)
	for _, p := range kept {
		if int(p.end) > len(old) || crc32.ChecksumIEEE(old[p.offset:p.end]) != p.crc {
			return fmt.Errorf("%s is damaged; delete it and its index to go on without what it holds", from)
		}
		b.places[p.id] = place{uint32(b.pack.Len()), p.crc}
		b.pack.Write(old[p.offset:p.end])
	}
	name, err := b.write()
	for _, path := range []string{name + ".pack", name + ".idx"} {
		if err == nil {
			err = syncFile(path)
		}
	}
	return err
}

func syncFile(path string) error {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

// indexEntry is an ID, a checksum and an offset.
const indexEntry = sha1.Size + 4 + 4

// parseIndex returns a pack's objects in the order of their bytes.
func parseIndex(index []byte, packSize int64) (all []packed, ok bool) {
	if len(index) < indexIDs || string(index[:len(indexHeader)]) != indexHeader {
		return nil, false
	}
	count, ids := int(binary.BigEndian.Uint32(index[indexIDs-4:])), index[indexIDs:]
	body := len(index) - sha1.Size
	if len(ids) != count*indexEntry+2*sha1.Size || sha1.Sum(index[:body]) != [sha1.Size]byte(index[body:]) {
		return nil, false
	}
	crcs, offsets := ids[count*sha1.Size:], ids[count*(sha1.Size+4):]
	for i := range count {
		at := place{binary.BigEndian.Uint32(offsets[4*i:]), binary.BigEndian.Uint32(crcs[4*i:])}
		all = append(all, packed{id: ID(hex.EncodeToString(ids[i*sha1.Size:][:sha1.Size])), place: at})
	}
	slices.SortFunc(all, func(a, b packed) int { return cmp.Compare(a.offset, b.offset) })
	for i, end := count-1, packSize-sha1.Size; i >= 0; i-- {
		if int64(all[i].offset) >= end {
			return nil, false
		}
		all[i].end, end = uint32(end), int64(all[i].offset)
	}
	return all, true
}
