package channel

import (
	"errors"
	"io/fs"
	"os"
	"testing"
	"time"

	"github.com/tutti/tutti"
)

func scratchBridge(t *testing.T) *bridge {
	runtime, err := tutti.Open(tutti.Options{Dir: t.TempDir(), Environ: []string{"TUTTI_HOME=" + t.TempDir()}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = runtime.Close() })
	return newBridge(runtime.Hub(tutti.HubOptions{}), Options{})
}

func TestPruneForgetsOnlyWhatIsOld(t *testing.T) {
	b, folder := scratchBridge(t), t.TempDir()
	_, err := NewCode(b.hub.Runtime())
	later := time.Now().Add(remembered + time.Hour)
	err = errors.Join(err, b.mail.Put("old", mail{Key: "old", Came: time.Now(), Folder: folder}), b.mail.Put("new", mail{Key: "new", Came: later}), b.prune(later))
	left, _ := b.mail.All()
	issued, _ := codes(b.hub.Runtime()).All()
	if _, gone := os.Stat(folder); err != nil || len(left) != 1 || left[0].Key != "new" || len(issued) != 0 || !errors.Is(gone, fs.ErrNotExist) {
		t.Errorf("left are %v, %v and the folder (%v); error %v", left, issued, gone, err)
	}
}

func TestAnExpiredCodePairsNobody(t *testing.T) {
	b := scratchBridge(t)
	for typed, life := range map[string]time.Duration{"AAAAA": -time.Second, "BBBBB": time.Minute} {
		if err := codes(b.hub.Runtime()).Put(hash(typed), code{hash(typed), time.Now().Add(life)}); err != nil {
			t.Fatal(err)
		}
		_, paired, err := b.door.meet(Inbound{Sender: typed, Addressed: true, Text: "/pair " + typed}, Traits{Prefix: "/"})
		if err != nil || paired != (life > 0) {
			t.Errorf("a code with %v left: paired is %v, error %v", life, paired, err)
		}
	}
}

func TestTheFilesOfAMessageThatWasCutOffArePruned(t *testing.T) {
	b := scratchBridge(t)
	t.Setenv("TMPDIR", t.TempDir())
	e := &errand{bridge: b, stored: mail{Key: "cut off", Came: time.Now(), In: &Inbound{}}}
	if err := b.mail.Put(e.stored.Key, e.stored); err != nil {
		t.Fatal(err)
	}
	path, err := e.save("notes.txt", []byte("text"))
	err = errors.Join(err, b.prune(time.Now().Add(remembered+time.Hour)))
	if _, gone := os.Stat(path); err != nil || !errors.Is(gone, fs.ErrNotExist) {
		t.Errorf("%s is left (%v); error %v", path, gone, err)
	}
}
