//go:build unix

package e2e

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tutti/tutti/rig/chats"
)

func longAnswer(lines int) string {
	var all strings.Builder
	for i := range lines {
		fmt.Fprintf(&all, "line %04d 😀 of the long answer\n", i)
	}
	return all.String() + "THE END"
}

func TestChatLongAnswerComesInOrderedPartsThrough429sAndACrash(t *testing.T) {
	inEachChat(t, func(t *testing.T, w *chatWorld, c *talk) {
		answer := longAnswer(300)
		w.play(agent("TASK", w.after(marked("go"), say(answer))))
		hub := w.serve()
		c.say("TASK")
		before := 0
		if w.await(asked("TASK", 1)); c.name == "slack" {
			before++
			c.Await("Thinking…")
		}
		down := chats.Fault{Status: 500}
		c.Fail(c.postMethod, chats.Fault{Status: 429, RetryAfter: 2, Error: "ratelimited"}, chats.Fault{}, down, down)
		w.mark("go")
		c.AwaitCalls(c.postMethod, before+3)
		hub.crash()
		hub.restart()
		c.Await("THE END")
		equal(t, "the parts, joined", c.said(), answer+"\n")
		equal(t, "requests", len(w.requests("TASK")), 1)
	})
}

func TestChatSendThatFailsForGoodIsReported(t *testing.T) {
	w := newChatWorld(t)
	w.play(agent("TASK", say(longAnswer(170))))
	hub, c := w.serve(), w.inGram
	c.Fail("sendMessage", chats.Fault{Status: 400, Error: "Bad Request: no way"}, chats.Fault{}, chats.Fault{Status: -1})
	c.say("TASK")
	c.Await("THE END")
	once(t, c.said(), "could not be sent: sendMessage: Bad Request: no way", "THE END")
	hub.stop()
	has(t, hub.stderr, "telegram: a message to 5000000001 could not be sent")
}

func TestChatMessageRedeliveredAfterARestartIsHandledOnce(t *testing.T) {
	inEachChat(t, func(t *testing.T, w *chatWorld, c *talk) {
		w.play(agent("TASK", w.after(marked("go"), say("First answer.")), say("Second answer.")))
		hub := w.serve()
		c.command("help")
		c.Await("The commands")
		c.say("TASK")
		w.await(asked("TASK", 1))
		hub.crash()
		c.Redeliver()
		w.mark("go")
		hub.restart()
		c.Await("First answer.")
		c.say("and more")
		c.Await("Second answer.")
		once(t, heard(w.last("TASK")), "TASK", "and more")
		once(t, c.said(), "The commands", "First answer.")
		equal(t, "sessions", len(w.sessions()), 1)
		c.AwaitNoPlaceholder()
	})
}

func TestChatMessageThatWasAcknowledgedSurvivesACrash(t *testing.T) {
	w := newChatWorld(t)
	w.play(agent("TASK", say("Got it.")))
	hub, c := w.serve(), w.inGram
	c.Fail("getFile", chats.Fault{Hang: true})
	c.say("TASK", chats.File{Name: "a.txt", Data: []byte("a")})
	c.AwaitCalls("getFile", 1)
	c.AwaitAcks()
	hub.crash()
	hub.restart()
	c.Await("Got it.")
}

func TestSlackPostThatIsAlsoAMentionIsOneTurnInItsThread(t *testing.T) {
	w := newChatWorld(t)
	w.play(agent("TASK", say("The answer."), say("Again.")))
	w.serve()
	w.slack.Say(chats.Said{User: "U1", Chat: "C1", Text: "TASK for a colleague"})
	_, thread := w.slack.Say(chats.Said{User: "U1", Chat: "C1", Text: "TASK a < b && c", Mention: true})
	equal(t, "thread", w.slack.Await("The answer.").Thread, thread)
	w.slack.Say(chats.Said{User: "U2", Chat: "C1", Thread: thread, Text: "a bystander"})
	w.slack.Say(chats.Said{User: "U1", Chat: "C1", Thread: thread, Text: "no mention"})
	w.slack.Await("Again.")
	w.slack.AwaitAcks()
	once(t, heard(w.last("TASK")), "TASK", "TASK a < b && c", "no mention")
	lacks(t, heard(w.last("TASK")), "bystander", "UBOT", "The answer.")
	equal(t, "posts", w.inSlack.said(), "The answer.\nAgain.\n")
	equal(t, "sessions", len(w.sessions()), 1)
}

