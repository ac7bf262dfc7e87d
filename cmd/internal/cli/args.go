package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/loopline/loopline/assemblyline/linefile"
	"github.com/loopline/loopline/internal/suggest"
)

// oneLineFile accepts exactly one argument.
func oneLineFile(command *cobra.Command, args []string) error {
	if len(args) > 1 {
		return fmt.Errorf("%s takes one line file, and got %d arguments", command.Name(), len(args))
	}
	return someLineFiles(command, args)
}

func someLineFiles(command *cobra.Command, args []string) error {
	if len(args) == 0 {
		return fmt.Errorf("%s needs a line file", command.Name())
	}
	return nil
}

// argumentCount accepts from least to most arguments, and else gives the message.
func argumentCount(least, most int, message string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) < least || len(args) > most {
			return errors.New(message)
		}
		return nil
	}
}

func completeLineFiles(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
	return []cobra.Completion{"yaml", "yml"}, cobra.ShellCompDirectiveFilterFileExt
}

func explainFlagError(command *cobra.Command, err error) error {
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok {
		return err
	}
	var names []string
	command.Flags().VisitAll(func(flag *pflag.Flag) { names = append(names, flag.Name) })
	if nearest := suggest.Nearest(unknown.GetSpecifiedName(), names); nearest != "" {
		return fmt.Errorf("%w (did you mean --%s?)", err, nearest)
	}
	return err
}

// overrides holds the values of --set.
type overrides []string

func (o *overrides) addFlag(command *cobra.Command) {
	command.Flags().StringArrayVar((*[]string)(o), "set", nil, "override a variable, as `name=value`; may be repeated")
}

// load reads a line file. Its error ends the command as a usage error does.
func (a *app) load(path string, set overrides) (*linefile.File, error) {
	options := linefile.Options{Set: map[string]string{}}
	for _, assignment := range set {
		name, value, ok := strings.Cut(assignment, "=")
		if !ok || name == "" {
			return nil, errors.New("--set takes name=value")
		}
		options.Set[name] = value
	}
	file, err := a.registry.Load(path, options)
	if err != nil {
		return nil, exit{exitUsage, err}
	}
	return file, nil
}

// choice is a flag that takes one of a few words.
type choice struct {
	value   string
	choices []string
}

func (c *choice) String() string { return c.value }
func (c *choice) Type() string   { return "string" }

func (c *choice) Set(text string) error {
	for _, word := range c.choices {
		if strings.EqualFold(word, text) {
			c.value = word
			return nil
		}
	}
	return errors.New(suggest.Hint(text, c.choices))
}

// addChoice adds a flag to a command and to all below it.
func addChoice(command *cobra.Command, name, usage, initial string, choices ...string) *choice {
	c := &choice{initial, choices}
	command.PersistentFlags().Var(c, name, usage+": "+strings.Join(choices, ", "))
	// This fails only for a flag that does not exist.
	_ = command.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp))
	return c
}
