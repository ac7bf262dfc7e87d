package gate

import (
	"fmt"
	"sync"

	"github.com/loopline/loopline/assemblyline/internal/program"
)

// files has the files that a limited run reads and replaces. The zero files is empty, and safe for concurrent use.
type files struct {
	mu sync.Mutex
	// readers and replacers give the first such step for each file.
	readers, replacers map[string]*program.Step
}

// note refuses a file that is both read and replaced, which would be cut down to the first few entries.
func (f *files) note(c *Conn, place program.Target) error {
	if place.File == "" || c.Step.Writes() && !c.Traits.Replaces {
		return nil
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.readers == nil {
		f.readers, f.replacers = map[string]*program.Step{}, map[string]*program.Step{}
	}
	if c.Step.Writes() {
		f.replacers[place.File] = c.Step
	} else {
		f.readers[place.File] = c.Step
	}
	if reader, replacer := f.readers[place.File], f.replacers[place.File]; reader != nil && replacer != nil {
		return fmt.Errorf("%s reads %s, which %s would replace with only the entries within the limit; the file is left as it was. "+
			"Run without --limit, or try it with --dry-run", reader.Label, place.Path, replacer.Label)
	}
	return nil
}
