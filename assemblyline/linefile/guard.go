package linefile

import "github.com/loopline/loopline/assemblyline"

func (l *loader) guardKey() key {
	return bind("guard", &l.file.Line.Guard, record(l.forms, func(guard *assemblyline.Guard) []key {
		return []key{
			bind("maxAdds", &guard.MaxAdds, l.forms.text(), "The most adds of one step: a number such as `50`, or a share of the entries that it found, such as `10%`."),
			bind("maxModifies", &guard.MaxModifies, l.forms.text(), "The same for modifies, apart from those of `prune.set`."),
			bind("maxChanges", &guard.MaxChanges, l.forms.text(), "The same for all changes and calls. With `0`, every change waits for a person."),
		}
	}), "Makes each run plan first, and write nothing if a bound is passed or the delete guard refuses.")
}
