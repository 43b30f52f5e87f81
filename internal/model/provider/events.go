package provider

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"iter"
	"net/http"
	"strings"

	"github.com/anthropics/anthropic-sdk-go/v2/packages/ssestream"
	"github.com/aws/aws-sdk-go-v2/aws/protocol/eventstream"
	"github.com/tidwall/gjson"
)

// maxStream has room for the longest reply at one token an event.
const maxEvent, maxStream = 32 << 20, 256 << 20

// framing cuts a response with status 200 into the data of its events. It
// returns nil if the response's first byte shows that it is something else.
type framing func(resp *http.Response) iter.Seq2[string, error]

// startsWith peeks at the body: some servers mislabel their streams.
func startsWith(resp *http.Response, chars string) bool {
	buffered := bufio.NewReader(resp.Body)
	resp.Body = struct {
		io.Reader
		io.Closer
	}{buffered, resp.Body}
	first, _ := buffered.Peek(1)
	return bytes.ContainsAny(first, chars)
}

func serverSentEvents(resp *http.Response) iter.Seq2[string, error] {
	if !strings.HasPrefix(resp.Header.Get("Content-Type"), "text/event-stream") && startsWith(resp, "{[<") {
		return nil
	}
	return func(yield func(string, error) bool) {
		events := ssestream.NewDecoder(resp)
		for events.Next() {
			if !yield(string(events.Event().Data), nil) {
				return
			}
		}
		if err := events.Err(); err != nil {
			yield("", err)
		}
	}
}

func jsonLines(resp *http.Response) iter.Seq2[string, error] {
	if startsWith(resp, "[<") {
		return nil
	}
	return func(yield func(string, error) bool) {
		lines := bufio.NewScanner(resp.Body)
		lines.Buffer(nil, maxEvent)
		for lines.Scan() {
			if !yield(lines.Text(), nil) {
				return
			}
		}
		if err := lines.Err(); err != nil {
			yield("", err)
		}
	}
}

// awsEvents unwraps the Messages events of a binary stream, and turns its
// exceptions into error events.
func awsEvents(resp *http.Response) iter.Seq2[string, error] {
	if !strings.HasPrefix(resp.Header.Get("Content-Type"), "application/vnd.amazon.eventstream") {
		return serverSentEvents(resp) // as from a gateway
	}
	return func(yield func(string, error) bool) {
		for decoder := eventstream.NewDecoder(); ; {
			message, err := decoder.Decode(resp.Body, nil)
			if errors.Is(err, io.EOF) {
				return
			}
			var data []byte
			if err == nil {
				data, err = unwrap(message)
			}
			if !yield(string(data), err) || err != nil {
				return
			}
		}
	}
}

func unwrap(message eventstream.Message) ([]byte, error) {
	header := func(name string) string {
		if value := message.Headers.Get(name); value != nil {
			return value.String()
		}
		return ""
	}
	payload := gjson.ParseBytes(message.Payload)
	if header(":message-type") == "event" {
		return base64.StdEncoding.DecodeString(payload.Get("bytes").Str)
	}
	return json.Marshal(map[string]any{"type": "error", "error": map[string]string{
		"type":    cmp.Or(header(":exception-type"), header(":error-code")),
		"message": cmp.Or(payload.Get("message").Str, payload.Get("Message").Str, header(":error-message")),
	}})
}
