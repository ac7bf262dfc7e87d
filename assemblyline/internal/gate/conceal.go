package gate

import (
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/internal/ability"
)

// conceal warns a target that the entry holds a secret of the cycle. A map may have given that an ordinary name.
func (g *Gate) conceal(c *Conn, e *entry.Entry) {
	if target, ok := c.conn.(ability.Concealer); ok && e != nil && len(g.Secrets().Within(nil, entry.Nested(e))) > 0 {
		target.Conceal()
	}
}
