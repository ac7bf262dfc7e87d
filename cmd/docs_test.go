package cmd_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/loopline/loopline/assemblyline/linefile"
	"github.com/loopline/loopline/cmd"
)

var (
	fenced = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")
	// lineKey matches a top-level key of a line file.
	lineKey    = regexp.MustCompile(`(?m)^(vars|connectors|scripts|feed|flow|commit|errors|state|schedule):`)
	unreadable = regexp.MustCompile(`cannot read (\S+\.(js|yaml)):`)
	inlineCode = regexp.MustCompile("`[^`\n]*`")
	link       = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading    = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInSlug  = regexp.MustCompile(`[^\pL\d _-]`)
)

func readFile(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	must(t, err)
	return string(text)
}

func pages(t *testing.T, patterns ...string) (paths []string) {
	for _, pattern := range append(patterns, "../README.md", "../CHANGELOG.md", "../docs/*.md") {
		found, err := filepath.Glob(pattern)
		if must(t, err); found == nil {
			t.Errorf("there is no %s", pattern)
		}
		paths = append(paths, found...)
	}
	return paths
}

// loadExample loads a line, with empty files for the scripts and lines that it names.
func loadExample(t *testing.T, text string) error {
	dir := t.TempDir()
	path := writeFile(t, dir, "example.yaml", text)
	options := linefile.Options{Placeholders: true, LookupEnv: func(string) (string, bool) { return "", false }}
	_, err := cmd.Builtins().Load(path, options)
	if err != nil {
		for _, match := range unreadable.FindAllStringSubmatch(err.Error(), -1) {
			if name, inside := strings.CutPrefix(match[1], dir); inside {
				writeFile(t, dir, name, map[string]string{"yaml": "flow: []"}[match[2]])
			}
		}
		_, err = cmd.Builtins().Load(path, options)
	}
	return err
}

func TestLinesInTheDocsLoad(t *testing.T) {
	validate, checked := validator(t), 0
	for _, page := range pages(t) {
		text := readFile(t, page)
		for _, at := range fenced.FindAllStringSubmatchIndex(text, -1) {
			if block := text[at[4]:at[5]]; text[at[2]:at[3]] == "yaml" && lineKey.MatchString(block) {
				checked++
				err := loadExample(t, block)
				if err == nil {
					err = validate([]byte(block))
				}
				if err != nil {
					t.Errorf("%s:%d:\n%v", page, strings.Count(text[:at[0]], "\n")+1, err)
				}
			}
		}
	}
	if checked < 10 {
		t.Errorf("only %d line files were found", checked)
	}
}

func TestLinksInTheDocsLeadSomewhere(t *testing.T) {
	prose := func(path string) string { return fenced.ReplaceAllString(readFile(t, path), "") }
	for _, page := range pages(t, "../samples/*/README.md") {
		for _, match := range link.FindAllStringSubmatch(inlineCode.ReplaceAllString(prose(page), ""), -1) {
			name, anchor, _ := strings.Cut(match[1], "#")
			target := filepath.Join(filepath.Dir(page), name)
			if name == "" {
				target = page
			}
			switch _, err := os.Stat(target); {
			case strings.Contains(name, ":"):
			case err != nil:
				t.Errorf("%s: %s leads nowhere", page, match[1])
			case anchor != "" && !slices.ContainsFunc(heading.FindAllStringSubmatch(prose(target), -1), func(title []string) bool {
				return strings.ReplaceAll(notInSlug.ReplaceAllString(strings.ToLower(title[1]), ""), " ", "-") == anchor
			}):
				t.Errorf("%s: %s names no heading", page, match[1])
			}
		}
	}
}

// TestTutorial does as the tutorial says. A block after "`NAME`:" is that file, and a console block is a session whose
// output has those lines, in that order.
func TestTutorial(t *testing.T) {
	text := readFile(t, "../docs/tutorial.md")
	t.Chdir(t.TempDir())
	t.Setenv("PEOPLE_DB", "")
	fileName, duration := regexp.MustCompile("(end of\\s)?`([\\w.]+)`:\\s*$"), regexp.MustCompile(` in [\d.]+m?s:`)
	commands := 0
	for _, at := range fenced.FindAllStringSubmatchIndex(text, -1) {
		block := text[at[4]:at[5]]
		if text[at[2]:at[3]] != "console" {
			file := fileName.FindStringSubmatch(text[:at[0]])
			if file == nil {
				t.Fatalf("no file is named before this block:\n%s", block)
			}
			if file[1] != "" {
				block = readFile(t, file[2]) + block
			}
			writeFile(t, ".", file[2], block)
			continue
		}
		for _, session := range strings.Split("\n"+block, "\n$ loopline ")[1:] {
			command, expected, _ := strings.Cut(session, "\n")
			code := 0
			if strings.Contains(expected, "FAIL") || strings.Contains(expected, "loopline: ") {
				code = 1
			}
			output := "\n" + duration.ReplaceAllString(loopline(t, code, strings.Fields(command)...), ":")
			rest := output
			for line := range strings.SplitSeq(duration.ReplaceAllString(expected, ":"), "\n") {
				if at := strings.Index(rest, "\n"+line+"\n"); at >= 0 && line != "" {
					rest = rest[at+1+len(line):]
				} else if line != "" && line != "..." {
					t.Errorf("loopline %s does not print %q there:%s", command, line, output)
					break
				}
			}
			commands++
		}
	}
	if commands < 10 {
		t.Errorf("only %d commands were found", commands)
	}
}
