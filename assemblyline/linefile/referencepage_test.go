package linefile

import "testing"

func TestTheReferenceDescribesASharedSettingOnce(t *testing.T) {
	timeout, key := term{name: "timeout", value: "duration", meaning: "How long to wait."}, term{name: "key", meaning: "Its key."}
	p := newReferencePage()
	p.heading("###", "Connector `a`")
	p.list([]term{timeout, {name: "url", meaning: "The site."}, {name: "tls", meaning: "TLS.", parts: []term{key}}})
	p.Reset()
	p.heading("###", "Connector `b`")
	p.list([]term{timeout, {name: "url", meaning: "The database."}, {name: "ssh", meaning: "SSH.", parts: []term{key}}})
	const want = "\n### Connector `b`\n\n- `url`: The database.\n- `ssh`: SSH.\n  - `ssh.key`: Its key.\n- `timeout`: As in [`a`](#connector-a).\n"
	if got := p.String(); got != want {
		t.Errorf("got %s", got)
	}
}
