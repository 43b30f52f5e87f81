package hook

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/store"
)

// Transcripts copies agents' conversations from a session's log into files, in
// Claude Code's form. It is safe for concurrent use.
type Transcripts struct {
	Store *store.Store
	// Session is the log's id, and Folder where the files go.
	Session, Folder string
	// Dir and Home are where relative paths and ~ start.
	Dir, Home string
	Redact    func(string) string

	mu     sync.Mutex
	copied map[string]progress // by agent
}

// progress is how far an agent's file has got.
type progress struct {
	seq   int64
	model string
}

// Update adds to an agent's file what has been stored since, and returns its path.
func (t *Transcripts) Update(agent string) (path string, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	path = filepath.Join(t.Folder, "transcript-"+agent+".jsonl")
	at, begun := t.copied[agent]
	flags := os.O_WRONLY | os.O_CREATE | os.O_APPEND
	if !begun { // an earlier process, or a failure, may have left half a line
		flags |= os.O_TRUNC
	}
	delete(t.copied, agent)
	file, err := os.OpenFile(path, flags, 0o600)
	if err != nil {
		return path, err
	}
	out := bufio.NewWriter(file)
	if err := errors.Join(t.copy(out, agent, &at), out.Flush(), file.Close()); err != nil {
		return path, err
	}
	if t.copied == nil {
		t.copied = map[string]progress{}
	}
	t.copied[agent] = at
	return path, nil
}

func (t *Transcripts) copy(out *bufio.Writer, agent string, at *progress) error {
	log, err := t.Store.Reader(t.Session)
	if errors.Is(err, store.ErrNoSession) { // it is stored with its first prompt
		return nil
	} else if err != nil {
		return err
	}
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	for e, err := range log.Events(agent, at.seq) {
		if err != nil {
			return err
		}
		if at.seq = e.Seq; e.Type == chat.TranscriptStarted {
			at.model = e.Transcript.Model
		}
		if message := t.message(e, at.model); message != nil {
			line := object{"type": message["role"], "message": message, "uuid": fmt.Sprint(t.Session, "-", e.Seq), "timestamp": e.Time, "sessionId": t.Session, "isSidechain": agent != chat.Lead}
			if err := encoder.Encode(line); err != nil {
				return err
			}
		}
	}
	return nil
}

type object = map[string]any

// message is nil for an event that is no part of the conversation.
func (t *Transcripts) message(e *chat.Event, model string) object {
	switch e.Type {
	case chat.LettersDelivered:
		return object{"role": chat.User, "content": t.Redact(e.Message.Text())}
	case chat.CallEnded:
		return object{"role": chat.User, "content": []object{{"type": "tool_result", "tool_use_id": e.Result.ID, "content": t.Redact(e.Result.Text), "is_error": e.Result.Failed}}}
	case chat.Replied:
		content := []object{}
		for _, b := range e.Message.Blocks {
			switch b.Type {
			case chat.TextBlock:
				content = append(content, object{"type": "text", "text": t.Redact(b.Text)})
			case chat.CallBlock:
				content = append(content, object{"type": "tool_use", "id": b.ID, "name": Names(b.Name, b.Args)[0], "input": Input(b.Name, t.Redact(b.Args), t.Dir, t.Home)})
			}
		}
		return object{"role": chat.Assistant, "model": model, "content": content}
	}
	return nil
}
