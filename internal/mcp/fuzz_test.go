package mcp

import (
	"bytes"
	"encoding/json"
	"io"
	"strings"
	"testing"
)

// FuzzSchema checks that a schema made portable needs no more changes.
func FuzzSchema(f *testing.F) {
	f.Add(`{"type":"object","required":["a"],"properties":{"a":{"type":["array","null"]},"b":{"oneOf":[{"const":1},{"enum":["c"]}]}}}`)
	f.Add(`{"tool":"a","server":"b","arguments":"{\"c\":1}"}`)
	f.Fuzz(func(t *testing.T, text string) {
		_, _ = ParseGatewayCall(text)
		if once, ok := portable([]byte(text)); ok {
			if twice, ok := portable(once); !ok || !bytes.Equal(once, twice) {
				t.Errorf("%s became %s", once, twice)
			}
		}
	})
}

// FuzzServerOutput checks that a server's chatter never reaches the client as a message.
func FuzzServerOutput(f *testing.F) {
	f.Add("starting\r\n\uFEFF{\"jsonrpc\":\"2.0\",\"id\":1,\"result\":{}}\r\n{\"level\":\"info\"}\n{\"jsonrpc\":")
	f.Fuzz(func(t *testing.T, output string) {
		passed, _ := io.ReadAll(messages(strings.NewReader(output)))
		for line := range bytes.Lines(passed) {
			if !json.Valid(line) {
				t.Errorf("it passed on %q", line)
			}
		}
	})
}
