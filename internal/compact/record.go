package compact

import (
	_ "embed" // for the instructions
	"fmt"
	"strings"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/excerpt"
)

// Record writes messages out as text of about room bytes. The longest parts
// are cut first, and tool traffic before what anyone said.
func Record(messages []chat.Message, room int) string {
	type part struct {
		label, text string
		traffic     bool
	}
	var (
		parts         []part
		said, traffic []int
	)
	for _, m := range messages {
		for _, b := range m.Blocks {
			p := part{label: "agent", text: b.Text}
			switch {
			case b.Type == chat.ThinkingBlock:
				continue
			case b.Type == chat.CallBlock:
				p = part{"agent calls " + b.Name, b.Args, true}
			case b.Type == chat.ResultBlock && b.Failed:
				p = part{b.Name + " failed", b.Text, true}
			case b.Type == chat.ResultBlock:
				p = part{b.Name + " returned", b.Text, true}
			case b.Instruction:
				p.label = "instruction"
			case m.Role == chat.User:
				p.label = "runtime"
			}
			if parts = append(parts, p); p.traffic {
				traffic = append(traffic, len(p.text))
			} else {
				said = append(said, len(p.text))
			}
		}
	}
	saidLimit, left := max(excerpt.Share(said, room*2/3), minExcerpt), room
	for _, size := range said {
		left -= min(size, saidLimit)
	}
	trafficLimit := max(excerpt.Share(traffic, left*3/4), minExcerpt)
	var b strings.Builder
	for _, p := range parts {
		limit := saidLimit
		if p.traffic {
			limit = trafficLimit
		}
		fmt.Fprintf(&b, "[%s]\n%s\n\n", p.label, excerpt.Ends(p.text, limit))
	}
	return excerpt.Ends(b.String(), room)
}
