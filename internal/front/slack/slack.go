// Package slack speaks Slack's Web API and Socket Mode.
package slack

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/tutti/tutti/internal/front/channel"
)

// Manifest describes the app to Slack.
//
//go:embed manifest.yaml
var Manifest string

const name = "slack"

// Slack is a [channel.Channel]. A thread is a place.
type Slack struct {
	BotToken, AppToken string
	// BaseURL is empty for Slack's own.
	BaseURL string
}

var _ channel.Threaded = Slack{}

// Traits has commands start with "!": Slack keeps "/" to itself, and allows none in a thread.
func (Slack) Traits() channel.Traits {
	return channel.Traits{Name: name, Prefix: "!", Limit: 3000, Personas: true, Pace: func(string) time.Duration { return time.Second }}
}

func (s Slack) base() string {
	return strings.TrimSuffix(cmp.Or(s.BaseURL, "https://slack.com/api"), "/")
}

var passing = []string{"ratelimited", "rate_limited", "internal_error", "fatal_error", "service_unavailable", "request_timeout"}

func remedy(code string) string {
	switch code {
	case "invalid_auth", "not_authed", "token_revoked", "account_inactive", "not_allowed_token_type":
		return "; check TUTTI_SLACK_BOT_TOKEN (xoxb-) and TUTTI_SLACK_APP_TOKEN (xapp-)"
	case "missing_scope":
		return "; give the app the scopes in 'tutti chat manifest', and its app token connections:write"
	case "not_in_channel", "channel_not_found":
		return "; invite the bot to the channel"
	}
	return ""
}

// call returns the reply also with an error, which is a 200 unless it is about rate.
func (s Slack) call(ctx context.Context, token, method string, form url.Values) (gjson.Result, error) {
	reply, err := channel.Post(ctx, s.base()+"/"+method, token, "application/x-www-form-urlencoded", form.Encode())
	if err != nil {
		return gjson.Result{}, fmt.Errorf("%s: %w", method, err)
	}
	if reply.Get("ok").Bool() {
		return reply.Result, nil
	}
	code := reply.Get("error").Str
	seconds, _ := strconv.Atoi(reply.Header.Get("Retry-After")) // with none, the usual wait
	return reply.Result, &channel.Refusal{
		Reason: method + ": " + cmp.Or(code, reply.Status) + remedy(code), Wait: time.Duration(seconds) * time.Second,
		Final: code != "" && !channel.Passing(reply.StatusCode) && !slices.Contains(passing, code),
	}
}

func (s Slack) post(ctx context.Context, to channel.Place, form url.Values) (gjson.Result, error) {
	if form.Set("channel", to.Chat); to.Thread != "" {
		form.Set("thread_ts", to.Thread)
	}
	form.Set("unfurl_links", "false")
	form.Set("unfurl_media", "false")
	form.Set("mrkdwn", "false")
	return s.call(ctx, s.BotToken, "chat.postMessage", form)
}

// Begin implements [channel.Threaded].
func (s Slack) Begin(ctx context.Context, chat string, m channel.Message) (channel.Place, error) {
	posted, err := s.post(ctx, channel.Place{Chat: chat}, formOf(m.Text.String(), blocks(m)))
	return channel.Place{Channel: name, Chat: posted.Get("channel").Str, Thread: posted.Get("ts").Str}, err
}

var icons = []string{":violin:", ":trumpet:", ":saxophone:", ":musical_keyboard:", ":guitar:", ":drum_with_drumsticks:", ":postal_horn:", ":banjo:", ":accordion:", ":long_drum:", ":bell:", ":microphone:"}

// Post implements [channel.Channel].
func (s Slack) Post(ctx context.Context, to channel.Place, m channel.Message) (string, error) {
	form := formOf(m.Text.String(), blocks(m))
	if m.From.Name != "" {
		form.Set("username", m.From.Name)
		form.Set("icon_emoji", icons[m.From.Seat%len(icons)])
	}
	posted, err := s.post(ctx, to, form)
	return posted.Get("ts").Str, err
}

// Edit implements [channel.Channel].
func (s Slack) Edit(ctx context.Context, at channel.Place, id string, m channel.Message) error {
	form := formOf(m.Text.String(), blocks(m))
	form.Set("channel", at.Chat)
	form.Set("ts", id)
	_, err := s.call(ctx, s.BotToken, "chat.update", form)
	return err
}

// placeholderID marks a placeholder's block, so that it can be found without its id.
const placeholderID = "tutti-thinking"

// Think posts as the bot itself: Slack does not promise to delete what was posted under another name.
func (s Slack) Think(ctx context.Context, at channel.Place, text string) (string, error) {
	posted, err := s.post(ctx, at, formOf(text, []object{{"type": "context", "block_id": placeholderID, "elements": []object{plainText(text)}}}))
	return posted.Get("ts").Str, err
}

// Unthink implements [channel.Channel].
func (s Slack) Unthink(ctx context.Context, at channel.Place, id string) error {
	if id != "" {
		return s.delete(ctx, at, id)
	}
	messages, err := s.history(ctx, at, url.Values{})
	for _, m := range messages {
		if m.Get("blocks.0.block_id").Str == placeholderID {
			err = errors.Join(err, s.delete(ctx, at, m.Get("ts").Str))
		}
	}
	return err
}

func (s Slack) delete(ctx context.Context, at channel.Place, id string) error {
	reply, err := s.call(ctx, s.BotToken, "chat.delete", url.Values{"channel": {at.Chat}, "ts": {id}})
	if reply.Get("error").Str == "message_not_found" {
		return nil
	}
	return err
}

// Download gives the token only to Slack: a shared file can name any host.
func (s Slack) Download(ctx context.Context, file channel.File) (io.ReadCloser, error) {
	api, _ := url.Parse(s.base()) // the configuration has checked it
	at, err := url.Parse(file.Ref)
	if err != nil || at.Scheme != api.Scheme || at.Host != api.Host && at.Host != "files."+api.Host {
		return nil, &channel.Refusal{Reason: "Slack does not hold it; upload the file itself", Final: true}
	}
	return channel.Open(ctx, file.Ref, s.BotToken)
}
