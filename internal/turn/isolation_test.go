package turn_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/turn"
)

// landing returns a lead whose request is out while its child's work is being merged.
func landing(t *testing.T) (s *script, lead turn.Ask, land turn.Land) {
	s = begin(t)
	s.reply(chat.Block{Type: chat.CallBlock, Name: "agent"})
	s.step(turn.Spawn{Caller: s.caller(), Start: start("/repo"), Task: "work", Deadline: time.Hour})
	lead = action[turn.Ask](s)
	s.step(turn.Prepared{Op: action[turn.Prepare](s).Op})
	s.reply(chat.Block{Type: chat.TextBlock, Text: "finished"})
	return s, lead, action[turn.Land](s)
}

func TestAnOwnersCancelLetsAMergeUnderWayFinish(t *testing.T) {
	s, lead, land := landing(t)
	s.step(turn.Reply{Op: lead.Op, Reply: chat.Reply{Message: chat.Message{Blocks: []chat.Block{{Type: chat.CallBlock, Name: "jobs"}}}}})
	s.step(turn.CancelJob{JobCall: turn.JobCall{Caller: s.caller(), Job: "j1"}})
	s.step(turn.Landed{Op: land.Op, Report: "Merged song."})
	if !slices.ContainsFunc(s.out.Events, func(e chat.Event) bool {
		return e.Result != nil && strings.Contains(e.Result.Text, `status="done"`) && strings.Contains(e.Result.Text, "Merged song.")
	}) {
		t.Errorf("the cancel returned %+v", s.out.Events)
	}
}

func TestAMergeThatAPersonsCancelCameTooLateForIsReported(t *testing.T) {
	s, lead, land := landing(t)
	s.step(turn.Cancel{Agent: "a1"}, turn.Landed{Op: land.Op, Report: "Merged song."})
	s.step(turn.Reply{Op: lead.Op, Reply: chat.Reply{Message: chat.Say(chat.Assistant, "waiting")}})
	if !s.told("Merged song.") || s.told("not merged") {
		t.Errorf("the owner was told %+v", s.out.Events)
	}
}
