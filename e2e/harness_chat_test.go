//go:build unix

package e2e

import (
	"strings"
	"testing"

	"github.com/tutti/tutti/rig/chats"
)

// chatService is what the stand-ins for Slack and Telegram both do.
type chatService interface {
	Say(chats.Said) (chat, thread string)
	Press(user string, p chats.Post, label string)
	Await(text string) chats.Post
	AwaitAcks()
	AwaitCalls(method string, n int)
	AwaitNoPlaceholder()
	Redeliver()
	ForgetPace()
	Fail(method string, faults ...chats.Fault)
	Posts() []chats.Post
}

// talk is one person's side of one thread.
type talk struct {
	chatService
	// prefix starts a command, and postMethod is the call that posts.
	name, prefix, postMethod string
	user, stranger           string
	chat, thread             string
}

// chatWorld is a world whose hub has both services, each with one listed sender.
type chatWorld struct {
	*world
	slack           *chats.Slack
	telegram        *chats.Telegram
	inSlack, inGram *talk
}

func newChatWorld(t *testing.T, settings ...string) *chatWorld {
	// The services are started first, so that they are closed after the hub has gone.
	w := &chatWorld{slack: chats.StartSlack(t), telegram: chats.StartTelegram(t), world: newWorld(t)}
	w.inSlack = &talk{chatService: w.slack, name: "slack", prefix: "!", postMethod: "chat.postMessage", user: "U1", stranger: "U2"}
	w.inGram = &talk{chatService: w.telegram, name: "telegram", prefix: "/", postMethod: "sendMessage", user: "5000000001", stranger: "5000000002"}
	w.env["TUTTI_SLACK_BOT_TOKEN"], w.env["TUTTI_SLACK_APP_TOKEN"], w.env["TUTTI_TELEGRAM_TOKEN"] = chats.SlackBotToken, chats.SlackAppToken, chats.TelegramToken
	w.configure(append(settings,
		"slack: {allow: [U1], base_url: '"+w.slack.URL()+"'}", "telegram: {allow: [5000000001], base_url: '"+w.telegram.URL()+"'}")...)
	return w
}

// inEachChat runs a test in Slack and in Telegram.
func inEachChat(t *testing.T, test func(*testing.T, *chatWorld, *talk), settings ...string) {
	t.Parallel()
	t.Run("slack", func(t *testing.T) {
		w := newChatWorld(t, settings...)
		test(t, w, w.inSlack)
	})
	t.Run("telegram", func(t *testing.T) {
		w := newChatWorld(t, settings...)
		test(t, w, w.inGram)
	})
}

func (c *talk) say(text string, files ...chats.File) {
	c.chat, c.thread = c.Say(chats.Said{User: c.user, Chat: c.chat, Thread: c.thread, Text: text, Files: files})
}

func (c *talk) command(text string) { c.say(c.prefix + text) }

// as is another person, in their private chat.
func (c talk) as(user string) *talk {
	c.user, c.chat, c.thread = user, "", ""
	return &c
}

// settle returns once all that was said so far has been handled.
func (c *talk) settle(word string) {
	c.command("resume " + word)
	c.Await("no one session begins with " + word)
}

func (c *talk) said() string {
	var all strings.Builder
	for _, p := range c.Posts() {
		all.WriteString(p.Text + "\n")
	}
	return all.String()
}