func TestSlackReconnectsWhenItsSocketIsDroppedOrRefreshed(t *testing.T) {
	w := newChatWorld(t)
	hub, c := w.serve(), w.inSlack
	c.settle("zz1")
	w.slack.Fail("apps.connections.open", chats.Fault{Status: 429, RetryAfter: 3, Error: "ratelimited"})
	w.slack.Drop("")
	c.settle("zz2")
	w.slack.Drop("refresh_requested")
	c.Redeliver()
	c.settle("zz3")
	once(t, c.said(), "zz1", "zz2", "zz3")
	hub.stop()
	has(t, hub.stderr, "slack: connected as @tutti", "the socket was lost")
}

func TestTelegramOutlastsAConflictACutAndNewNumbers(t *testing.T) {
	w := newChatWorld(t)
	w.telegram.Fail("getUpdates", chats.Fault{Status: 409, Error: "Conflict: terminated by other getUpdates request"}, chats.Fault{Status: -1})
	hub, c := w.serve(), w.inGram
	c.settle("zz1")
	w.telegram.Renumber()
	c.settle("zz2")
	hub.stop()
	has(t, hub.stderr, "stop the other program", "getUpdates: EOF", "connected as @tutti_bot")
	lacks(t, hub.stderr, chats.TelegramToken)
}

func TestSlackPlaceholderAlwaysGoesAway(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(*chatWorld, *served){
		"failure": func(w *chatWorld, _ *served) { w.mark("fail"); w.slack.Await("Stopped (failed)") },
		"stop":    func(w *chatWorld, _ *served) { w.inSlack.command("stop"); w.slack.Await("Stopped (cancelled)") },
		"SIGTERM": func(_ *chatWorld, hub *served) { hub.stop() },
		"kill -9": func(w *chatWorld, hub *served) {
			hub.crash()
			w.mark("fail")
			hub.restart()
			w.slack.Await("Stopped (failed)")
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newChatWorld(t, "hub.drain: 0s")
			w.play(agent("TASK", say("Hello."), w.after(marked("fail"), failing(say("never"), always(status(400, 0))))))
			hub := w.serve()
			w.inSlack.say("TASK")
			w.slack.Await("Hello.")
			if name == "kill -9" { // before it has learnt the placeholder's id
				w.slack.Fail("chat.postMessage", chats.Fault{Hang: true})
			}
			w.inSlack.say("go on")
			w.slack.Await("Thinking…")
			end(w, hub)
			w.slack.AwaitNoPlaceholder()
		})
	}
}

func TestChatAnswerIsStyledAndMentionsNobody(t *testing.T) {
	inEachChat(t, func(t *testing.T, w *chatWorld, c *talk) {
		w.play(agent("TASK", say("# Done 😀\n<!channel> <@U1> @here **all** &amp; <b>x</b> [safe](https://example.invalid/x)\n```go\nif a < b && *p {\n```\n"+
			strings.Repeat("@someone ", 120)+"THE END")))
		w.serve()
		c.say("TASK")
		c.Await("THE END")
		p := c.Await("Done")
		has(t, p.Text, "<!channel> <@U1> @here all & <b>x</b> safe (https://example.invalid/x)")
		for _, want := range []string{"bold:Done 😀", "bold:all", "code:@here", "pre:if a < b && *p {"} {
			if !slices.Contains(p.Styled, want) {
				t.Errorf("no %q among %q", want, p.Styled)
			}
		}
	})
}

