package fetch

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"mime"
	"net/http"
	"strings"
	"unicode/utf8"

	"github.com/JohannesKaufmann/html-to-markdown/v2/converter"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/base"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/commonmark"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/table"
	"golang.org/x/net/html"
	"golang.org/x/net/html/charset"

	"github.com/tutti/tutti/internal/excerpt"
)

// read returns a response as text. Its heading follows the URL.
func read(ctx context.Context, response *http.Response) (p page, err error) {
	body, err := io.ReadAll(io.LimitReader(response.Body, maxBody+1))
	if err != nil {
		return p, err
	}
	if p.failed = response.StatusCode >= http.StatusMultipleChoices; p.failed {
		p.heading = strings.TrimRight(fmt.Sprintf(" answered %d %s", response.StatusCode, http.StatusText(response.StatusCode)), " ")
	}
	if len(body) > maxBody {
		body, p.heading = []byte(excerpt.Head(string(body), maxBody)), p.heading+fmt.Sprintf(", cut at %d MiB", maxBody>>20)
	}
	declared, sniffed := response.Header.Get("Content-Type"), http.DetectContentType(body)
	// A text that starts with "BM" is sniffed as an image.
	if sniffed == "application/pdf" || !strings.HasPrefix(sniffed, "text/") && (bytes.IndexByte(body, 0) >= 0 || !utf8.Valid(body)) {
		return p, fmt.Errorf("it is %s, not text; download it with a command if you need it", sniffed)
	}
	if encoding, _, certain := charset.DetermineEncoding(body, declared); certain || !utf8.Valid(body) {
		if body, err = encoding.NewDecoder().Bytes(body); err != nil {
			return p, err
		}
	}
	p.text = strings.TrimPrefix(string(body), "\uFEFF")
	if kind, _, _ := mime.ParseMediaType(declared); strings.Contains(kind, "html") || kind == "" && strings.Contains(sniffed, "html") {
		p.text, err = markdown(ctx, p.text, response.Request.URL.String())
	}
	return p, err
}

// markdown gives up when ctx ends: the converter itself cannot be stopped.
func markdown(ctx context.Context, source, address string) (string, error) {
	type outcome struct {
		text string
		err  error
	}
	done := make(chan outcome, 1)
	go func() {
		var o outcome
		defer func() {
			if failure := recover(); failure != nil { // a stranger's page must not end the session
				o.err = fmt.Errorf("%v", failure)
			}
			done <- o
		}()
		o.text, o.err = convert(source, address)
	}()
	select {
	case o := <-done:
		if o.err != nil {
			return "", fmt.Errorf("its HTML cannot be read (%w); download it with a command if you need it", o.err)
		}
		return o.text, nil
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
}

func convert(source, address string) (string, error) {
	if !parsesCheaply(source) {
		return bareText(source), nil
	}
	document, err := html.Parse(strings.NewReader(source))
	if err != nil {
		return "", err
	}
	for node := range document.Descendants() {
		for i, attribute := range node.Attr {
			if strings.HasPrefix(attribute.Val, "data:") { // an inlined image is pages of base64
				node.Attr[i].Val = ""
			}
		}
	}
	if work(document, address, 0, 0) > maxWork {
		return bareText(source), nil
	}
	c := converter.NewConverter(converter.WithEscapeMode(converter.EscapeModeDisabled), converter.WithPlugins(
		base.NewBasePlugin(), commonmark.NewCommonmarkPlugin(),
		table.NewTablePlugin(table.WithCellPaddingBehavior(table.CellPaddingBehaviorMinimal), table.WithNewlineBehavior(table.NewlineBehaviorPreserve)),
	))
	for _, tag := range []string{"svg", "template"} {
		c.Register.TagType(tag, converter.TagTypeRemove, converter.PriorityStandard)
	}
	plain := strings.NewReplacer("&lt;", "<", "&gt;", ">") // a model reads the text, not a browser
	c.Register.TextTransformer(func(_ converter.Context, text string) string { return plain.Replace(text) }, converter.PriorityLate)
	text, err := c.ConvertNode(document, converter.WithDomain(address))
	return string(text), err
}
