package provider

import (
	"context"
	"fmt"
	"net"
	"sync"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/model"
	"github.com/tutti/tutti/internal/model/wire"
)

// remote is a model behind a server.
type remote struct {
	registry *Registry
	server   *server
	ref, id  string
	facts    facts
	protocol wire.Protocol
	ollama   ollama

	mu    sync.Mutex
	heads map[string][]byte // by Prompt.ID
}

func (m *remote) Window() int { return m.facts.Window }

func (m *remote) Converse(prompt *chat.Prompt, cacheKey string) model.Conversation {
	m.mu.Lock()
	defer m.mu.Unlock()
	head := m.heads[prompt.ID]
	if head == nil || prompt.ID == "" {
		head = m.protocol.Head(wire.TidyPrompt(prompt))
		m.heads[prompt.ID] = head
	}
	return &conversation{model: m, head: head, cacheKey: cacheKey, callIDs: map[string]bool{}}
}

type conversation struct {
	model    *remote
	head     []byte
	cacheKey string

	mu sync.Mutex
	// history only grows, so a request still being sent can share its bytes.
	history []byte
	ends    []int // where each message ends in history
	callIDs map[string]bool
}

func (c *conversation) Reply(ctx context.Context, req model.Request) (chat.Reply, error) {
	m := c.model
	if req.Notify == nil {
		req.Notify = func(chat.Event) {}
	}
	history := c.encode(req.Messages)
	if len(history) == 0 {
		return chat.Reply{}, &chat.Failure{Kind: chat.Rejected, Message: m.ref + ": there is no message to send"}
	}
	tail := m.protocol.Tail(m.facts.outputLimit(req.Window, req.Used), c.cacheKey)
	draft, err := m.persist(ctx, net.Buffers{c.head, history, tail}, req)
	if err != nil {
		return chat.Reply{}, err
	}
	reply := chat.Reply{Message: draft.Message(), Stop: draft.Stop, Usage: m.facts.priced(draft.Usage)}
	if draft.Fingerprint == ollamaFingerprint {
		if reply.Window, err = m.checkOllama(ctx, req.Used, reply.Usage); err != nil {
			return chat.Reply{}, err
		}
	}
	c.nameCalls(reply.Message.Blocks, len(req.Messages))
	return reply, nil
}

// encode returns the items of messages, encoding those that it has not seen.
func (c *conversation) encode(messages []chat.Message) []byte {
	if len(messages) == 0 {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for len(c.ends) < len(messages) {
		if m := wire.Tidy(messages[len(c.ends)]); len(m.Blocks) > 0 {
			for _, item := range c.model.protocol.Items(m) {
				c.history = wire.AppendItem(c.history, item)
			}
			for _, b := range m.Blocks {
				if b.Type == chat.CallBlock {
					c.callIDs[b.ID] = true
				}
			}
		}
		c.ends = append(c.ends, len(c.history))
	}
	return c.history[:max(c.ends[len(messages)-1]-len(","), 0)]
}

// nameCalls replaces ids that are missing or taken: some servers number the
// calls of every reply from 0.
func (c *conversation) nameCalls(blocks []chat.Block, position int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	inReply := map[string]bool{"": true}
	for i := range blocks {
		b := &blocks[i]
		if b.Type != chat.CallBlock {
			continue
		}
		for n := i; c.callIDs[b.ID] || inReply[b.ID]; n++ {
			b.ID = fmt.Sprintf("call_m%d_%d", position, n)
		}
		inReply[b.ID] = true
	}
}
