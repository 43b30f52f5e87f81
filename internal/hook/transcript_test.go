package hook

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tutti/tutti/internal/chat"
)

func TestATranscriptRedactsArgumentsAsItDoesText(t *testing.T) {
	transcripts := Transcripts{Redact: strings.NewReplacer("hunter2", "[redacted]").Replace}
	reply := chat.Say(chat.Assistant, "I will use hunter2.")
	reply.Blocks = append(reply.Blocks, chat.Block{Type: chat.CallBlock, Name: "bash", Args: `{"command":"login hunter2"}`})
	got := fmt.Sprint(transcripts.message(&chat.Event{Type: chat.Replied, Message: &reply}, ""))
	if strings.Contains(got, "hunter2") || !strings.Contains(got, "login [redacted]") {
		t.Errorf("it holds %s", got)
	}
}
