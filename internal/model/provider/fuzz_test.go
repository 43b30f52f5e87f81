package provider

import (
	"bytes"
	"encoding/base64"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws/protocol/eventstream"

	"github.com/tutti/tutti/internal/chat"
)

// FuzzFraming checks that each framing gives an event back whole, whatever follows it.
func FuzzFraming(f *testing.F) {
	f.Add(`{"type":"ping"}`, []byte("data: [DONE]\r\n\r\n"))
	f.Add(`{"a":"é"}`, []byte("\xff\xff\xff\xff\x00\x00\x00\x00\xff\xff\xff\xff"))
	f.Fuzz(func(t *testing.T, event string, rest []byte) {
		if !strings.HasPrefix(event, "{") || strings.ContainsAny(event, "\r\n") {
			return
		}
		var binary bytes.Buffer
		if err := eventstream.NewEncoder().Encode(&binary, eventstream.Message{
			Headers: eventstream.Headers{{Name: ":message-type", Value: eventstream.StringValue("event")}, {Name: ":event-type", Value: eventstream.StringValue("chunk")}},
			Payload: []byte(`{"bytes":"` + base64.StdEncoding.EncodeToString([]byte(event)) + `"}`),
		}); err != nil {
			t.Fatal(err)
		}
		for kind, c := range map[string]struct {
			frame framing
			body  string
		}{
			"text/event-stream":                  {serverSentEvents, "data: " + event + "\n\n"},
			"application/x-ndjson":               {jsonLines, event + "\n"},
			"application/vnd.amazon.eventstream": {awsEvents, binary.String()},
		} {
			var got []string
			for data := range c.frame(&http.Response{Header: http.Header{"Content-Type": {kind}}, Body: io.NopCloser(strings.NewReader(c.body + string(rest)))}) {
				got = append(got, strings.TrimSuffix(data, "\n"))
			}
			if len(got) == 0 || got[0] != event {
				t.Errorf("%s gave %q", kind, got)
			}
		}
	})
}

func TestAReplyWithoutEndIsCutOffOnce(t *testing.T) {
	var requests atomic.Int32
	padding := ": " + strings.Repeat("x", 1<<20) + "\n\n"
	failure := newAgent(t, inMemory(t, Options{}, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		for range maxStream>>20 + 1 {
			_, _ = io.WriteString(w, padding)
		}
	})), compatRef).fail(chat.Incomplete)
	if requests.Load() != 1 || !strings.Contains(failure.Message, "over 256 MiB") || !strings.Contains(failure.Message, "max_output") {
		t.Errorf("%d requests: %s", requests.Load(), failure.Message)
	}
}
