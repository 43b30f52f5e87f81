package standin

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"slices"
	"strings"
)

// A thinking block's signature is TEXT.PREFIX.PREVIOUS: digests of its text, of
// all that came before its message, and of the thinking block before it. So
// the server keeps no state, and only the oldest thinking can be dropped.

// sign returns the signature of thinking that answers req.
func sign(req *Request, text string) string {
	c := newChain(req)
	for _, m := range req.Messages {
		c.add(m)
	}
	return digest(text) + "." + c.prefix() + "." + c.previous
}

func checkSignatures(req *Request) error {
	if !slices.ContainsFunc(req.Items, func(it Item) bool { return isThinking(it.Content) }) {
		return nil
	}
	c := newChain(req)
	for i, m := range req.Messages {
		for j, block := range m.get("content").list() {
			if !block.get("type").equals("thinking") {
				continue
			}
			parts := strings.Split(block.get("signature").str(), ".")
			if len(parts) != 3 || parts[0] != digest(block.get("thinking").str()) {
				return fmt.Errorf("messages.%d.content.%d: Invalid `signature` in `thinking` block", i, j)
			}
			if parts[1] != c.prefix() || c.previous != "" && parts[2] != c.previous {
				return fmt.Errorf("messages.%d.content.%d: Invalid `signature` in `thinking` block. The block is bound to a different conversation", i, j)
			}
		}
		c.add(m)
	}
	return nil
}

// chain digests a request message by message.
type chain struct {
	hash     hash.Hash
	previous string
}

func newChain(req *Request) *chain {
	c := &chain{hash: sha256.New()}
	c.write(req.System)
	c.write(req.Tools)
	return c
}

func (c *chain) prefix() string { return hex.EncodeToString(c.hash.Sum(nil)[:8]) }

func (c *chain) add(message Value) {
	content := message.get("content")
	for _, block := range content.list() {
		if isThinking(block) {
			c.previous = digest(block.get("signature").str())
		}
	}
	content.kids = slices.DeleteFunc(slices.Clone(content.kids), isThinking)
	c.write(message.get("role"))
	c.write(content)
}

// write digests v without its cache markers.
func (c *chain) write(v Value) {
	if v = v.unwrapped(); len(v.kids) == 0 {
		c.hash.Write(v.Raw)
	}
	for _, kid := range v.unmarked() {
		c.hash.Write(kid.key)
		c.write(kid)
	}
	c.hash.Write([]byte{0})
}

func isThinking(block Value) bool {
	typ := block.get("type")
	return typ.equals("thinking") || typ.equals("redacted_thinking")
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:8])
}
