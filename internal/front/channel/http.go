package channel

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// MaxReply bounds what is read of a service's reply or event, in bytes.
const MaxReply = 8 << 20

// fetch makes a request, with a body if it has a content type. It follows no
// redirect, and its error omits the address, since both can give a token away.
func fetch(ctx context.Context, address, bearer, contentType, body string) (*http.Response, error) {
	method, content := http.MethodGet, io.Reader(nil)
	if contentType != "" {
		method, content = http.MethodPost, strings.NewReader(body)
	}
	req, err := http.NewRequestWithContext(ctx, method, address, content)
	if err != nil {
		return nil, WithoutAddress(err)
	}
	if bearer != "" {
		req.Header.Set("Authorization", "Bearer "+bearer)
	}
	if contentType != "" {
		req.Header.Set("Content-Type", contentType)
	}
	client := http.Client{Timeout: time.Minute, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	resp, err := client.Do(req)
	return resp, WithoutAddress(err)
}

// Reply is a service's answer.
type Reply struct {
	gjson.Result
	Status     string
	StatusCode int
	Header     http.Header
}

// Post calls a service that answers in JSON.
func Post(ctx context.Context, address, bearer, contentType, body string) (Reply, error) {
	resp, err := fetch(ctx, address, bearer, contentType, body)
	if err != nil {
		return Reply{}, err
	}
	defer func() { _ = resp.Body.Close() }() // only read
	reply, err := io.ReadAll(io.LimitReader(resp.Body, MaxReply))
	return Reply{gjson.ParseBytes(reply), resp.Status, resp.StatusCode, resp.Header}, err
}

// Open returns the file at an address.
func Open(ctx context.Context, address, bearer string) (io.ReadCloser, error) {
	resp, err := fetch(ctx, address, bearer, "", "")
	if err != nil {
		return nil, err
	}
	if resp.StatusCode != http.StatusOK {
		_ = resp.Body.Close() // unread
		return nil, &Refusal{Reason: "the download gave " + resp.Status, Final: !Passing(resp.StatusCode)}
	}
	return resp.Body, nil
}

// Passing reports whether an HTTP status is worth another attempt.
func Passing(status int) bool { return status == http.StatusTooManyRequests || status >= 500 }

// WithoutAddress drops the URL that net/http puts in its errors.
func WithoutAddress(err error) error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return failed.Err
	}
	return err
}
