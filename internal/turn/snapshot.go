package turn

import (
	"bytes"
	"encoding/binary"
	"encoding/gob"
	"hash/crc32"
	"iter"

	"github.com/tutti/tutti/internal/chat"
)

// snapshotFormat must change whenever State's exported fields or Apply do.
// A snapshot in another format is passed over, and the whole log replayed.
const snapshotFormat = 10

type snapshot struct {
	Format int
	State  *State
}

// Snapshot encodes the state, so that Load need not replay the events so far.
// It is gob, which decodes five times as fast as JSON.
func (s *State) Snapshot() ([]byte, error) {
	var saved bytes.Buffer
	err := gob.NewEncoder(&saved).Encode(snapshot{snapshotFormat, s})
	return withChecksum(saved.Bytes()), err
}

// withChecksum is needed since gob decodes much damage to a state that is merely wrong.
func withChecksum(data []byte) []byte {
	return binary.BigEndian.AppendUint32(data, crc32.ChecksumIEEE(data))
}

func intact(saved []byte) bool {
	end := len(saved) - crc32.Size
	return end > 0 && binary.BigEndian.Uint32(saved[end:]) == crc32.ChecksumIEEE(saved[:end])
}

// Load rebuilds a state from a snapshot, which may be nil, and the events after it.
func Load(saved []byte, eventsAfter func(seq int64) iter.Seq2[*chat.Event, error]) (*State, error) {
	s := New()
	if cached := (snapshot{State: New()}); intact(saved) && gob.NewDecoder(bytes.NewReader(saved)).Decode(&cached) == nil && cached.Format == snapshotFormat {
		s = cached.State
	}
	for e, err := range eventsAfter(s.Seq) {
		if err != nil {
			return nil, err
		}
		s.Apply(e)
	}
	return s, nil
}
