package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/loopline/loopline/cmd/internal/discover"
	"github.com/loopline/loopline/cmd/internal/linetest"
)

func (a *app) discoverCommand() *cobra.Command {
	var set overrides
	var with []string
	var limit int
	command := &cobra.Command{
		Use:   "discover SOURCE [NAME]",
		Short: "Show the attributes of a file, table or directory, and a map to paste",
		Long: `Read the start of a source, show its attributes with types and example values, and print a map to paste.
It changes nothing.

SOURCE is a file, a folder, a URL or a line file. NAME is a database's table, a directory's base, or one of the line's
connectors or steps; by default its feed. The password of a bindDN comes from ` + discover.PasswordVariable + `.`,
		Example: `  loopline discover people.csv
  loopline discover export.dat --with parser=csv --with parser.skipRows=2
  loopline discover postgres://db.example.com/hr employees
  loopline discover ldaps://ldap.example.com ou=people,dc=example,dc=com --with bindDN=cn=reader,dc=example,dc=com
  loopline discover sync.yaml Save`,
		Args: argumentCount(1, 2, "discover takes a file, a folder, a URL or a line file, and perhaps a name within it"),
		RunE: func(command *cobra.Command, args []string) error {
			if limit < 1 {
				return errors.New("--limit must be 1 or more")
			}
			source, err := a.sourceOf(args[0], strings.Join(args[1:], ""), set, with)
			if err != nil {
				return err
			}
			found, err := source.Read(command.Context(), limit, a.stdin, a.messages.logger)
			if err != nil {
				return failed(err)
			}
			printDiscovery(a.console.out, found)
			return failed(a.console.outputError())
		},
	}
	set.addFlag(command)
	command.Flags().StringArrayVar(&with, "with", nil, "give the connector a setting, as `name=value`; may be repeated")
	command.Flags().IntVar(&limit, "limit", 1000, "read at most `N` entries")
	return command
}

func (a *app) sourceOf(address, name string, set overrides, with []string) (source discover.Source, err error) {
	switch {
	case linetest.IsLineFile(address) && !strings.Contains(address, "://"):
		file, loadErr := a.load(address, set)
		if loadErr != nil {
			return source, loadErr
		}
		source, err = discover.In(file, name)
	case len(set) > 0:
		return source, errors.New("--set is for the variables of a line file; --with gives a setting")
	default:
		source, err = discover.At(a.registry, address, name)
	}
	if err != nil {
		return source, exit{exitUsage, err}
	}
	for _, assignment := range with {
		setting, value, ok := strings.Cut(assignment, "=")
		if !ok {
			return source, errors.New("--with takes name=value")
		}
		if err := source.Set(a.registry, setting, value); err != nil {
			return source, exit{exitUsage, fmt.Errorf("--with: %w", err)}
		}
	}
	if err := source.Settle(); err != nil {
		return source, exit{exitUsage, err}
	}
	return source, nil
}

func printDiscovery(out *stream, found *discover.Report) {
	const longestExample = 32
	rows := [][]string{{"attribute", "type", "filled", "examples"}}
	for _, attribute := range found.Attributes {
		examples := make([]string, len(attribute.Examples))
		for i, example := range attribute.Examples {
			examples[i] = shortened(shownValue(example), longestExample)
		}
		rows = append(rows, []string{printable(attribute.Name), attribute.Type(), grouped(attribute.Filled), strings.Join(examples, ", ")})
	}
	read := "Entries read: " + grouped(found.Entries)
	if found.Bad > 0 {
		read += ", and " + counted(found.Bad, "bad record")
	}
	if !found.Whole {
		read += "; the source has more, which --limit would read"
	}
	out.printf("%s\n\n", read)
	if len(rows) > 1 {
		out.printf("%s\n", table(out, rows, len(rows[0])))
	}
	out.printf("%s", found.Map())
}
