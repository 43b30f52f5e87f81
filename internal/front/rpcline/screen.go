// Package rpcline stands before the SDKs that read JSON-RPC a line at a time.
// At a line that is too long or malformed they hang up, or never answer.
package rpcline

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/tidwall/gjson"
)

// maxMessage is the lowest of the SDKs' limits.
const maxMessage = 10 << 20

const parseError, invalidRequest = -32700, -32600

// Screen returns the sound lines of in, and answers the others on out, which
// must keep each Write whole as a file does.
func Screen(in io.Reader, out io.Writer) io.ReadCloser {
	r, w := io.Pipe()
	go func() {
		lines := bufio.NewReaderSize(in, maxMessage)
		var err error
		for err == nil {
			var message []byte
			message, err = lines.ReadSlice('\n')
			switch message = bytes.TrimSpace(bytes.TrimPrefix(message, []byte("\uFEFF"))); {
			case errors.Is(err, bufio.ErrBufferFull):
				refuse(out, message, invalidRequest, fmt.Sprintf("the message is over %d MiB; send less, or name a file instead", maxMessage>>20))
				for errors.Is(err, bufio.ErrBufferFull) {
					_, err = lines.ReadSlice('\n')
				}
			case isSound(message):
				_, err = w.Write(slices.Concat(message, []byte("\n")))
			case len(message) > 0:
				refuse(out, message, parseError, "the message is not JSON-RPC; send one on each line")
			}
		}
		_ = w.CloseWithError(err)
	}()
	return r
}

func isSound(message []byte) bool {
	if !json.Valid(message) {
		return false
	}
	_, err := jsonrpc.DecodeMessage(message)
	return err == nil
}

// refuse answers a message of which only the start may be sound.
func refuse(out io.Writer, message []byte, code int, cause string) {
	var id json.RawMessage
	if raw := []byte(gjson.GetBytes(message, "id").Raw); json.Valid(raw) {
		id = raw
	}
	// If the client has gone, its input ends too.
	_ = json.NewEncoder(out).Encode(map[string]any{"jsonrpc": "2.0", "id": id, "error": map[string]any{"code": code, "message": cause}})
}
