package mcp

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"time"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/config/userfile"
	"github.com/tutti/tutti/internal/excerpt"
)

const (
	// The tools that are offered by name stay within these together.
	maxOffered, maxOfferedBytes = 24, 16 << 10
	// maxRemembered bounds what start-up reads for a server. It allows for tools that rules deny.
	maxRemembered = 4 * maxOfferedBytes
	// firstWait is how long a prompt waits, once, for servers that have never been started.
	firstWait = time.Second
)

// offer is what a server could add to a prompt. It is remembered from one start
// to the next, so that only the first prompt waits for a server. Calls never rely on it.
type offer struct {
	// Settings is a hash of those under which it holds.
	Settings     string        `json:"settings"`
	Instructions string        `json:"instructions"`
	Tools        []offeredTool `json:"tools"`
}

type offeredTool struct {
	Name string        `json:"name"`
	Spec chat.ToolSpec `json:"spec"`
}

// Usable reports whether an agent may use the tool with this name and alias.
type Usable func(name, alias string) bool

// Offer returns the tools for a prompt: those of each server that fits whole,
// as it last listed them, and the gateway.
func (ss *Servers) Offer(usable Usable) (specs []chat.ToolSpec) {
	var names []string
	deadline := time.Now().Add(firstWait)
	size, instructions := 0, ""
	for _, s := range ss.all {
		names = append(names, s.name)
		o, known := s.remembered()
		if !known {
			within(time.Until(deadline), s.latest().settled)
			o = s.remember() // also if it is late, so that the next start does not wait
		}
		var own []chat.ToolSpec
		ownSize := len(o.Instructions)
		for _, t := range o.Tools {
			if usable(t.Name, t.Spec.Name) {
				own = append(own, t.Spec)
				ownSize += len(t.Spec.Name) + len(t.Spec.Description) + len(t.Spec.Schema)
			}
		}
		if own == nil || len(specs)+len(own) > maxOffered || size+ownSize > maxOfferedBytes {
			continue
		}
		specs, size = append(specs, own...), size+ownSize
		if o.Instructions != "" {
			instructions += "\n\nThe server " + s.name + " says: " + o.Instructions
		}
	}
	return append(specs, chat.ToolSpec{
		Name: Gateway, Schema: json.RawMessage(gatewaySchema), Effect: chat.Writes,
		Description: "Find and call tools of the MCP servers (" + strings.Join(names, ", ") + ") that are not in your own list. " +
			"Search with query, which shows their schemas; then call one with tool and arguments." + instructions,
	})
}

func (s *server) offerFile() string {
	return filepath.Join(s.opts.State, "mcp-tools", digest(cmp.Or(s.opts.Project, s.opts.Dir)+"\x00"+s.name)+".json")
}

func (s *server) settingsDigest() string {
	settings := s.MCPServer
	settings.Source = "" // it may move in its file
	return digest(fmt.Sprintf("%#v %v", settings, s.shared))
}

func digest(text string) string { return excerpt.Digest(text)[:32] }

// remembered takes a file that is missing, damaged or out of date for none.
func (s *server) remembered() (o offer, known bool) {
	if data, err := os.ReadFile(s.offerFile()); err != nil || json.Unmarshal(data, &o) != nil || o.Settings != s.settingsDigest() {
		return offer{}, false
	}
	return o, true
}

func (s *server) offer(c *catalogue) offer {
	o := offer{Settings: s.settingsDigest(), Instructions: c.instructions}
	for _, t := range c.tools {
		if schema, ok := portable(t.Schema); ok {
			o.Tools = append(o.Tools, offeredTool{t.Name, chat.ToolSpec{Name: t.Alias, Description: t.Description, Schema: schema, Effect: t.Effect}})
		}
	}
	return o
}

// remember stores the offer of the latest catalogue, which is empty until the server has started.
func (s *server) remember() offer {
	s.remembering.Lock()
	defer s.remembering.Unlock()
	o := s.offer(s.catalogue.Load())
	if data, err := json.Marshal(o); err != nil || len(data) > maxRemembered {
		o = s.offer(&catalogue{})
	}
	if before, _ := s.remembered(); !reflect.DeepEqual(o, before) {
		data, _ := json.Marshal(o)                            // it was just done
		_ = userfile.Write(s.offerFile(), string(data), true) // the gateway still reaches them
	}
	return o
}
