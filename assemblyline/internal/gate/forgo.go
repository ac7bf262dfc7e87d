package gate

import (
	"github.com/loopline/loopline/internal/ability"
)

// Forgo tells a target that its step has failed to add.
func (c *Conn) Forgo() {
	if target, ok := c.conn.(ability.Forgoer); ok {
		target.Forgo()
	}
}
