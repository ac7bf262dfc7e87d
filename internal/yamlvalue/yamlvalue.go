// Package yamlvalue reads YAML's single values as entry values, so that they mean the same in line files and in tests.
package yamlvalue

import (
	"encoding/base64"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/loopline/loopline/entry"
)

// Scalar returns a value as the type of its YAML tag, if that type spells it the same way. So 007 stays text.
func Scalar(tag, text string) (entry.Value, error) {
	switch tag {
	case "!!null":
		return entry.Value{}, nil
	case "!!bool":
		return entry.Bool(strings.EqualFold(text, "true")), nil
	case "!!int", "!!float":
		if value, ok := number(text); ok {
			return value, nil
		}
	case "!!timestamp":
		if value, ok := Moment(text); ok && value.String() == text {
			return value, nil
		}
	case "!!binary":
		data, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(text), ""))
		if err != nil {
			return entry.Value{}, errors.New("a !!binary value must be base64")
		}
		return entry.Bytes(data), nil
	}
	return entry.Text(text), nil
}

func number(text string) (entry.Value, bool) {
	if n, err := strconv.ParseInt(text, 10, 64); err == nil && strconv.FormatInt(n, 10) == text {
		return entry.Int(n), true
	}
	value, err := entry.Decimal(text)
	return value, err == nil
}

// Moment reads a date, or a time as RFC 3339 spells it.
func Moment(text string) (entry.Value, bool) {
	if day, err := time.Parse(time.DateOnly, text); err == nil {
		return entry.Date(day), true
	}
	instant, err := time.Parse(time.RFC3339Nano, text)
	return entry.Time(instant), err == nil
}
