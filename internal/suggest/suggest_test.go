package suggest

import "testing"

func TestNearest(t *testing.T) {
	valid := []string{"filePath", "parser", "append", "mail", "mails", "Rows", "row", "id", "bindDN"}
	for name, want := range map[string]string{
		"filepth": "filePath", "FILEPATH": "filePath", "mial": "mail", "rows": "Rows", "path": "filePath", "bind": "bindDN",
		"ID": "id", "x": "", "": "", "timeout": "", "of": "",
	} {
		if got := Nearest(name, valid); got != want {
			t.Errorf("Nearest(%q) = %q, want %q", name, got, want)
		}
	}
}

func TestHint(t *testing.T) {
	valid := []string{"base", "one", "sub"}
	if got := Hint("bse", valid); got != `did you mean "base"?` {
		t.Errorf("a near name gives %s", got)
	}
	if got := Hint("everything", valid); got != "use one of base, one, sub" {
		t.Errorf("a far name gives %s", got)
	}
}
