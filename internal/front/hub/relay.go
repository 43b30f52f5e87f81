package hub

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tutti/tutti/internal/front/api"
)

const maxPageBytes = 32 << 20

// workerPolicy is a second policy. The first has the origin, and this one the paths.
func workerPolicy(worker string) string {
	return fmt.Sprintf("script-src *:*/static/; style-src *:*/static/; worker-src 'none'; img-src *:*/static/ %s data:; connect-src %[1]s; form-action %[1]s",
		"*:*"+api.WorkerPath(worker)+"/")
}

// pragma finds the attribute with which a page can redirect, in any letter case.
var pragma = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)(http)-(equiv)`) })

// relay returns an error only before it has written anything.
func relay(w http.ResponseWriter, answer *http.Response, worker string) error {
	status, body := answer.StatusCode, io.Reader(answer.Body)
	if status/100 == 3 || status == http.StatusUnauthorized || status == http.StatusProxyAuthRequired || status < http.StatusOK || http.StatusText(status) == "" {
		return fmt.Errorf("it answered with status %d, as no worker may", status)
	}
	kind, _, _ := mime.ParseMediaType(answer.Header.Get("Content-Type"))
	switch {
	case kind == "text/html":
		page, err := io.ReadAll(http.MaxBytesReader(nil, answer.Body, maxPageBytes))
		if err != nil {
			return err
		}
		// As text, the entity reads the same. Valid UTF-8 has no mark that names another encoding.
		body = bytes.NewReader(pragma().ReplaceAll(bytes.ToValidUTF8(page, []byte("\uFFFD")), []byte("$1&#45;$2")))
	case kind == "text/markdown":
		w.Header().Set("Content-Disposition", `attachment; filename="tutti-`+worker+`.md"`)
	case !slices.Contains([]string{"application/json", "text/event-stream", "image/png", "image/jpeg", "image/gif", "image/webp"}, kind):
		kind = "text/plain"
	}
	if strings.HasPrefix(kind, "text/") {
		kind += "; charset=utf-8"
	}
	w.Header().Set("Content-Type", kind)
	w.Header().Set("X-Accel-Buffering", "no")
	w.Header().Add("Content-Security-Policy", workerPolicy(worker))
	w.WriteHeader(status)
	if _, err := io.Copy(flushing{w}, body); err != nil {
		panic(http.ErrAbortHandler) // so that half an answer does not pass for a whole one
	}
	return nil
}

type flushing struct{ http.ResponseWriter }

func (w flushing) Write(data []byte) (int, error) {
	n, err := w.ResponseWriter.Write(data)
	return n, errors.Join(err, http.NewResponseController(w.ResponseWriter).Flush())
}
