package lock

import (
	"os"
	"slices"
	"sync"
)

// formerSecrets is how many of those that a file no longer holds stay redacted.
const formerSecrets = 100

// source is a file of secrets, which may come, change and go during a session.
type source struct {
	path string
	read func() []secret

	info    os.FileInfo // at the last read
	secrets []secret
}

// sources reads each of a session's files again only when it has changed.
type sources struct {
	mu    sync.Mutex
	files []source // nil before the first look
}

func (s *sources) secrets(config Config) (all []secret) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.files == nil {
		s.files = append(dotenvs(config), storedKeys(config.Hidden)...)
	}
	for i := range s.files {
		f := &s.files[i]
		if info, err := os.Stat(f.path); err == nil && f.changed(info) {
			now := f.read()
			former := slices.DeleteFunc(f.secrets, func(s secret) bool { return slices.Contains(now, s) }) // a diff still shows them
			f.info, f.secrets = info, append(now, former[:min(len(former), formerSecrets)]...)
		}
		all = append(all, f.secrets...) // also those of a file that has been moved
	}
	return all
}

func (f *source) changed(now os.FileInfo) bool {
	return f.info == nil || !os.SameFile(now, f.info) || now.Size() != f.info.Size() || !now.ModTime().Equal(f.info.ModTime())
}
