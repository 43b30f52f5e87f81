package api

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/tutti/tutti"
)

// ReadJSON reads a request's body, which may be blank. It refuses a field that
// target lacks: a misspelt limit must not pass for none.
func ReadJSON(body io.Reader, target any) error { return readWith(decodeStrictly, body, target) }

// ReadKnownFields is ReadJSON for somebody else's format, which has more fields than target.
func ReadKnownFields(body io.Reader, target any) error { return readWith(json.Unmarshal, body, target) }

func readWith(decode func([]byte, any) error, body io.Reader, target any) error {
	data, err := io.ReadAll(body)
	if data = trimmed(data); err == nil && len(data) > 0 {
		err = decode(data, target)
	}
	if err != nil {
		return tutti.Usagef("cannot read the request's JSON: %w", err)
	}
	return nil
}

func trimmed(data []byte) []byte { return bytes.TrimSpace(bytes.TrimPrefix(data, []byte("\ufeff"))) }

// decodeStrictly leaves target as it is if data is blank.
func decodeStrictly(data []byte, target any) error {
	if data = trimmed(data); len(data) == 0 {
		return nil
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(target)
	mismatch, wrongType := errors.AsType[*json.UnmarshalTypeError](err)
	_, malformed := errors.AsType[*json.SyntaxError](err)
	switch {
	case wrongType && mismatch.Field == "":
		return fmt.Errorf("this is a JSON %s, not an object", mismatch.Value)
	case wrongType:
		return fmt.Errorf("%s is a JSON %s, not of type %s", mismatch.Field[strings.LastIndex(mismatch.Field, ".")+1:], mismatch.Value, typeName(mismatch.Type))
	case malformed || errors.Is(err, io.ErrUnexpectedEOF):
		return fmt.Errorf("this is not JSON: %w", err)
	case err != nil:
		return errors.New(strings.TrimPrefix(err.Error(), "json: "))
	case decoder.InputOffset() < int64(len(data)):
		return errors.New("there is more after the JSON object")
	}
	return nil
}

// encode writes JSON with no line break, and leaves <, > and & as they are.
func encode(value any) ([]byte, error) {
	var b bytes.Buffer
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSuffix(b.Bytes(), []byte("\n")), err
}