func TestSlackAnswerWaitsOutThe429ThatItsPlaceholderGot(t *testing.T) {
	w := newChatWorld(t)
	w.play(agent("TASK", w.after(marked("go"), say("The answer."))))
	w.slack.Fail("chat.postMessage", chats.Fault{Status: 429, RetryAfter: 2, Error: "ratelimited"})
	w.serve()
	w.inSlack.say("TASK")
	w.slack.AwaitCalls("chat.postMessage", 1)
	w.mark("go")
	w.slack.Await("The answer.") // the stand-in fails the test if it comes early
}

func TestChatLosesAndRepeatsNoMessageWhenKilledAmongThem(t *testing.T) {
	inEachChat(t, func(t *testing.T, w *chatWorld, c *talk) {
		w.play(agent("note", say("Heard.")))
		hub := w.serve()
		var notes []string
		for round := range 4 {
			before := len(w.requests("note"))
			for i := range 15 {
				notes = append(notes, fmt.Sprintf("note %d-%d;", round, i))
				c.say(notes[len(notes)-1])
			}
			w.await(asked("note", before+1))
			hub.crash()
			c.Redeliver()
			c.ForgetPace()
			hub.restart()
		}
		c.say("the last note")
		w.await(func(h *history) bool {
			return strings.Contains(heard(slices.MaxFunc(h.asked["note"], byLength)), "the last note")
		})
		equal(t, "what the model heard", strings.Join(regexp.MustCompile(`note \d+-\d+;`).FindAllString(heard(w.longest("note")), -1), ""), strings.Join(notes, ""))
		equal(t, "sessions", len(w.sessions()), 1)
	})
}

func TestSlackMessagesSentWhileTheHubWasAwayAreFetched(t *testing.T) {
	w := newChatWorld(t)
	w.play(agent("TASK", say("Hello."), say("Caught up.")), agent("NEW", say("A new thread.")))
	hub, c := w.serve(), w.inSlack
	w.slack.Say(chats.Said{User: "U1", Chat: "C1", Text: "!status", Mention: true})
	c.say("TASK")
	c.Await("Hello.")
	c.Await("No session here yet")
	hub.stop()
	c.say("the first;")
	w.slack.Say(chats.Said{User: c.stranger, Chat: "C1", Text: "NEW from a stranger"})
	_, thread := w.slack.Say(chats.Said{User: "U1", Chat: "C1", Text: "NEW", Mention: true})
	w.slack.Say(chats.Said{User: "U1", Chat: "C1", Thread: thread, Text: "!resume zz1"})
	w.slack.GiveUp()
	c.say("the second;") // which Slack still delivers
	w.slack.Fail("conversations.history", chats.Fault{Status: 429, RetryAfter: 1, Error: "ratelimited"})
	hub.restart()
	equal(t, "thread", c.Await("A new thread.").Thread, thread)
	c.Await("begins with zz1")
	w.await(func(h *history) bool {
		return strings.Contains(heard(h.asked["TASK"][len(h.asked["TASK"])-1]), "the second")
	})
	c.AwaitAcks()
	c.settle("zz2")
	equal(t, "what the model heard", strings.Join(regexp.MustCompile(`the \w+;`).FindAllString(heard(w.last("TASK")), -1), ""), "the first;the second;")
	equal(t, "sessions", len(w.sessions()), 2)
}

func TestSlackMessageMissedForOverADayIsOnlyAnswered(t *testing.T) {
	w := newChatWorld(t)
	hub, c := w.serve(), w.inSlack
	w.slack.SetClock(time.Now().Add(-25 * time.Hour))
	c.settle("zz")
	hub.stop()
	_, thread := w.slack.Say(chats.Said{User: "U1", Text: "TASK"})
	w.slack.GiveUp()
	w.slack.Fail("conversations.replies", chats.Fault{Status: 200, Error: "missing_scope"})
	hub.restart()
	c.AwaitCalls("chat.postMessage", 2)
	equal(t, "thread", c.Posts()[1].Thread, thread)
	has(t, c.Posts()[1].Text, "over a day ago")
	equal(t, "sessions", len(w.sessions()), 0)
}
