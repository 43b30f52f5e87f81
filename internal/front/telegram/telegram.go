// Package telegram speaks Telegram's Bot API, by long polling.
package telegram

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/tutti/tutti/internal/front/channel"
)

const name = "telegram"

type object = map[string]any

// Telegram is a [channel.Channel]. A chat, or a topic in one, is a place.
type Telegram struct {
	Token string
	// BaseURL is empty for Telegram's own.
	BaseURL string
}

// Traits implements [channel.Channel].
func (Telegram) Traits() channel.Traits {
	return channel.Traits{Name: name, Prefix: "/", Limit: 4096, Lapse: 5 * time.Second, Pace: func(chat string) time.Duration {
		if strings.HasPrefix(chat, "-") { // a group takes 20 a minute, bursts included
			return 4 * time.Second
		}
		return time.Second
	}}
}

func (t Telegram) base() string {
	return strings.TrimSuffix(cmp.Or(t.BaseURL, "https://api.telegram.org"), "/")
}

func (t Telegram) call(ctx context.Context, method string, params object) (gjson.Result, error) {
	encoded, err := json.Marshal(params)
	if err != nil {
		return gjson.Result{}, err
	}
	reply, err := channel.Post(ctx, t.base()+"/bot"+t.Token+"/"+method, "", "application/json", string(encoded))
	if err != nil {
		return gjson.Result{}, fmt.Errorf("%s: %w", method, err)
	}
	if reply.Get("ok").Bool() {
		return reply.Get("result"), nil
	}
	description := reply.Get("description").Str
	refusal := &channel.Refusal{
		Reason: method + ": " + cmp.Or(description, reply.Status), Wait: time.Duration(reply.Get("parameters.retry_after").Int()) * time.Second,
		Final: description != "" && !channel.Passing(reply.StatusCode),
	}
	switch reply.StatusCode {
	case http.StatusUnauthorized, http.StatusNotFound:
		refusal.Reason += "; check TUTTI_TELEGRAM_TOKEN"
	case http.StatusConflict:
		refusal.Reason, refusal.Final = refusal.Reason+"; stop the other program or webhook that uses this bot, or give tutti a bot of its own", false
	}
	return gjson.Result{}, refusal
}

func addressed(to channel.Place, params object) object {
	if params["chat_id"] = json.Number(to.Chat); to.Thread != "" {
		params["message_thread_id"] = json.Number(to.Thread)
	}
	return params
}

// content gives styles as entities, so that no character is markup and none needs escaping.
func content(m channel.Message) object {
	looks := []struct {
		style channel.Style
		name  string
	}{{channel.Bold, "bold"}, {channel.Italic, "italic"}, {channel.Struck, "strikethrough"}, {channel.Code, "code"}, {channel.Block, "pre"}}
	entities, offset := []object{}, 0
	for _, span := range m.Text {
		length := channel.Width(span.Text)
		for _, look := range looks {
			if span.Style&look.style != 0 && length > 0 {
				entity := object{"type": look.name, "offset": offset, "length": length}
				if entities = append(entities, entity); span.Language != "" {
					entity["language"] = span.Language
				}
			}
		}
		offset += length
	}
	params := object{"text": m.Text.String(), "entities": entities, "link_preview_options": object{"is_disabled": true}}
	var rows [][]object
	for _, b := range m.Buttons {
		rows = append(rows, []object{{"text": b.Label, "callback_data": b.Value}})
	}
	if rows != nil {
		params["reply_markup"] = object{"inline_keyboard": rows}
	}
	return params
}

// Post implements [channel.Channel].
func (t Telegram) Post(ctx context.Context, to channel.Place, m channel.Message) (string, error) {
	sent, err := t.call(ctx, "sendMessage", addressed(to, content(m)))
	return sent.Get("message_id").String(), err
}

// Edit implements [channel.Channel].
func (t Telegram) Edit(ctx context.Context, at channel.Place, id string, m channel.Message) error {
	params := content(m)
	params["chat_id"], params["message_id"] = json.Number(at.Chat), json.Number(id)
	_, err := t.call(ctx, "editMessageText", params)
	return err
}

// Think shows "typing".
func (t Telegram) Think(ctx context.Context, at channel.Place, _ string) (string, error) {
	_, err := t.call(ctx, "sendChatAction", addressed(at, object{"action": "typing"}))
	return "", err
}

// Unthink has nothing to remove: "typing" lapses.
func (Telegram) Unthink(context.Context, channel.Place, string) error { return nil }

// Download implements [channel.Channel].
func (t Telegram) Download(ctx context.Context, file channel.File) (io.ReadCloser, error) {
	found, err := t.call(ctx, "getFile", object{"file_id": file.Ref})
	if err != nil {
		return nil, err
	}
	return channel.Open(ctx, t.base()+"/file/bot"+t.Token+"/"+found.Get("file_path").Str, "")
}
