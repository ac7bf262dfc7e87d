package scripting

import (
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/internal/textblock"
)

// State is the part of a scope that only the engine and a scripting language use.
type State struct {
	// Absent, if set, must be asked when code reads, as a member, an attribute that is not there. Its error ends the code.
	Absent func(Attribute) error
	// Settle, if set, sees what a map item is about to convert to that kind of number with no format. It reads a text with two
	// readings, such as 1.234, by the decimal mark that the item's earlier values have shown.
	Settle func(item string, value entry.Value, kind entry.Kind) (entry.Value, error)

	// Texts makes the strings that expressions give. It may be nil.
	Texts *textblock.Block
	// NoRuntime makes simple code fail where it would need its interpreter. See [Analysis.Simple].
	NoRuntime bool
	// Runtime belongs to the scripting language, which keeps its interpreter here between calls.
	Runtime Runtime
}

// Runtime is a scripting language's state for one scope.
type Runtime interface {
	// Close is called when the scope will not be used again.
	Close()
}
