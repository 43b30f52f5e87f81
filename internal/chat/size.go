package chat

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
)

// Sizes are estimates. They cover only what a provider has not counted yet.
const (
	BytesPerToken  = 4
	tokensPerBlock = 8
	tokensPerImage = 1600
)

// Tokens estimates the block's size.
func (b Block) Tokens() int {
	return tokensPerBlock + (len(b.Text)+len(b.Args))/BytesPerToken + tokensPerImage*len(b.Images)
}

// Tokens estimates the message's size.
func (m Message) Tokens() (n int) {
	for _, b := range m.Blocks {
		n += b.Tokens()
	}
	return n
}

// Tokens estimates the prompt's size.
func (p *Prompt) Tokens() int {
	n := len(p.System) + len(p.Context)
	for _, t := range p.Tools {
		n += len(t.Name) + len(t.Description) + len(t.Schema)
	}
	return n / BytesPerToken
}

// Sealed returns p with its ID set. It must not change afterwards.
func (p Prompt) Sealed() *Prompt {
	hash := sha256.New()
	_, _ = fmt.Fprintf(hash, "%s\x00%s\x00", p.System, p.Context) // a hash never fails
	for _, t := range p.Tools {
		_, _ = fmt.Fprintf(hash, "%s\x00%s\x00%s\x00%s\x00", t.Name, t.Description, []byte(t.Schema), t.Effect)
	}
	p.ID = hex.EncodeToString(hash.Sum(nil)[:8])
	return &p
}
