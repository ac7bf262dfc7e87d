package linefile

import (
	"fmt"
	"strings"

	"github.com/loopline/loopline/internal/settings"
)

// writtenFilters returns a connector's conditions and queries with their ${...} as it is written, or "" if it has none.
func (s stepConnector) writtenFilters() string {
	written := map[string]string{}
	for n := s.node; n != nil; n = n.Base {
		for _, item := range n.Items {
			field, _ := settings.Lookup(*s.value, item.Name()) // type and use are no settings
			_, overridden := written[field.Name]
			if syntax := field.Syntax(); !overridden && (syntax == settings.SQL || syntax == settings.Filter) {
				written[field.Name] = strings.Join(strings.Fields(item.Text), " ")
			}
		}
	}
	if len(written) == 0 {
		return ""
	}
	return fmt.Sprintf("%q", written)
}
