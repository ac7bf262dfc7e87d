package convert

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/ncruces/go-strftime"

	"github.com/loopline/loopline/entry"
)

// reading is a time as it was written. Unless it is placed, its wall clock is held as if in UTC.
type reading struct {
	time.Time
	placed   bool
	dayOnly  bool
	zoneName string // an abbreviation such as CET, which only the zone can explain
}

type timeReader struct {
	zone  *time.Location // nil if none was named
	parse func(text string) (reading, error)
}

func newTimeReader(format, zone string) (*timeReader, error) {
	r := &timeReader{parse: parseTyped}
	var err error
	if format != "" {
		if r.parse, err = patternParser(format); err != nil {
			return nil, err
		}
	}
	if zone == "" {
		return r, nil
	}
	var ok bool
	if r.zone, ok = parseOffset(zone); ok {
		return r, nil
	}
	if r.zone, err = time.LoadLocation(zone); err != nil || zone == "Local" || zone == "localtime" {
		return nil, fmt.Errorf("zone: %q is not a time zone, such as Europe/Berlin, UTC or +02:00", zone)
	}
	return r, nil
}

func patternParser(format string) (func(string) (reading, error), error) {
	mismatch := fmt.Errorf("is not a valid time in the format %q", format)
	if format == "%s" || format == "%Q" {
		return func(text string) (reading, error) {
			n, err := strconv.ParseInt(text, 10, 64)
			t := time.UnixMilli(n)
			if format == "%s" {
				t = time.Unix(n, 0)
			}
			if err != nil || t.UTC().Year() < 1 || t.UTC().Year() > 9999 {
				return reading{}, mismatch
			}
			return reading{Time: t.UTC(), placed: true}, nil
		}, nil
	}
	shows := func(a, b time.Time) bool { return strftime.Format(format, a) != strftime.Format(format, b) }
	probe := time.Date(2001, 1, 1, 0, 0, 0, 0, time.UTC)
	if !shows(probe, probe.AddDate(28, 0, 0)) {
		return nil, fmt.Errorf("format: %q is not a strftime pattern with a year, such as %%d/%%m/%%Y", format)
	}
	if _, err := strftime.Parse(format, ""); !errors.As(err, new(*time.ParseError)) {
		return nil, fmt.Errorf("format: times cannot be read with %q: %w", format, err)
	}
	named := strings.Contains(format, "%Z")
	placed := strings.Contains(format, "%z") || strings.Contains(format, "%:z") || !named && strings.HasSuffix(format, "Z")
	dayOnly := !shows(probe, probe.Add(time.Hour))
	return func(text string) (reading, error) {
		t, err := strftime.Parse(format, text)
		if err != nil {
			// Go reads "pm" only in the case that the pattern has.
			if t, err = strftime.Parse(format, strings.ToUpper(text)); err != nil {
				return reading{}, mismatch
			}
		}
		name, offset := t.Zone()
		if named && !placed {
			return reading{Time: inZone(t, time.UTC), zoneName: name}, nil
		}
		return reading{Time: t.In(fixedZone(offset)), placed: placed, dayOnly: dayOnly}, nil
	}, nil
}

func fixedZone(offset int) *time.Location {
	if offset == 0 {
		return time.UTC
	}
	return time.FixedZone("", offset)
}

// inZone returns the time in zone that shows the same wall clock as t.
func inZone(t time.Time, zone *time.Location) time.Time {
	year, month, day := t.Date()
	hour, minute, second := t.Clock()
	return time.Date(year, month, day, hour, minute, second, t.Nanosecond(), zone)
}

func (r *timeReader) read(v entry.Value) (reading, error) {
	switch v.Kind() {
	case entry.KindTime:
		return reading{Time: v.Time(), placed: true}, nil
	case entry.KindDate:
		return reading{Time: v.Time(), dayOnly: true}, nil
	}
	written, err := r.parse(strings.TrimSpace(v.String()))
	if err != nil {
		return written, refuse(v, "%v", err)
	}
	if written.zoneName == "UTC" || written.zoneName == "GMT" {
		written.placed, written.zoneName = true, ""
	}
	return written, nil
}

// instant reads v, and places it in the zone if it has none of its own.
func (r *timeReader) instant(v entry.Value) (time.Time, error) {
	written, err := r.read(v)
	if err != nil || written.placed || r.zone == nil && written.zoneName == "" {
		return written.Time, err
	}
	var found []time.Time
	if r.zone != nil {
		found = instants(written, r.zone)
	}
	switch {
	case len(found) == 1, len(found) > 1 && written.dayOnly:
		return found[0], nil
	case len(found) > 1:
		return time.Time{}, refuse(v, "has two readings, as the clocks of zone %s went back then; it needs an offset, in the value or as zone", r.zone)
	case written.zoneName != "":
		return time.Time{}, refuse(v, "needs a zone in which %s was in use then, such as zone: Europe/Berlin for CET", written.zoneName)
	case written.dayOnly:
		start, _ := inZone(written.Add(12*time.Hour), r.zone).ZoneBounds()
		return start, nil
	default:
		return time.Time{}, refuse(v, "does not exist in zone %s, whose clocks went forward then", r.zone)
	}
}

// instants returns the moments at which the clocks of zone showed the reading: none, one or two.
func instants(written reading, zone *time.Location) []time.Time {
	var found []time.Time
	for _, near := range [...]time.Duration{-24 * time.Hour, 24 * time.Hour} {
		_, offset := written.Add(near).In(zone).Zone()
		t := written.Add(-time.Duration(offset) * time.Second).In(zone)
		name, actual := t.Zone()
		if actual == offset && (written.zoneName == "" || written.zoneName == name) && (found == nil || !found[0].Equal(t)) {
			found = append(found, t)
		}
	}
	return found
}

func newTime(dayOnly bool, format, zone string) (converter, error) {
	r, err := newTimeReader(format, zone)
	if err != nil {
		return nil, err
	}
	if dayOnly {
		return r.toDate, nil
	}
	return func(v entry.Value) (entry.Value, error) {
		t, err := r.instant(v)
		if err != nil {
			return entry.Value{}, err
		}
		return entry.Time(t), nil
	}, nil
}

func (r *timeReader) toDate(v entry.Value) (entry.Value, error) {
	written, err := r.read(v)
	if err != nil {
		return entry.Value{}, err
	}
	if written.placed && r.zone != nil {
		return entry.Date(written.In(r.zone)), nil
	}
	return entry.Date(written.Time), nil
}

func newTimeText(format, zone string) (converter, error) {
	r, err := newTimeReader("", zone)
	if err != nil {
		return nil, err
	}
	if format != "" && !strings.Contains(format, "%") {
		return nil, fmt.Errorf("format: %q is not a strftime pattern, such as %%d/%%m/%%Y, which zone needs", format)
	}
	return func(v entry.Value) (entry.Value, error) {
		t, err := r.instant(v)
		if err != nil {
			return entry.Value{}, err
		}
		if r.zone != nil {
			t = t.In(r.zone)
		}
		if format == "" {
			return entry.Text(t.Format(time.RFC3339Nano)), nil
		}
		return entry.Text(strftime.Format(format, t)), nil
	}, nil
}
