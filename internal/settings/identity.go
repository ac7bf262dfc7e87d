package settings

import (
	"crypto/sha256"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/loopline/loopline/entry"
)

// longestShown is the most bytes of a value that an identity shows. A longer one is digested.
const longestShown = 200

// Identity returns a text that tells one source from another, such as `filePath="a.csv" parser=csv`. It
// leaves out credentials, tuning, and settings that have their default, so a new password or release does not change it.
//
// Users store it with their positions: a change to its form makes every line start over.
func Identity(config any) string {
	parts := describe(nil, "", reflect.ValueOf(config))
	slices.Sort(parts)
	return strings.Join(parts, " ")
}

// TextOf returns a text setting, or "" if config has none of that name.
func TextOf(config any, name string) string {
	owner, s := structOf(reflect.ValueOf(config))
	if f, err := find(s.fields, name); err == nil && f.Type == Text {
		return textOf(owner.FieldByIndex(f.index))
	}
	return ""
}

func describe(parts []string, prefix string, owner reflect.Value) []string {
	owner, s := structOf(owner)
	for i := range s.fields {
		f := &s.fields[i]
		if !f.Secret && !f.Tuning {
			parts = describeValue(parts, prefix+f.Name, f, effective(owner, f))
		}
	}
	return parts
}

// effective returns a setting's value; for a parser that is not named, the one that will be picked.
func effective(owner reflect.Value, f *Field) reflect.Value {
	v := owner.FieldByIndex(f.index)
	if f.Type == Parser && v.IsNil() {
		if parser, err := defaultParser(owner); err == nil {
			return reflect.ValueOf(&parser).Elem()
		}
	}
	return v
}

func describeValue(parts []string, path string, f *Field, v reflect.Value) []string {
	if v.IsZero() {
		return parts
	}
	switch typeOf(v.Type()) {
	case Group:
		return describe(parts, path+".", v)
	case Parser:
		parser, _ := structOf(v)
		name := strings.TrimSuffix(parser.Type().String(), "parser.Config")
		return describe(append(parts, path+"="+name), path+".", v)
	case Map, Entry:
		for key, text := range pairs(v) {
			if !f.url || !isCredential(key) {
				parts = append(parts, path+"."+key+"="+shown(text))
			}
		}
		return parts
	case List:
		if f.Item == Group {
			for i := range v.Len() {
				parts = describe(parts, path+"."+strconv.Itoa(i)+".", v.Index(i))
			}
			return parts
		}
		items := make([]entry.Value, v.Len())
		for i := range items {
			items[i] = entry.Text(publicText(f, v.Index(i)))
		}
		switch len(items) {
		case 0:
			return parts
		case 1: // as for a single setting, which a release may turn into a list
			return append(parts, path+"="+shown(items[0].String()))
		}
		return append(parts, path+"="+shown(entry.List(items...).String()))
	}
	if text := publicText(f, v); text != f.Default {
		return append(parts, path+"="+shown(text))
	}
	return parts
}

func publicText(f *Field, v reflect.Value) string {
	switch {
	case f.not:
		return strconv.FormatBool(!reflect.Indirect(v).Bool())
	case f.url:
		public, _ := splitURL(textOf(v))
		return public
	default:
		return textOf(v)
	}
}

func textOf(v reflect.Value) string {
	switch held := v.Interface().(type) {
	case *entry.Entry:
		return entry.Nested(held).String()
	case entry.Value:
		return held.String()
	case time.Duration:
		return held.String()
	}
	if v = reflect.Indirect(v); v.Kind() == reflect.String {
		return v.String()
	}
	return fmt.Sprint(v)
}

func shown(text string) string {
	if len(text) > longestShown {
		sum := sha256.Sum256([]byte(text))
		return fmt.Sprintf("sha256:%x", sum[:16])
	}
	return strconv.Quote(text)
}
